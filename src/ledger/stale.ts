// Notes left for a group's next plan, by seals, requests and failed checks.
import { groupBy } from '../common/collections.ts';
import type { PartitionProcessType } from '../planning/plan.ts';
import { RangeSet } from '../planning/ranges.ts';
import type { NotedRange } from '../planning/stale.ts';
import type { Db } from '../warehouse/db.ts';
import { sql } from '../warehouse/sql.ts';
import { insertRows } from '../warehouse/tables.ts';
import { runFor } from './lists.ts';

export interface GroupStaleRange extends NotedRange {
  key: string;
}

export type StoredStaleRange = GroupStaleRange & { id: string };

interface Row {
  id: string;
  range_from: string;
  range_to: string;
  reason: string | null;
  batch_name: string | null;
  partition_name: string | null;
  process_type: PartitionProcessType | null;
}

const COMPACT_FROM = 50;

export async function markStale(tx: Db, ranges: GroupStaleRange[]): Promise<void> {
  const rows = ranges.map((stale) => ({
    group_key: stale.key,
    range_from: stale.from,
    range_to: stale.to,
    reason: stale.reason,
    batch_name: stale.seal,
    partition_name: stale.partition,
    process_type: stale.processType,
  }));
  await insertRows(tx, 'cubekeeper.stale_range', rows);
}

export async function readStale(db: Db, key: string): Promise<StoredStaleRange[]> {
  const rows = await db.query<Row>(sql`SELECT * FROM cubekeeper.stale_range WHERE group_key = ${key} ORDER BY id`);
  return rows.map((row) => ({
    key,
    id: row.id,
    from: Number(row.range_from),
    to: Number(row.range_to),
    reason: row.reason ?? undefined,
    seal: row.batch_name ?? undefined,
    partition: row.partition_name ?? undefined,
    processType: row.process_type ?? undefined,
  }));
}

/** Only the ranges that were read: one made since then is for the next plan. */
export async function clearStale(tx: Db, ranges: StoredStaleRange[]): Promise<void> {
  const ids = ranges.map((stale) => Number(stale.id));
  await runFor(tx, ids, (list) => sql`DELETE FROM cubekeeper.stale_range WHERE id IN (${list})`);
}

/** Joins the ranges that have one reason. A group that stays inactive or failing gains some with every seal and request. */
export async function compactStale(tx: Db): Promise<void> {
  const crowded = await tx.query<{ group_key: string }>(sql`
    SELECT group_key FROM cubekeeper.stale_range GROUP BY group_key HAVING COUNT(*) > ${COMPACT_FROM}`);
  for (const { group_key: key } of crowded) {
    const ranges = await readStale(tx, key);
    const alike = groupBy(ranges, ({ reason, partition, processType }) =>
      JSON.stringify([reason, partition, processType]),
    );
    const joined = [...alike.values()].flatMap((some) =>
      new RangeSet(some).ranges.map((range) => ({ ...some[0]!, ...range, seal: undefined })),
    );
    if (joined.length * 2 > ranges.length) continue;
    await clearStale(tx, ranges);
    await markStale(tx, joined);
  }
}

export async function keysWithStale(db: Db): Promise<Set<string>> {
  const rows = await db.query<{ group_key: string }>(sql`SELECT DISTINCT group_key FROM cubekeeper.stale_range`);
  return new Set(rows.map((row) => row.group_key));
}
