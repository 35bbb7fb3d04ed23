// run_log has a row for each change made or failed, and pass_log one for each pass.
import { clip, fold } from '../common/text.ts';
import { DAY } from '../planning/ranges.ts';
import type { Db } from '../warehouse/db.ts';
import { raw, sql } from '../warehouse/sql.ts';
import { insertRows } from '../warehouse/tables.ts';

const KEPT_DAYS = 90;
const NAME_LIMIT = 200;

export interface LogEntry {
  group?: { cube: string; name: string };
  /** A partition or a dimension. */
  object?: string;
  action: string;
  failed?: boolean;
  rows?: number;
  /** Of the whole Batch that the change was in. */
  durationMs?: number;
  message?: string;
}

export interface Run {
  database: string;
  workflowId: string;
  runId: string;
}

interface PassEnding {
  status: 'done' | 'failed';
  commits: number;
  rowsLoaded: number;
  message?: string;
}

export async function log(tx: Db, run: Omit<Run, 'runId'>, entries: LogEntry[]): Promise<void> {
  const rows = entries.map((entry) => ({
    workflow_id: run.workflowId,
    database_name: run.database,
    cube_name: entry.group?.cube,
    measure_group_name: entry.group?.name,
    object_name: entry.object && clip(entry.object, NAME_LIMIT),
    action: entry.action,
    status: entry.failed ? 'failed' : 'done',
    row_count: entry.rows,
    duration_ms: entry.durationMs,
    message: entry.message,
  }));
  await insertRows(tx, 'cubekeeper.run_log', rows);
}

/** The epoch that a run took, if it got so far. */
export async function epochOfRun(db: Db, runId: string): Promise<number | undefined> {
  const [row] = await db.query<{ epoch: number }>(sql`SELECT epoch FROM cubekeeper.pass_log WHERE run_id = ${runId}`);
  return row?.epoch;
}

/** Of the last pass that never came to its end. */
export async function lastAbandonedEpoch(db: Db, database: string): Promise<number | undefined> {
  const [row] = await db.query<{ epoch: number | null }>(sql`
    SELECT MAX(epoch) AS epoch FROM cubekeeper.pass_log WHERE database_key = ${fold(database)} AND status = 'abandoned'`);
  return row?.epoch ?? undefined;
}

export async function logPassStart(tx: Db, run: Run, epoch: number): Promise<void> {
  const database = fold(run.database);
  await tx.run(sql`
    UPDATE cubekeeper.pass_log SET status = 'abandoned' WHERE database_key = ${database} AND status = 'running'`);
  await tx.run(sql`
    INSERT INTO cubekeeper.pass_log (run_id, workflow_id, database_key, epoch, status)
    VALUES (${run.runId}, ${run.workflowId}, ${database}, ${epoch}, 'running')`);
}

export async function logPassEnd(
  tx: Db,
  runId: string,
  { status, commits, rowsLoaded, message }: PassEnding,
): Promise<void> {
  await tx.run(sql`
    UPDATE cubekeeper.pass_log
    SET status = ${status}, finished_at = ${raw(tx.dialect.utcNow)}, commits = ${commits}, rows_loaded = ${rowsLoaded},
        message = ${message}
    WHERE run_id = ${runId}`);
}

export async function prune(db: Db): Promise<void> {
  const before = new Date(Date.now() - KEPT_DAYS * DAY);
  await db.run(sql`DELETE FROM cubekeeper.run_log WHERE logged_at < ${before}`);
  await db.run(sql`DELETE FROM cubekeeper.pass_log WHERE started_at < ${before}`);
  await db.run(sql`DELETE FROM cubekeeper.request WHERE answered_at < ${before}`);
}
