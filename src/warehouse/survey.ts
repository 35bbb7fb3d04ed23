import { groupBy } from '../common/collections.ts';
import { combine, type Fingerprint, type PeriodFingerprint } from '../planning/fingerprint.ts';
import { DAY, END, floorTo, point, type Range, RangeSet, UNDATED } from '../planning/ranges.ts';
import type { Column, Db } from './db.ts';
import type { PartitionKey } from './keys/partition-key.ts';
import { TRACED_BY } from './partition-query.ts';
import { overQuery } from './query-text.ts';
import { fingerprintFrom, type HashTotals, rowHash, selectHashTotals } from './row-hash.ts';
import { raw } from './sql.ts';
import { MOST_RANGES, readTotals, sumItems, summable, type SumsRow } from './sums.ts';

interface Survey {
  ranges: Range[];
  fineFrom: number;
  hashed: Column[];
  /** Unset where the rows are not the query's output, and so have no totals. */
  summed?: Column[];
}

/** One grouped query. `rowsOf` gives a traced query, and a cell without rows is left out. */
export async function surveyPeriods(
  db: Db,
  partitionKey: PartitionKey,
  { ranges, fineFrom, hashed, summed }: Survey,
  rowsOf: (ranges: Range[]) => string,
): Promise<PeriodFingerprint[]> {
  const wanted = new RangeSet(ranges);
  if (wanted.ranges.length === 0) return [];
  const cell = partitionKey.cell(`q.${TRACED_BY}`, firstFineTick(partitionKey, wanted.ranges, fineFrom));
  const values = (summed ?? []).map((column, i) => `${summable(db, column)} AS v${i}`);
  const inner = [`${cell} AS cell`, `${rowHash(db.dialect, hashed)} AS row_hash`, ...values];
  const outer = ['cell', selectHashTotals(db.dialect, 'row_hash'), ...sumItems(values.map((_, i) => `v${i}`))];
  const statement = overQuery(
    db.dialect,
    // No index serves buckets, and each term of their filter would hash every row again.
    rowsOf(bridged(wanted.ranges, partitionKey.calendar ? MOST_RANGES : 1)),
    (from) => `SELECT ${outer.join(', ')} FROM (SELECT ${inner.join(', ')} FROM ${from}) AS hashed GROUP BY cell`,
  );
  const rows = await db.query<HashTotals & SumsRow & { cell: string | null }>(raw(statement));
  const read = (row: HashTotals & SumsRow): Fingerprint => ({
    ...fingerprintFrom(row),
    ...(summed && { totals: readTotals(row, summed) }),
  });
  return [...groupBy(rows, (row) => partitionKey.readTick(row.cell))]
    .filter(([tick]) => wanted.touches(point(tick)))
    .map(([tick, parts]) => ({ tick, ...combine(parts.map(read)) }))
    .sort((a, b) => a.tick - b.tick);
}

/** Whole days will do only while every bound falls on the column's midnight. */
function firstFineTick(partitionKey: PartitionKey, ranges: Range[], fineFrom: number): number {
  if (!partitionKey.calendar?.wallClock) return -END;
  const cut = ranges.flatMap(({ from, to }) => [from, to]).find((tick) => Math.abs(tick) < UNDATED && tick % DAY !== 0);
  return cut === undefined ? fineFrom : Math.min(fineFrom, floorTo(cut, DAY));
}

/** Closes all but the widest gaps between sorted ranges. */
function bridged(ranges: Range[], most: number): Range[] {
  const gaps = ranges.slice(1).map((range, i) => ({ from: ranges[i]!.to, to: range.from }));
  const narrow = gaps.sort((a, b) => b.to - b.from - (a.to - a.from)).slice(most - 1);
  return new RangeSet([...ranges, ...narrow]).ranges;
}
