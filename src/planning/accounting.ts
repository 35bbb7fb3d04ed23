// Row counts of the table against those of the ledger. A count is far cheaper than a checksum, so it can cover all history.
import { groupBy, sum, unique } from '../common/collections.ts';
import type { PartitionDiff, PlanInput } from './diff.ts';
import { combine, type Fingerprint, type PeriodFingerprint, sameFingerprint } from './fingerprint.ts';
import { END, point, type Range, RangeSet } from './ranges.ts';

/** Rows that the ledger expects in the table, by the tick at which their partition or their sealed period starts. */
export type Expected = Pick<PeriodFingerprint, 'tick' | 'rows' | 'totals'>[];

/** Within retention, the ranges whose checksums a plan does not read. Gaps between partitions are among them. */
export function unsurveyed({ frozen }: PlanInput, diff: PartitionDiff): Range[] {
  const passedOver = new RangeSet([...diff.survey.ranges, ...frozen.map((partition) => partition.tag)]);
  return passedOver.gapsIn({ from: diff.keepFrom, to: END });
}

/** `sealed` are the rows that have reached the table and no partition. */
export function expectedIn(ranges: Range[], diff: PartitionDiff, sealed: PeriodFingerprint[]): Expected {
  const within = new RangeSet(ranges);
  const loaded = [...diff.fitting, ...diff.misfits].map((partition) => ({
    tick: Math.max(partition.tag.from, diff.keepFrom),
    rows: diff.findRecord(partition)?.rows ?? 0,
    totals: diff.findRecord(partition)?.totals,
  }));
  return [...loaded, ...sealed].filter(({ tick }) => within.touches(point(tick)));
}

export const rowsIn = (periods: Expected): number => sum(periods, ({ rows }) => rows);

/** In their row counts, and in the sums that both sides have. */
export function addUpAlike(a: Omit<Expected[number], 'tick'>[] = [], b: typeof a = []): boolean {
  const add = (parts: typeof a): Fingerprint => combine(parts.map((part) => ({ ...part, checksum: '0' })));
  return sameFingerprint(add(a), add(b));
}

/** The slots whose row count or sums in the table are not those expected. */
export function miscounted(diff: PartitionDiff, expected: Expected, counted: Expected): Range[] {
  const bySlot = (periods: Expected): Map<number, Expected> => groupBy(periods, ({ tick }) => diff.slotAt(tick).from);
  const [ledger, table] = [bySlot(expected), bySlot(counted)];
  const slots = unique([...ledger.keys(), ...table.keys()]);
  return slots.filter((from) => !addUpAlike(ledger.get(from), table.get(from))).map(point);
}
