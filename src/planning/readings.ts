// A measure's total in the cube, beside what the table says it must be.
import { sum } from '../common/collections.ts';
import { addTotals, amountIn, DOUBLE_ERROR, nearlyEqual, type Totals } from './totals.ts';

/** A measure whose grand total must equal a count or a sum of the fact rows. */
export interface CheckedMeasure {
  name: string;
  /** The column that it sums. Unset for a row count. */
  column?: string;
  /** The column holds fractions, which the server rounds. */
  fractional?: boolean;
  /** The server's name for its type. */
  dataType?: string;
}

/** What a partition's query returned before its load and after it, where the two differ. */
export interface MovingTotals {
  before: Totals;
  after: Totals;
}

/** From the least to the most that the cube can be above the table. As text, because JSON has no NaN. */
export type Gap = [least: string, most: string];

export interface Reading {
  measure: string;
  cube: number;
  table: number;
  equal: boolean;
  gap: Gap;
  /** Set when the table's total is past the limits of the measure's type, so that no reload can help. */
  overflows?: string;
}

const LIMITS: Record<string, [least: number, most: number]> = {
  TinyInt: [-(2 ** 7), 2 ** 7 - 1],
  SmallInt: [-(2 ** 15), 2 ** 15 - 1],
  Integer: [-(2 ** 31), 2 ** 31 - 1],
  BigInt: [-(2 ** 63), 2 ** 63],
  UnsignedTinyInt: [0, 2 ** 8 - 1],
  UnsignedSmallInt: [0, 2 ** 16 - 1],
  UnsignedInt: [0, 2 ** 32 - 1],
  UnsignedBigInt: [0, 2 ** 64],
  Currency: [-(2 ** 63) / 1e4, 2 ** 63 / 1e4],
};
/** A Single has 24 bits. */
const SINGLE_ERROR = 2 ** -23;
/** The server rounds each Currency value to four places. */
const CURRENCY_STEP = 1e-4;

/**
 * `expected` is of every partition before its load. Each of the `moving` ones may hold anything between its two
 * totals, and excuses no more than that. `besides` is what partitions that the table does not cover add to the cube.
 */
export function readMeasure(
  measure: CheckedMeasure,
  cube: number,
  expected: Totals,
  { moving = [], besides = 0 }: { moving?: MovingTotals[]; besides?: number } = {},
): Reading {
  const table = amountIn(expected, measure.column).value + besides;
  const tolerance = toleranceFor(measure, addTotals([expected, ...moving.map(({ after }) => after)]), besides);
  const drifts = moving.map((each) => driftBetween(each, measure.column));
  const [least, most] = [
    cube - table - sum(drifts, (drift) => drift.up) - tolerance,
    cube - table - sum(drifts, (drift) => drift.down) + tolerance,
  ];
  // Where a moving partition gained or lost a NaN, nothing can be said of this measure.
  const unknown = drifts.some(({ up }) => !Number.isFinite(up));
  const equal = unknown || nearlyEqual(cube, table, tolerance) || (least <= 0 && most >= 0);
  const [lowest, highest] = LIMITS[measure.dataType ?? ''] ?? [-Infinity, Infinity];
  const overflows = !equal && (table < lowest || table > highest) ? measure.dataType : undefined;
  return { measure: measure.name, cube, table, equal, gap: [String(least), String(most)], overflows };
}

function toleranceFor({ column, fractional, dataType }: CheckedMeasure, totals: Totals, besides: number): number {
  if (column === undefined) return 0;
  const size = amountIn(totals, column).magnitude + Math.abs(besides);
  if (dataType === 'Single') return size * SINGLE_ERROR * (1 + Math.sqrt(totals.rows));
  if (fractional) return size * DOUBLE_ERROR + (dataType === 'Double' ? 0 : Math.sqrt(totals.rows) * CURRENCY_STEP);
  return Number.isSafeInteger(size) ? 0 : size * DOUBLE_ERROR;
}

/** How far up and down a total went. Positive and negative values may have come in any order, so they count apart. */
function driftBetween({ before, after }: MovingTotals, column: string | undefined): { up: number; down: number } {
  const [first, last] = [amountIn(before, column), amountIn(after, column)];
  const [value, magnitude] = [last.value - first.value, last.magnitude - first.magnitude];
  const [positive, negative] = [(value + magnitude) / 2, (value - magnitude) / 2];
  return { up: Math.max(positive, 0) + Math.max(negative, 0), down: Math.min(positive, 0) + Math.min(negative, 0) };
}

/** Whether two readings may show one and the same difference. */
export function sameGap(a: Gap, b: Gap): boolean {
  return a.join() === b.join() || (Number(a[0]) <= Number(b[1]) && Number(b[0]) <= Number(a[1]));
}

export function describeDifferences(readings: Pick<Reading, 'measure' | 'cube' | 'table' | 'equal'>[]): string {
  return readings
    .filter((each) => !each.equal)
    .map(({ measure, cube, table }) => `${measure} is ${cube} in the cube and ${table} in the table`)
    .join('; ');
}
