import {
  DefaultLogger,
  type LogLevel,
  NativeConnection,
  type NativeConnectionOptions,
  Runtime,
} from '@temporalio/worker';
import type { Services } from '../activities/services.ts';
import { createWorker } from '../worker.ts';
import type { Temporal } from './temporal.ts';

/** Call before any other use of the SDK's runtime. It logs to standard error, and leaves signals to us. */
export function installRuntime(level: LogLevel): void {
  Runtime.install({ logger: new DefaultLogger(level), shutdownSignals: [] });
}

/** Runs a worker for as long as `work` takes, and lets it wind down afterwards. */
export async function withWorker<T>(
  services: Services,
  temporal: Temporal,
  options: NativeConnectionOptions,
  work: () => Promise<T>,
): Promise<T> {
  const connection = await NativeConnection.connect(options);
  try {
    const worker = await createWorker({ services, connection, ...temporal });
    const running = worker.run();
    const working = work();
    try {
      // A worker ends early only by failing.
      return await Promise.race([working, running.then(() => working)]);
    } finally {
      worker.shutdown();
      await running;
    }
  } finally {
    await connection.close();
  }
}
