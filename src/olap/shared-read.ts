import { cancellationSignal, interruptible } from '../common/cancellation.ts';

interface SharedRead<T> {
  /** The last result, or else that of the read under way. */
  cached(): Promise<T>;
  /** The result of a read that began after this call, so it shows every commit before it. */
  fresh(): Promise<T>;
}

/** One read at a time, however many ask. A caller's cancellation stops that caller alone. */
export function sharedRead<T>(read: () => Promise<T>): SharedRead<T> {
  let last: T | undefined;
  let running: { result: Promise<T>; signal: AbortSignal | undefined } | undefined;

  async function join(): Promise<T> {
    cancellationSignal()?.throwIfAborted();
    const { result, signal } = (running ??= {
      signal: cancellationSignal(),
      result: read()
        .then((value) => (last = value))
        .finally(() => (running = undefined)),
    });
    try {
      return await unlessCancelled(result);
    } catch (error) {
      if (signal?.aborted) return join();
      throw error;
    }
  }

  return {
    cached: async () => last ?? join(),
    async fresh() {
      if (running) await unlessCancelled(running.result.catch(() => undefined));
      return join();
    },
  };
}

function unlessCancelled<T>(work: Promise<T>): Promise<T> {
  const signal = cancellationSignal();
  return new Promise((resolve, reject) => {
    interruptible(
      () => work,
      () => reject(signal?.reason),
    ).then(resolve, reject);
  });
}
