// Each row has its own power of four in one of a few summed columns, so a partition's sums spell which rows it holds.
import type { PartitionState } from '../../src/sandbox/xmla/engine.ts';

const BASE = 4;
/** Few enough that a double, and Tabular's fixed decimal, hold every sum exactly. */
const DIGITS = 22;

export const SPELLING_COLUMNS = ['s0', 's1', 's2', 's3', 's4', 's5'];
export const MOST_ROWS = DIGITS * SPELLING_COLUMNS.length;

/** The values of the spelling columns for the row with this ID. */
export const spell = (id: number) =>
  SPELLING_COLUMNS.map((_, column) => (column === Math.floor(id / DIGITS) ? BASE ** (id % DIGITS) : 0));

/** The IDs of a partition's rows, once for each copy. */
export function readRows({ measureGroup, name, sums, rows }: PartitionState): number[] {
  const ids = Array.from({ length: MOST_ROWS }, (_, id) => {
    const total = sums[`${measureGroup} ${SPELLING_COLUMNS[Math.floor(id / DIGITS)]}`]!;
    return Array<number>(Math.floor(total / BASE ** (id % DIGITS)) % BASE).fill(id);
  }).flat();
  // Four copies carry into the next digit, and then the digits add up to fewer than the rows.
  if (ids.length !== rows) throw new Error(`"${name}" has ${rows} rows, and its sums spell ${ids.length}.`);
  return ids;
}
