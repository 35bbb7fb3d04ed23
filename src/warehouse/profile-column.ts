import { sum } from '../common/collections.ts';
import type { Column, ColumnKind } from './db.ts';

/** Shares are of all rows, from 0 to 1. */
export interface ColumnProfile {
  name: string;
  kind: ColumnKind;
  distinct: number;
  nullShare: number;
  /** The share of the commonest value. Null counts as a value, since all nulls hash alike. */
  topShare: number;
  /** The chance that two rows have the same value. */
  collision: number;
  /** Some values have a fraction, as amounts do. */
  fractional: boolean;
  /** Each sampled value's share. */
  shares: number[];
  dates?: Dates;
}

export interface Dates {
  /** Set for an integer that spells a date. */
  key?: 'yyyymmdd' | 'yyyymm';
  /** Each day as yyyy-mm-dd with its share, oldest first. Nulls and placeholders are left out. */
  days: [day: string, share: number][];
}

type Counts = [value: string, rows: number][];

// Years outside 1901 to 2078 stand for "unknown" or "never".
const YEAR = '(19(?!00)\\d\\d|20[0-6]\\d|207[0-8])';
const MONTH = '(0[1-9]|1[0-2])';
const DAY = '(0[1-9]|[12]\\d|3[01])';
const ISO = new RegExp(`^${YEAR}-${MONTH}-${DAY}`);
const KEYS = { yyyymmdd: new RegExp(`^${YEAR}${MONTH}${DAY}$`), yyyymm: new RegExp(`^${YEAR}${MONTH}$`) };
const PLACEHOLDER_KEY = /^(-\d+|0|1900\d+|9999\d+)$/;
/** An integer column holds dates if this share of its values, placeholders aside, are valid dates. */
const MOSTLY = 0.95;

/** `sample` holds the column's values, as text, from a uniform sample of a table of `rows` rows. */
export function profileColumn(column: Column, sample: (string | null)[], rows: number): ColumnProfile {
  const tally = new Map<string | null, number>();
  for (const value of sample) tally.set(value, (tally.get(value) ?? 0) + 1);
  const all = [...tally.values()];
  const counts = [...tally].filter((entry): entry is Counts[number] => entry[0] !== null);
  const size = sample.length;
  const { name, kind } = column;
  return {
    name,
    kind,
    distinct: estimateDistinct(counts, Math.min(1, size / rows)),
    nullShare: (tally.get(null) ?? 0) / size,
    topShare: all.reduce((most, n) => Math.max(most, n)) / size,
    collision: sum(all, (n) => n * (n - 1)) / Math.max(1, size * (size - 1)),
    fractional: kind === 'float' || (kind === 'decimal' && counts.some(([value]) => /\.\d*[1-9]/.test(value))),
    shares: all.map((n) => n / size),
    dates: readDates(column, counts, size),
  };
}

/** Haas and Stokes's estimator: the more values were seen only once, the more were not seen at all. */
function estimateDistinct(counts: Counts, sampled: number): number {
  if (counts.length === 0) return 0;
  const size = sum(counts, ([, n]) => n);
  const once = sum(counts, ([, n]) => Number(n === 1));
  return Math.round((size * counts.length) / (size - once + once * sampled));
}

function readDates({ kind }: Column, counts: Counts, size: number): Dates | undefined {
  if (kind.startsWith('date')) return { days: tallyDays(counts, ISO, size) };
  if (kind !== 'integer') return undefined;
  const real = sum(counts, ([value, n]) => (PLACEHOLDER_KEY.test(value) ? 0 : n)) / size;
  for (const key of ['yyyymmdd', 'yyyymm'] as const) {
    const days = tallyDays(counts, KEYS[key], size);
    if (sum(days, ([, share]) => share) > MOSTLY * real) return { key, days };
  }
  return undefined;
}

function tallyDays(counts: Counts, pattern: RegExp, size: number): Dates['days'] {
  const days = new Map<string, number>();
  for (const [value, n] of counts) {
    const parts = pattern.exec(value);
    if (!parts) continue;
    const day = `${parts[1]}-${parts[2]}-${parts[3] ?? '01'}`;
    days.set(day, (days.get(day) ?? 0) + n);
  }
  return [...days.keys()].sort().map((day) => [day, days.get(day)! / size]);
}
