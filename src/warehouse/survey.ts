import { groupBy } from '../common/collections.ts';
import { type Cell, combine } from '../planning/fingerprint.ts';
import { DAY, END, floorTo, point, type Range, RangeSet, UNDATED } from '../planning/ranges.ts';
import type { Axis } from './axis.ts';
import type { Column, Db } from './db.ts';
import { TRACED_BY } from './partition-query.ts';
import { overQuery } from './query-text.ts';
import { fingerprintFrom, rowHash, type Totals, totalsOf } from './row-hash.ts';
import { raw } from './sql.ts';

/** With many more terms in a filter, optimisers give up on indexes. */
export const MOST_RANGES = 50;

/** One grouped query. `rowsOf` gives a traced query, and a cell without rows is left out. */
export async function surveyCells(
  db: Db,
  axis: Axis,
  { ranges, fineFrom, hashed }: { ranges: Range[]; fineFrom: number; hashed: Column[] },
  rowsOf: (ranges: Range[]) => string,
): Promise<Cell[]> {
  const wanted = new RangeSet(ranges);
  if (wanted.ranges.length === 0) return [];
  const cell = axis.cell(`q.${TRACED_BY}`, firstFineTick(axis, wanted.ranges, fineFrom));
  const statement = overQuery(
    db.dialect,
    // No index serves buckets, and each term of their filter would hash every row again.
    rowsOf(bridged(wanted.ranges, axis.calendar ? MOST_RANGES : 1)),
    (from) =>
      `SELECT cell, ${totalsOf(db.dialect, 'row_hash')} ` +
      `FROM (SELECT ${cell} AS cell, ${rowHash(db.dialect, hashed)} AS row_hash FROM ${from}) AS hashed GROUP BY cell`,
  );
  const rows = await db.query<Totals & { cell: string | null }>(raw(statement));
  return [...groupBy(rows, (row) => axis.tickOf(row.cell))]
    .filter(([tick]) => wanted.touches(point(tick)))
    .map(([tick, parts]) => ({ tick, ...combine(parts.map(fingerprintFrom)) }))
    .sort((a, b) => a.tick - b.tick);
}

/** Whole days will do only while every bound falls on the column's midnight. */
function firstFineTick(axis: Axis, ranges: Range[], fineFrom: number): number {
  if (!axis.calendar?.wallClock) return -END;
  const cut = ranges.flatMap(({ from, to }) => [from, to]).find((tick) => Math.abs(tick) < UNDATED && tick % DAY !== 0);
  return cut === undefined ? fineFrom : Math.min(fineFrom, floorTo(cut, DAY));
}

/** Closes all but the widest gaps between sorted ranges. */
function bridged(ranges: Range[], most: number): Range[] {
  const gaps = ranges.slice(1).map((range, i) => ({ from: ranges[i]!.to, to: range.from }));
  const narrow = gaps.sort((a, b) => b.to - b.from - (a.to - a.from)).slice(most - 1);
  return new RangeSet([...ranges, ...narrow]).ranges;
}
