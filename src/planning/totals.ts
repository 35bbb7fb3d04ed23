// What a query's rows add up to. The ledger keeps this for each partition, so the cube can be checked without the table.
import { sum, unique } from '../common/collections.ts';

export interface Totals {
  rows: number;
  /** By folded column name: its sum, and the sum of its absolute values. As text, because JSON has no NaN. */
  sums: Record<string, [sum: string, magnitude: string]>;
}

/** One total, and the size of the values behind it, which bounds its rounding error. */
export interface Amount {
  value: number;
  magnitude: number;
}

/** Doubles add up differently in another order. */
export const DOUBLE_ERROR = 1e-11;

/** The sum of a column, or without one the row count. */
export function amountIn({ rows, sums }: Totals, column: string | undefined): Amount {
  if (column === undefined || rows === 0) return { value: rows, magnitude: rows };
  const [value, magnitude] = sums[column]!;
  return { value: Number(value), magnitude: Number(magnitude) };
}

export function hasColumns(totals: Totals | undefined, columns: string[]): totals is Totals {
  return totals !== undefined && (totals.rows === 0 || columns.every((column) => Object.hasOwn(totals.sums, column)));
}

/** Keeps the columns that every part has. */
export function addTotals(parts: Totals[]): Totals {
  const columns = unique(parts.flatMap((part) => Object.keys(part.sums)));
  const sums = columns
    .filter((column) => parts.every((part) => hasColumns(part, [column])))
    .map((column): [string, Totals['sums'][string]] => {
      const amounts = parts.map((part) => amountIn(part, column));
      return [column, [String(sum(amounts, (each) => each.value)), String(sum(amounts, (each) => each.magnitude))]];
    });
  return { rows: sum(parts, (part) => part.rows), sums: Object.fromEntries(sums) };
}

/** NaN equals NaN, and an infinity only itself. */
export function nearlyEqual(a: number, b: number, tolerance: number): boolean {
  return Number.isFinite(a) && Number.isFinite(b) ? Math.abs(a - b) <= tolerance : Object.is(a, b);
}

/** In the row count, and in the columns that both have. */
export function sameTotals(a: Totals, b: Totals): boolean {
  const agree = (column: string): boolean => {
    const [first, second] = [amountIn(a, column), amountIn(b, column)];
    return nearlyEqual(first.value, second.value, first.magnitude * DOUBLE_ERROR);
  };
  return a.rows === b.rows && Object.keys(a.sums).every((column) => !hasColumns(b, [column]) || agree(column));
}
