// Keeps statements on staging from waiting long for ETL's locks.
import { stringLiteral } from '../../dialect.ts';
import { STAGING_WAIT_MS } from '../../staging-locks.ts';

/** Passes over locked rows. READPAST needs the second hint where the database reads from snapshots. */
export const PAST_WRITERS = 'WITH (READPAST, READCOMMITTEDLOCK, ROWLOCK)';

const asOwnBatch = (statement: string): string => `EXEC(N${stringLiteral(statement)})`;

/**
 * T-SQL that gives up on a page or table lock, which READPAST would wait for. The setting ends with the outer batch.
 * The inner batch is compiled only once the setting is in force, which matters because compiling takes a lock too.
 */
export function limitLockWait(statement: string): string {
  return asOwnBatch(`SET LOCK_TIMEOUT ${STAGING_WAIT_MS}; ${asOwnBatch(statement)}`);
}
