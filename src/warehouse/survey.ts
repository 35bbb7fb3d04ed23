import { groupBy } from '../common/collections.ts';
import { combine, type Fingerprint, type PeriodFingerprint } from '../planning/fingerprint.ts';
import { DAY, END, floorTo, point, type Range, RangeSet, UNDATED } from '../planning/ranges.ts';
import type { Column, Db } from './db.ts';
import { type PartitionKey, PERIOD_ALIAS, type PeriodRow } from './keys/partition-key.ts';
import { TRACED_BY } from './partition-query.ts';
import { overQuery } from './query-text.ts';
import { fingerprintFrom, type HashTotals, rowHash, selectHashTotals } from './row-hash.ts';
import { raw } from './sql.ts';
import { MOST_RANGES, readTotals, sumItems, summable, type SumsRow } from './sums.ts';

interface Survey {
  ranges: Range[];
  /** From this tick on, periods are quarter-hours instead of days. */
  fineFrom: number;
  /** The columns that go into the checksum. */
  hashed: Column[];
  /** Unset where the rows are not the query's output, and so have no totals. */
  summed?: Column[];
}

/** Fingerprints each period that has rows, in one query. The query from `rowsOf` must select `TRACED_BY`. */
export async function surveyPeriods(
  db: Db,
  partitionKey: PartitionKey,
  { ranges, fineFrom, hashed, summed }: Survey,
  rowsOf: (ranges: Range[]) => string,
): Promise<PeriodFingerprint[]> {
  const wanted = new RangeSet(ranges);
  if (wanted.ranges.length === 0) return [];
  const period = partitionKey.period(`q.${TRACED_BY}`, firstFineTick(partitionKey, wanted.ranges, fineFrom));
  const values = (summed ?? []).map((column, i) => `${summable(db, column)} AS v${i}`);
  const inner = [`${period} AS ${PERIOD_ALIAS}`, `${rowHash(db.dialect, hashed)} AS row_hash`, ...values];
  const outer = [PERIOD_ALIAS, selectHashTotals(db.dialect, 'row_hash'), ...sumItems(values.map((_, i) => `v${i}`))];
  const statement = overQuery(
    db.dialect,
    // Hash buckets are read as one range: no index serves them, and each further range would hash every row again.
    rowsOf(bridged(wanted.ranges, partitionKey.calendar ? MOST_RANGES : 1)),
    (from) =>
      `SELECT ${outer.join(', ')} FROM (SELECT ${inner.join(', ')} FROM ${from}) AS hashed GROUP BY ${PERIOD_ALIAS}`,
  );
  const rows = await db.query<HashTotals & SumsRow & PeriodRow>(raw(statement));
  const read = (row: HashTotals & SumsRow): Fingerprint => ({
    ...fingerprintFrom(row),
    ...(summed && { totals: readTotals(row, summed) }),
  });
  return [...groupBy(rows, (row) => partitionKey.readTick(row[PERIOD_ALIAS]))]
    .filter(([tick]) => wanted.touches(point(tick)))
    .map(([tick, parts]) => ({ tick, ...combine(parts.map(read)) }))
    .sort((a, b) => a.tick - b.tick);
}

/** Where to start counting by quarter-hour: at `fineFrom`, or earlier if a range cuts one of the column's days. */
function firstFineTick(partitionKey: PartitionKey, ranges: Range[], fineFrom: number): number {
  if (!partitionKey.calendar?.wallClock) return -END;
  const cut = ranges.flatMap(({ from, to }) => [from, to]).find((tick) => Math.abs(tick) < UNDATED && tick % DAY !== 0);
  return cut === undefined ? fineFrom : Math.min(fineFrom, floorTo(cut, DAY));
}

/** Joins sorted ranges across their narrowest gaps, until at most `most` are left. */
function bridged(ranges: Range[], most: number): Range[] {
  const gaps = ranges.slice(1).map((range, i) => ({ from: ranges[i]!.to, to: range.from }));
  const narrow = gaps.sort((a, b) => b.to - b.from - (a.to - a.from)).slice(most - 1);
  return new RangeSet([...ranges, ...narrow]).ranges;
}
