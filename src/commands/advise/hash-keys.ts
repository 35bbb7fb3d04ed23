import { count } from '../../common/text.ts';
import type { ColumnProfile } from '../../warehouse/profile-column.ts';
import { type Advice, type Hints, percent, type RankedKey, roundScore } from './advice.ts';

/** A partition with more than this many even shares holds up the others. */
const MOST_SKEW = 2;
/** With few partitions, no key can reach MOST_SKEW. */
const MOST_TOP_SHARE = 0.4;
const JOIN_CREDIT = 1.5;
const FILTER_PENALTY = 0.5;
const AMOUNT_PENALTY = 0.5;

/** The share of rows to expect in the fullest partition, under any good hash. */
export function fullestShare({ topShare, collision }: ColumnProfile, partitions: number): number {
  const even = 1 / partitions;
  const deviation = Math.sqrt(collision * even * (1 - even));
  const byChance = even + deviation * Math.sqrt(2 * Math.log(partitions));
  return Math.min(1, Math.max(topShare + (1 - topShare) * even, byChance));
}

/** Equal scores go to the column with more values. */
export function rankHashKeys(columns: ColumnProfile[], partitions: number, hints: Hints): RankedKey[] {
  return columns
    .toSorted((a, b) => b.distinct - a.distinct)
    .map((column) => judge(column, partitions, hints))
    .sort((a, b) => b.score - a.score);
}

function judge(column: ColumnProfile, partitions: number, { joins, filtered }: Hints): RankedKey {
  const { name, distinct, nullShare, topShare } = column;
  const skew = fullestShare(column, partitions) * partitions;
  const spread = `the fullest of ${partitions} partitions would hold ${skew.toFixed(1)} times its share`;
  const unusable = (reason: string): RankedKey => ({ column: name, score: 0, reasons: [reason] });
  if (nullShare > MOST_TOP_SHARE) return unusable(`${percent(nullShare)} null, and all nulls share a partition`);
  if (distinct < partitions) return unusable(`only ${count(distinct, 'value')} for ${partitions} partitions`);
  if (topShare > MOST_TOP_SHARE) return unusable(`one value has ${percent(topShare)} of the rows`);
  if (skew > MOST_SKEW) return unusable(spread);

  const factors: [applies: boolean, factor: number, reason: string][] = [
    [true, 1 / skew, spread],
    [joins.includes(name), JOIN_CREDIT, 'joins the large tables'],
    [filtered.includes(name), FILTER_PENALTY, 'often filtered on, which leaves most partitions idle'],
    [column.fractional, AMOUNT_PENALTY, 'has fractions, so it is more likely an amount than a key'],
  ];
  const applied = factors.filter(([applies]) => applies);
  const score = roundScore(applied.reduce((product, [, factor]) => product * factor, 1));
  return { column: name, score, reasons: applied.map(([, , reason]) => reason) };
}

/** Deals the values out as a hash would. The engine's own hash gives other buckets with a like spread. */
export function hashHistogram(column: ColumnProfile, partitions: number, rows: number): Advice['histogram'] {
  const shares = Array.from({ length: partitions }, () => 0);
  let state = 1;
  for (const share of column.shares) {
    state = (state * 48_271) % 2_147_483_647;
    shares[state % partitions]! += share;
  }
  const bars = shares.map((share, i) => ({ label: String(i + 1), rows: Math.round(share * rows) }));
  return { title: `Rows by partition, under a trial hash of ${column.name}`, bars };
}
