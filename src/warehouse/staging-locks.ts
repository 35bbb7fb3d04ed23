// ETL may hold a lock on staging for hours. Statements on staging wait only briefly, and then report it as busy.
import { classify } from '../common/classify.ts';
import { Failure } from '../common/failure.ts';
import { type Table, tableLabel } from './tables.ts';

export const STAGING_WAIT_MS = 2000;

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
    throw classify(error).kind === 'Busy' ? reportLocked(staging) : error;
  }
}
