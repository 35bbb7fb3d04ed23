// The one queue behind the CLI, the stored procedure, signals and plain INSERTs.
import { groupBy } from '../common/collections.ts';
import { sameName } from '../common/text.ts';
import type { Request } from '../contracts/requests.ts';
import type { Db } from '../warehouse/db.ts';
import { raw, sql } from '../warehouse/sql.ts';
import { insertRows } from '../warehouse/tables.ts';
import { readDocument, writeDocument } from './formats/documents.ts';
import { REQUEST_SCOPE, type Scope } from './formats/scope.ts';
import { queryFor, runFor } from './lists.ts';
import { lock } from './lock.ts';

interface OpenRequest extends Request {
  /** Set once a pass has taken it up. */
  scope?: Scope;
}

export interface Answer {
  returnCode: number;
  message: string;
}

type Row = Record<'id' | 'database_name' | 'object_type' | 'object_name', string> &
  Record<'cube_name' | 'measure_group_name' | 'process_type' | 'from_date' | 'to_date' | 'scope', string | null> & {
    is_signal: boolean;
  };

/** A request whose ID is already there is left out. */
export async function insertRequests(tx: Db, requests: Request[]): Promise<void> {
  await lock(tx, 'requests');
  const ids = requests.map((request) => request.id);
  const known = await queryFor<{ id: string }>(
    tx,
    ids,
    (list) => sql`SELECT id FROM cubekeeper.request WHERE id IN (${list})`,
  );
  const { foldKey } = tx.dialect.controlTables;
  const seen = new Set(known.map((row) => foldKey(row.id)));
  const rows = requests
    .filter(({ id }) => !seen.has(foldKey(id)) && seen.add(foldKey(id)))
    .map((request) => ({
      id: request.id,
      database_name: request.database,
      object_type: request.objectType,
      object_name: request.objectName,
      cube_name: request.cube,
      measure_group_name: request.measureGroup,
      process_type: request.processType,
      from_date: request.from,
      to_date: request.to,
      is_signal: request.signal ?? false,
    }));
  await insertRows(tx, 'cubekeeper.request', rows);
}

/** Unanswered requests, of one database or of all. One in a transaction still open is left for later. */
export async function openRequests(db: Db, database?: string): Promise<OpenRequest[]> {
  const skipLocked = raw(db.dialect.controlTables.skipLocked);
  const rows = await db.query<Row>(sql`
    SELECT * FROM cubekeeper.request ${skipLocked} WHERE status IN ('queued', 'running') ORDER BY requested_at`);
  const given = (value: string | null): string | undefined => value?.trim() || undefined;
  return rows
    .filter((row) => database === undefined || sameName(row.database_name, database))
    .map((row) => ({
      id: row.id,
      database: row.database_name,
      objectType: row.object_type,
      objectName: row.object_name,
      cube: given(row.cube_name),
      measureGroup: given(row.measure_group_name),
      processType: given(row.process_type),
      from: given(row.from_date),
      to: given(row.to_date),
      signal: row.is_signal,
      scope: row.scope ? readDocument(REQUEST_SCOPE, row.scope, `request ${row.id}`) : undefined,
    }));
}

export async function readdressRequests(tx: Db, ids: string[], database: string): Promise<void> {
  await runFor(tx, ids, (list) => sql`UPDATE cubekeeper.request SET database_name = ${database} WHERE id IN (${list})`);
}

export async function claimRequests(tx: Db, claims: { id: string; scope: Scope }[]): Promise<void> {
  for (const [scope, alike] of groupBy(claims, (claim) => writeDocument(claim.scope))) {
    await runFor(
      tx,
      alike.map((claim) => claim.id),
      (list) => sql`UPDATE cubekeeper.request SET status = 'running', scope = ${scope} WHERE id IN (${list})`,
    );
  }
}

export async function answerRequests(tx: Db, answers: (Answer & { id: string })[]): Promise<void> {
  for (const alike of groupBy(answers, (answer) => `${answer.returnCode} ${answer.message}`).values()) {
    const { returnCode, message } = alike[0]!;
    await runFor(
      tx,
      alike.map((answer) => answer.id),
      (list) => sql`
        UPDATE cubekeeper.request
        SET status = ${returnCode === 0 ? 'done' : 'failed'}, return_code = ${returnCode}, message = ${message},
            answered_at = ${raw(tx.dialect.utcNow)}
        WHERE id IN (${list})`,
    );
  }
}

export async function findAnswer(db: Db, id: string): Promise<Answer | undefined> {
  const [row] = await db.query<{ return_code: number; message: string }>(
    sql`SELECT return_code, message FROM cubekeeper.request WHERE id = ${id} AND return_code IS NOT NULL`,
  );
  return row && { returnCode: row.return_code, message: row.message };
}
