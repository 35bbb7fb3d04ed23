import { setMaxListeners } from 'node:events';
import { CODES, errorMessage, serverError, ServerError } from './xmla/errors.ts';

const MOST_ECHOES = 40;
const ECHO = 'OLE DB error: OLE DB or ODBC error: Operation canceled; HY008.';
const SIBLING = 'Server: The current operation was cancelled because another operation in the transaction failed.';

/** The first failure cancels the rest. Its cause comes back among their cancellations, as it does from the server. */
export async function sideBySide<T>(
  outer: AbortSignal,
  items: T[],
  task: (item: T, signal: AbortSignal) => Promise<void>,
): Promise<void> {
  outer.throwIfAborted();
  const inner = new AbortController();
  const stop = (): void => inner.abort(serverError(CODES.siblingFailed, SIBLING));
  const failures: unknown[] = [];
  setMaxListeners(0, inner.signal);
  outer.addEventListener('abort', stop);
  const fail = (error: unknown): void => {
    failures.push(error);
    stop();
  };
  await Promise.all(items.map((item) => task(item, inner.signal).catch(fail)));
  outer.removeEventListener('abort', stop);
  outer.throwIfAborted();
  if (failures.length === 0) return;
  const [cause, ...others] = failures;
  if (!(cause instanceof ServerError) || others.length === 0) throw cause;
  const echoes = others.slice(0, MOST_ECHOES).map(() => errorMessage(CODES.source, ECHO));
  throw new ServerError([...echoes, ...cause.messages, errorMessage(CODES.siblingFailed, SIBLING)]);
}
