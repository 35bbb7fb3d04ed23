// Notes left for a group's next plan, by seals, requests and failed checks.
import { groupBy } from '../../common/collections.ts';
import type { PartitionProcessType, StaleRange } from '../../planning/plan.ts';
import { RangeSet } from '../../planning/ranges.ts';
import type { Db } from '../db.ts';
import { sql } from '../sql.ts';
import { insertRows } from '../tables.ts';
import { runFor } from './lists.ts';

export interface StaleMark extends StaleRange {
  key: string;
  /** The batch whose rows made it stale. */
  batch?: string;
  /** A listed partition has no range, so a request names it. */
  partition?: string;
  processType?: PartitionProcessType;
}

export type StoredMark = StaleMark & { id: string };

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

export async function markStale(tx: Db, marks: StaleMark[]): Promise<void> {
  const rows = marks.map((mark) => ({
    group_key: mark.key,
    range_from: mark.from,
    range_to: mark.to,
    reason: mark.reason,
    batch_name: mark.batch,
    partition_name: mark.partition,
    process_type: mark.processType,
  }));
  await insertRows(tx, 'cubekeeper.stale_range', rows);
}

export async function readStale(db: Db, key: string): Promise<StoredMark[]> {
  const rows = await db.query<Row>(sql`SELECT * FROM cubekeeper.stale_range WHERE group_key = ${key} ORDER BY id`);
  return rows.map((row) => ({
    key,
    id: row.id,
    from: Number(row.range_from),
    to: Number(row.range_to),
    reason: row.reason ?? undefined,
    batch: row.batch_name ?? undefined,
    partition: row.partition_name ?? undefined,
    processType: row.process_type ?? undefined,
  }));
}

/** Only the marks that were read: one made since then is for the next plan. */
export async function clearStale(tx: Db, marks: StoredMark[]): Promise<void> {
  const ids = marks.map((mark) => Number(mark.id));
  await runFor(tx, ids, (list) => sql`DELETE FROM cubekeeper.stale_range WHERE id IN (${list})`);
}

/** Joins the marks that say the same. A group that stays inactive or failing gains some with every seal and request. */
export async function compactStale(tx: Db): Promise<void> {
  const crowded = await tx.query<{ group_key: string }>(sql`
    SELECT group_key FROM cubekeeper.stale_range GROUP BY group_key HAVING COUNT(*) > ${COMPACT_FROM}`);
  for (const { group_key: key } of crowded) {
    const marks = await readStale(tx, key);
    const alike = groupBy(marks, ({ reason, partition, processType }) =>
      JSON.stringify([reason, partition, processType]),
    );
    const joined = [...alike.values()].flatMap((some) =>
      new RangeSet(some).ranges.map((range) => ({ ...some[0]!, ...range, batch: undefined })),
    );
    if (joined.length * 2 > marks.length) continue;
    await clearStale(tx, marks);
    await markStale(tx, joined);
  }
}

export async function keysWithStale(db: Db): Promise<Set<string>> {
  const rows = await db.query<{ group_key: string }>(sql`SELECT DISTINCT group_key FROM cubekeeper.stale_range`);
  return new Set(rows.map((row) => row.group_key));
}
