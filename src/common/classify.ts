import { Failure, type FailureKind } from './failure.ts';
import { redact } from './secrets.ts';
import { clip } from './text.ts';

/** Temporal cuts the failure of a retrying activity at 2 KiB. */
const MESSAGE_LIMIT = 1500;

const UNREACHABLE_CODES = {
  node: ['ECONNREFUSED', 'ECONNRESET', 'ENOTFOUND', 'EAI_AGAIN', 'EPIPE', 'ETIMEDOUT', 'EHOSTUNREACH', 'ENETUNREACH'],
  mssql: ['ESOCKET', 'ECONNCLOSED', 'ETIMEOUT', 'ENOTOPEN', 'EINSTLOOKUP'],
  postgres: ['57P01', '57P02', '57P03', '53300', '25P03', '08000', '08003', '08006'],
  sqlServer: [233, 997, 4060, 4221, 10053, 10054, 10060, 10928, 10929],
  azureSql: [40143, 40197, 40501, 40540, 40613, 49918, 49919, 49920],
};
const UNREACHABLE = new Set(Object.values(UNREACHABLE_CODES).flat());
/** Deadlocks and lock time-outs. */
const BUSY = new Set([1204, 1205, 1222, '40001', '40P01', '55P03']);
// pg, the mssql pool and DuckDB give these no code.
const UNREACHABLE_TEXT =
  /Connection terminated|not queryable|timeout exceeded when trying to connect|operation timed out/;
const BUSY_TEXT = /TransactionContext Error.*conflict/i;

interface DriverError {
  message?: string;
  code?: string;
  number?: number;
  /** mssql throws the last error of a statement; the cause is the first. */
  precedingErrors?: DriverError[];
  /** Node reports one error for each address of a host. */
  errors?: DriverError[];
}

/** The one place that decides whether an error is worth retrying. What it does not know is permanent. */
export function classify(error: unknown): Failure {
  if (error instanceof Failure) return new Failure(error.kind, presentable(error.message), error.retryAfterMs);
  const last: DriverError = error instanceof Error ? error : { message: String(error) };
  const all = [...(last.precedingErrors ?? []), ...(last.errors ?? []), last];
  const message = [...new Set(all.map((each) => each.message))].join(' ').trim();
  const has = (codes: Set<string | number>): boolean =>
    all.some((each) => codes.has(each.code ?? '') || codes.has(each.number ?? 0));
  let kind: FailureKind = 'Failed';
  if (has(BUSY) || BUSY_TEXT.test(message)) kind = 'Busy';
  else if (has(UNREACHABLE) || UNREACHABLE_TEXT.test(message)) kind = 'Unreachable';
  return new Failure(kind, presentable(message));
}

/** The same failure, with what was being attempted in front. */
export function failureIn(context: string, error: unknown): Failure {
  const { kind, message, retryAfterMs } = classify(error);
  return new Failure(kind, `${context}: ${message}`, retryAfterMs);
}

/** For work that has another way to go on: a permanent failure gives `undefined`, a transient one still throws. */
export async function ifPossible<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (classify(error).transient) throw error;
    return undefined;
  }
}

function presentable(message: string): string {
  return clip(redact(message), MESSAGE_LIMIT);
}
