// The newest rows of pass_log and run_log.
import { fold } from '../common/text.ts';
import type { Db } from '../warehouse/db.ts';
import { join, raw, type Sql, sql } from '../warehouse/sql.ts';
import { plainMessage, plainName } from './plain.ts';
import type { Change, PassStatus } from './status.ts';

const RECENT = 8;

interface PassRow {
  run_id: string;
  workflow_id: string;
  database_key: string;
  status: PassStatus['status'];
  started_at: Date;
  finished_at: Date | null;
  commits: number | null;
  rows_loaded: string | null;
  message: string | null;
}

interface ChangeRow {
  logged_at: Date;
  object: string;
  action: string;
  status: string;
  row_count: string | null;
}

async function readPasses(db: Db, databases: string[], filter: Sql, most: number): Promise<PassStatus[]> {
  const names = new Map(databases.map((name) => [fold(name), plainName(name)]));
  const rows = await db.query<PassRow>(sql`
    SELECT * FROM cubekeeper.pass_log WHERE database_key IN (${join([...names.keys()])}) ${filter}
    ORDER BY started_at DESC ${raw(db.dialect.limit(most))}`);
  return rows.map((row) => ({
    database: names.get(row.database_key) ?? plainName(row.database_key),
    workflowId: plainName(row.workflow_id),
    runId: plainName(row.run_id),
    status: row.status,
    startedAt: row.started_at.toISOString(),
    finishedAt: row.finished_at?.toISOString(),
    commits: row.commits ?? 0,
    rowsLoaded: Number(row.rows_loaded),
    message: row.message ? plainMessage(row.message) : undefined,
  }));
}

export function recentPasses(db: Db, databases: string[]): Promise<PassStatus[]> {
  return readPasses(db, databases, sql``, RECENT);
}

export async function lastEndedPass(db: Db, database: string): Promise<PassStatus | undefined> {
  return (await readPasses(db, [database], sql`AND finished_at IS NOT NULL`, 1))[0];
}

export async function recentChanges(db: Db, databases: string[]): Promise<Change[]> {
  const rows = await db.query<ChangeRow>(sql`
    SELECT logged_at, COALESCE(object_name, measure_group_name, database_name) AS object, action, status, row_count
    FROM cubekeeper.run_log WHERE database_name IN (${join(databases)})
    ORDER BY logged_at DESC ${raw(db.dialect.limit(RECENT))}`);
  return rows.map((row) => ({
    at: row.logged_at.toISOString(),
    object: plainName(row.object),
    action: plainName(row.action),
    failed: row.status === 'failed',
    rows: row.row_count === null ? undefined : Number(row.row_count),
  }));
}
