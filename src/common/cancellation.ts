import { AsyncLocalStorage } from 'node:async_hooks';

const current = new AsyncLocalStorage<AbortSignal | undefined>();

/** Every SQL statement and HTTP request made inside `work` stops when `signal` does. Clean-up passes no signal. */
export function withCancellation<T>(signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> {
  return current.run(signal, work);
}

export function cancellationSignal(): AbortSignal | undefined {
  return current.getStore();
}

/** Runs a driver call, and tells the driver to `stop` it if the surrounding work is cancelled. */
export async function interruptible<T>(call: () => Promise<T>, stop: () => unknown): Promise<T> {
  const signal = current.getStore();
  signal?.throwIfAborted();
  signal?.addEventListener('abort', stop);
  try {
    return await call();
  } finally {
    signal?.removeEventListener('abort', stop);
  }
}

/** Gives `undefined` if the time runs out first. */
export async function within<T>(
  ms: number,
  outer: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T | undefined> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), ms);
  const signal = outer ? AbortSignal.any([outer, deadline.signal]) : deadline.signal;
  try {
    return await withCancellation(signal, () => work(signal));
  } catch (error) {
    outer?.throwIfAborted();
    if (deadline.signal.aborted) return undefined;
    throw error;
  } finally {
    clearTimeout(timer);
  }
}
