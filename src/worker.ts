import { fileURLToPath } from 'node:url';
import type { Client } from '@temporalio/client';
import { type NativeConnection, Worker, type WorkerOptions } from '@temporalio/worker';
import { createActivities } from './activities/index.ts';
import type { Timeouts } from './contracts/timeouts.ts';
import { watchRequests } from './requests/watch.ts';
import type { Services } from './services/services.ts';

export interface WorkerSetup {
  services: Services;
  connection: NativeConnection;
  client: Client;
  taskQueue: string;
  timeouts?: Partial<Timeouts>;
  /** How long running activities may go on after `shutdown`, before they are cancelled. */
  graceMs?: number;
}

export interface RunningWorker {
  /** Ends after `shutdown`, once every activity has. */
  run(): Promise<void>;
  shutdown(): void;
}

export const DEFAULT_TIMEOUTS: Timeouts = {
  heartbeatMs: 30_000,
  retryMs: 1000,
  stragglerMs: 60_000,
  recoveryMs: 60_000,
  auditBudgetMs: 2 * 3_600_000,
};
/** Fewer than the warehouse pool's connections. It also limits how many activities read one server at once. */
const ACTIVITY_SLOTS = 16;
/**
 * The SDK gives workflow code 5 s for a task, and itself needs about half of that for 10,000 signals, whatever their
 * handler does. `WorkerOptions` lacks this option, so its type comes from the options of a running worker.
 */
const PATIENT_ISOLATE: Pick<Worker['options'], 'isolateExecutionTimeout'> = { isolateExecutionTimeout: '5 minutes' };
const FASTEST_POLL_MS = 100;
export const WORKFLOW_BUNDLE = fileURLToPath(new URL('../dist/workflows.bundle.js', import.meta.url));

export function workerOptions(timeouts: Timeouts): Partial<WorkerOptions> {
  return {
    workflowBundle: { codePath: WORKFLOW_BUNDLE },
    maxConcurrentActivityTaskExecutions: ACTIVITY_SLOTS,
    // Cancellation arrives with a heartbeat's answer.
    maxHeartbeatThrottleInterval: timeouts.heartbeatMs / 6,
    stickyQueueScheduleToStartTimeout: Math.min(10_000, timeouts.heartbeatMs),
    ...PATIENT_ISOLATE,
  };
}

export async function createWorker(setup: WorkerSetup): Promise<RunningWorker> {
  const { services, connection, client, taskQueue, graceMs = 20_000 } = setup;
  const timeouts = { ...DEFAULT_TIMEOUTS, ...setup.timeouts };
  const temporal = { client, taskQueue };
  services.queue = { namespace: client.options.namespace, taskQueue };
  const worker = await Worker.create({
    ...workerOptions(timeouts),
    connection,
    namespace: client.options.namespace,
    taskQueue,
    activities: createActivities(services, temporal, timeouts),
    shutdownGraceTime: graceMs,
  });
  const stopping = new AbortController();
  return {
    async run() {
      const watching = watchRequests(services, temporal, Math.max(timeouts.retryMs, FASTEST_POLL_MS), stopping.signal);
      await worker.run().finally(() => stopping.abort());
      await watching;
    },
    shutdown() {
      stopping.abort();
      if (worker.getState() === 'RUNNING') worker.shutdown();
    },
  };
}
