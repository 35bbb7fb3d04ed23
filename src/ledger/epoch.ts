// One row for each database: whose pass it is, and which XMLA session may be writing.
import { Failure } from '../common/failure.ts';
import { fold } from '../common/text.ts';
import { type DatabaseState, newDatabaseState, newPassState } from '../planning/database-state.ts';
import type { Db, Warehouse } from '../warehouse/db.ts';
import { sql } from '../warehouse/sql.ts';
import { DATABASE_STATE } from './formats/database-state.ts';
import { readDocument, writeDocument } from './formats/documents.ts';
import { lock } from './lock.ts';

export interface Epoch {
  database: string;
  epoch: number;
}

export interface DatabaseLedger {
  epoch: number;
  revision: number;
  /** Set from just before a write until its outcome is known. */
  session?: string;
  state: DatabaseState;
}

export async function readDatabaseLedger(db: Db, database: string): Promise<DatabaseLedger> {
  const [row] = await db.query<{ epoch: number; revision: number; session_id: string | null; state: string }>(
    sql`SELECT epoch, revision, session_id, state FROM cubekeeper.database_ledger WHERE database_key = ${fold(database)}`,
  );
  if (!row) return { epoch: 0, revision: 0, state: newDatabaseState() };
  const state = readDocument(DATABASE_STATE, row.state, `database "${database}"`);
  return { epoch: row.epoch, revision: row.revision, session: row.session_id ?? undefined, state };
}

export async function saveDatabaseLedger(tx: Db, database: string, ledger: DatabaseLedger): Promise<void> {
  const { epoch, revision, session } = ledger;
  const state = writeDocument(ledger.state);
  await tx.run(
    revision === 0
      ? sql`INSERT INTO cubekeeper.database_ledger (database_key, epoch, revision, state)
            VALUES (${fold(database)}, ${epoch}, 1, ${state})`
      : sql`UPDATE cubekeeper.database_ledger
            SET epoch = ${epoch}, revision = ${revision + 1}, session_id = ${session}, state = ${state}
            WHERE database_key = ${fold(database)}`,
  );
}

export async function lockDatabase(tx: Db, database: string, shared = false): Promise<DatabaseLedger> {
  await lock(tx, `database ${fold(database)}`, shared);
  return readDatabaseLedger(tx, database);
}

/** Ends the pass that had the last epoch: none of its transactions can succeed now. The caller holds the lock. */
export async function nextEpoch(tx: Db, database: string, ledger: DatabaseLedger): Promise<number> {
  const epoch = ledger.epoch + 1;
  await saveDatabaseLedger(tx, database, { ...ledger, epoch, state: { ...ledger.state, ...newPassState() } });
  return epoch;
}

export function ensureEpoch(ledger: DatabaseLedger, { database, epoch }: Epoch): void {
  if (ledger.epoch !== epoch) throw new Failure('Superseded', `A later pass has taken over database "${database}".`);
}

/**
 * Rule 1 of the ledger: every ledger transaction first checks, under a lock, that its pass is still the current one.
 * Work on one `part` of the ledger locks only that part, so that children run side by side.
 */
export function inEpoch<T>(
  warehouse: Warehouse,
  pass: Epoch,
  work: (tx: Db, ledger: DatabaseLedger) => Promise<T>,
  part?: string,
): Promise<T> {
  return warehouse.transaction(async (tx) => {
    const ledger = await lockDatabase(tx, pass.database, part !== undefined);
    ensureEpoch(ledger, pass);
    if (part !== undefined) await lock(tx, part);
    return work(tx, ledger);
  });
}

/** Thrown by a compare-and-set that lost. The retry reads the ledger again. */
export function overtaken(): Failure {
  return new Failure('Busy', 'Another attempt changed the ledger first.');
}
