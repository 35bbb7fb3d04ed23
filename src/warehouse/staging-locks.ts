// ETL may hold a lock on staging for hours. Statements on staging wait only briefly, and then report it as busy.
import { classify } from '../common/classify.ts';
import { Failure } from '../common/failure.ts';
import { stringLiteral } from './dialect.ts';
import { type Table, tableLabel } from './tables.ts';

const LOCK_WAIT_MS = 2000;

/** Passes over locked rows. READPAST needs the second hint where the database reads from snapshots. */
export const PAST_WRITERS = 'WITH (READPAST, READCOMMITTEDLOCK, ROWLOCK)';

const asOwnBatch = (statement: string): string => `EXEC(N${stringLiteral(statement)})`;

/**
 * T-SQL that gives up on a page or table lock, which READPAST would wait for. The setting ends with the outer batch.
 * The inner batch is compiled only once the setting is in force, which matters because compiling takes a lock too.
 */
export function limitLockWait(statement: string): string {
  return asOwnBatch(`SET LOCK_TIMEOUT ${LOCK_WAIT_MS}; ${asOwnBatch(statement)}`);
}

/** Takes the lock that the next statement needs, or gives up. The rest of the transaction waits as usual. */
export function lockPostgresTable(table: string, mode: 'ACCESS SHARE' | 'ROW EXCLUSIVE'): string {
  return `SET LOCAL lock_timeout = ${LOCK_WAIT_MS}; LOCK TABLE ${table} IN ${mode} MODE; SET LOCAL lock_timeout TO DEFAULT`;
}

export function reportLocked(staging: Table): Failure {
  return new Failure(
    'Busy',
    `Another transaction has locked ${tableLabel(staging)} or its rows. They stay in staging until it ends.`,
  );
}

/** Turns a lock time-out or a deadlock into a failure that names the table. */
export async function explainLock<T>(staging: Table, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    const { kind, message } = classify(error);
    // Babelfish speaks SQL Server's protocol, but gives the time-out no number of its own.
    throw kind === 'Busy' || message.includes('due to lock timeout') ? reportLocked(staging) : error;
  }
}
