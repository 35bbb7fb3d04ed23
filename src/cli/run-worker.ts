import {
  DefaultLogger,
  type LogLevel,
  NativeConnection,
  type NativeConnectionOptions,
  Runtime,
} from '@temporalio/worker';
import { createWorker, type WorkerSetup } from '../worker.ts';
import { logLine } from './log.ts';

/** Call before any other use of the SDK's runtime. It logs to standard error, and leaves signals to us. */
export function installRuntime(level: LogLevel): void {
  const logging = { filter: { core: level, other: level }, forward: {} };
  const logger = new DefaultLogger(level, (entry) => console.error(logLine(entry)));
  Runtime.install({ logger, telemetryOptions: { logging }, shutdownSignals: [] });
}

/** Runs a worker for as long as `work` takes, and lets it wind down afterwards. */
export async function withWorker<T>(
  setup: Omit<WorkerSetup, 'connection'>,
  options: NativeConnectionOptions,
  work: () => Promise<T>,
): Promise<T> {
  const connection = await NativeConnection.connect(options);
  try {
    const worker = await createWorker({ ...setup, connection });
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
