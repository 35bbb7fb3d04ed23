// One row for each database: whose pass it is, and which XMLA session may be writing.
import { Failure } from '../../common/failure.ts';
import { fold } from '../../common/text.ts';
import type { Db, Warehouse } from '../db.ts';
import { sql } from '../sql.ts';
import { lock } from './lock.ts';

export interface Epoch {
  database: string;
  epoch: number;
}

/** What this server has been seen to refuse. An audit forgets them. */
export interface Quirks {
  noMerge?: boolean;
  dimensionsFirst?: boolean;
  schemaOrder?: boolean;
  /** No Batch runs inside an explicit transaction, so nothing is appended or merged. */
  noTransactions?: boolean;
}

export interface DatabaseState {
  quirks: Quirks;
  /** By dimension ID: its source's fingerprint, read before it was last processed. */
  fingerprints: Record<string, string | undefined>;
  /** By dimension ID: the rows that each of its sources had then, and the stamp that it was left with. */
  loaded: Record<string, { rows?: number[]; stamp: string } | undefined>;
  /** By dimension ID: the process type that a request asked for. */
  ordered: Record<string, string | undefined>;
  /** The server's measure groups whose indexes are owed. */
  reindex: string[];
  /** Those outside the config whose ProcessFull a request has asked for. */
  reload: string[];
  /** Of the current pass. */
  commits: number;
  dimensionsDone: string[];
  dimensionsFailed: Record<string, string | undefined>;
  /** Why a measure group lacks its dimensions, indexes or reload: by its key, or outside the config by its path. */
  groupsFailed: Record<string, string | undefined>;
  /** By group key: the Batches that were rolled back because its rows moved during the load. */
  rollbacks: Record<string, number | undefined>;
}

export interface DatabaseLedger {
  epoch: number;
  revision: number;
  /** Set from just before a write until its outcome is known. */
  session?: string;
  state: DatabaseState;
}

const newPass = (): Omit<DatabaseState, 'quirks' | 'fingerprints' | 'loaded' | 'ordered' | 'reindex' | 'reload'> => ({
  commits: 0,
  dimensionsDone: [],
  dimensionsFailed: {},
  groupsFailed: {},
  rollbacks: {},
});

export async function readDatabaseLedger(db: Db, database: string): Promise<DatabaseLedger> {
  const [row] = await db.query<{ epoch: number; revision: number; session_id: string | null; state: string }>(
    sql`SELECT epoch, revision, session_id, state FROM cubekeeper.database_ledger WHERE database_key = ${fold(database)}`,
  );
  const empty = { quirks: {}, fingerprints: {}, loaded: {}, ordered: {}, reindex: [], reload: [], ...newPass() };
  if (!row) return { epoch: 0, revision: 0, state: empty };
  // An earlier format lacks some of the fields.
  const state = { ...empty, ...(JSON.parse(row.state) as Partial<DatabaseState>) };
  return { epoch: row.epoch, revision: row.revision, session: row.session_id ?? undefined, state };
}

export async function saveDatabaseLedger(tx: Db, database: string, ledger: DatabaseLedger): Promise<void> {
  const { epoch, revision, session } = ledger;
  const state = JSON.stringify(ledger.state);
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

/** Ends whatever pass came before. The caller holds the database's lock. */
export async function nextEpoch(tx: Db, database: string, ledger: DatabaseLedger): Promise<number> {
  const epoch = ledger.epoch + 1;
  await saveDatabaseLedger(tx, database, { ...ledger, epoch, state: { ...ledger.state, ...newPass() } });
  return epoch;
}

export function ensureEpoch(ledger: DatabaseLedger, { database, epoch }: Epoch): void {
  if (ledger.epoch !== epoch) throw new Failure('Superseded', `A later pass has taken over database "${database}".`);
}

/**
 * Rule 1: every ledger transaction first checks, under a lock, that its pass is still the current one.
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
