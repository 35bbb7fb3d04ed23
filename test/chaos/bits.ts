// A Tabular partition shows only its row count and its sums. So each row of its table has a bit of its own, in one of
// many columns, and the sums of those columns spell out which rows it holds.
import { sum } from '../../src/common/collections.ts';

/** Few enough for a sum to stay exact, and to fit Tabular's decimal type. */
const WIDTH = 48;
export const BIT_COLUMNS = Array.from({ length: 40 }, (_, i) => `bits_${i}`);
/** The most rows that one table can have. */
export const BITS = WIDTH * BIT_COLUMNS.length;

/** A row's value in each column. */
export const valuesOf = (bit: number) =>
  BIT_COLUMNS.map((_, i) => (i === Math.floor(bit / WIDTH) ? 2 ** (bit % WIDTH) : 0));

export const hasBit = (sums: number[], bit: number) =>
  Math.floor(sums[Math.floor(bit / WIDTH)]! / 2 ** (bit % WIDTH)) % 2 === 1;

/** A bit that is added twice carries, and a carry always leaves fewer ones than there were rows. */
export const countOnes = (sums: number[]) => sum(sums, (each) => each.toString(2).replaceAll('0', '').length);
