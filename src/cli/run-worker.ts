import {
  DefaultLogger,
  type LogLevel,
  NativeConnection,
  type NativeConnectionOptions,
  Runtime,
} from '@temporalio/worker';
import { classify } from '../common/classify.ts';
import { createWorker, type WorkerSetup } from '../worker.ts';
import { isWorthShowing, logLine } from './log.ts';

const METRICS_PATIENCE_MS = 1500;

/**
 * Call before any other use of the SDK's runtime. It logs to standard error, and leaves SIGINT and SIGTERM to us.
 * With `metricsAddress`, the SDK serves its Prometheus metrics there.
 */
export function installRuntime(level: 'INFO' | 'WARN' | 'ERROR', metricsAddress?: string): void {
  const native: LogLevel = level === 'INFO' ? 'WARN' : level;
  const logging = { filter: { core: native, other: native }, forward: {} };
  const metrics = metricsAddress ? { prometheus: { bindAddress: metricsAddress } } : undefined;
  const logger = new DefaultLogger(level, (entry) => {
    if (isWorthShowing(entry)) console.error(logLine(entry));
  });
  Runtime.install({ logger, telemetryOptions: { logging, metrics }, shutdownSignals: [] });
}

/** The SDK's metrics as text. If they cannot be read, a comment says why, so that a scrape still gets ours. */
export async function readSdkMetrics(address: string): Promise<string> {
  try {
    const response = await fetch(`http://${address}/metrics`, { signal: AbortSignal.timeout(METRICS_PATIENCE_MS) });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return await response.text();
  } catch (error) {
    return `# The Temporal SDK's metrics could not be read: ${classify(error).message.replace(/\s+/g, ' ')}\n`;
  }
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
