import { Failure } from './failure.ts';
import { redact } from './secrets.ts';
import { clip } from './text.ts';

/** Temporal cuts the failure of a retrying activity at 2 KiB. */
const MESSAGE_LIMIT = 1500;

const NETWORK_CODES = [
  'ECONNREFUSED',
  'ECONNRESET',
  'ENOTFOUND',
  'EAI_AGAIN',
  'EPIPE',
  'ETIMEDOUT',
  'EHOSTUNREACH',
  'ENETUNREACH',
];

interface Cause {
  message?: string;
  code?: string;
  number?: number;
  /** mssql throws the last error of a statement; the cause is the first. */
  precedingErrors?: Cause[];
  /** Node reports one error for each address of a host. */
  errors?: Cause[];
}

/** An error and those that it carries, earliest first. */
export function listCauses(error: unknown): Cause[] {
  const last: Cause = error instanceof Error ? error : { message: String(error) };
  return [...(last.precedingErrors ?? []), ...(last.errors ?? []), last];
}

/** Any error as a `Failure`. One that is not a `Failure` already is permanent, unless it is a network error. */
export function classify(error: unknown): Failure {
  if (error instanceof Failure) return new Failure(error.kind, presentable(error.message), error.retryAfterMs);
  const all = listCauses(error);
  const message = [...new Set(all.map((each) => each.message))].join(' ').trim();
  const kind = all.some(({ code = '' }) => NETWORK_CODES.includes(code)) ? 'Unreachable' : 'Failed';
  return new Failure(kind, presentable(message));
}

/** Neither a `Failure` nor an error of a driver or the network, so probably a bug. */
export function isUnexpected(error: unknown): boolean {
  if (error instanceof Failure || classify(error).transient) return false;
  const { code, message = '' }: Cause = error instanceof Error ? error : {};
  // Node's own ERR_ codes are mostly about bad arguments. DuckDB gives no code, but starts with the kind of error.
  const hasDriverCode = typeof code === 'string' && !code.startsWith('ERR_');
  return !hasDriverCode && !/^[A-Z][\w ]* Error: /.test(message);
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
