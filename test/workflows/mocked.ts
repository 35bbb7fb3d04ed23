// The real workflows on the shared Temporal server, with every activity mocked and time-outs of milliseconds.
import { randomUUID } from 'node:crypto';
import { Client, Connection, type WorkflowHandle } from '@temporalio/client';
import { ApplicationFailure } from '@temporalio/common';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { inject, onTestFinished, vi } from 'vitest';
import type { Activities } from '../../src/activities/index.ts';
import type { FailureKind } from '../../src/common/failure.ts';
import { keeperId, type KeeperStatus } from '../../src/contracts/keeper.ts';
import { NO_TALLY, type Outcome, type PassResult } from '../../src/contracts/passes.ts';
import type { CommitReport, PlanSummary } from '../../src/contracts/steps.ts';
import type { Timeouts } from '../../src/contracts/timeouts.ts';
import { askForTurn, hasClosed } from '../../src/services/turns.ts';
import { DEFAULT_TIMEOUTS, workerOptions } from '../../src/worker.ts';

/** What workflows have logged. */
export const logged: string[] = [];
Runtime.install({
  logger: new DefaultLogger('INFO', ({ message }) => logged.push(message)),
  telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
  shutdownSignals: [],
});

export const soon = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 30_000, interval: 10 });

/** Fails an activity without retries. */
export const failure = (type: FailureKind, message: string) => ApplicationFailure.nonRetryable(message, type);

/** The failure behind a workflow's or an Update's rejection. */
export const causeOf = (rejected: Promise<unknown>) =>
  rejected.then(
    () => Promise.reject(new Error('It succeeded.')),
    (error: Error) => error.cause as ApplicationFailure,
  );

/** Holds up a mocked activity until it is opened, or the test ends. */
export function gate() {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  onTestFinished(open);
  return { open, opened };
}

export const PLAN: PlanSummary = { changes: 1, verify: true, auditing: false, tally: NO_TALLY, warnings: [] };

export function report(keys: string[], outcome: Outcome = 'settled'): CommitReport {
  const outcomes = Object.fromEntries(keys.map((key) => [key, outcome]));
  return { outcomes, left: 0, commits: 1, dimensions: [], failures: [], warnings: [] };
}

/** By default, each of `groups` moves ten rows and appends them. A group's key is also its label. */
export async function startMocked(groups: string[] = [], timeouts: Partial<Timeouts> = {}) {
  const address = inject('temporal');
  const taskQueue = `mocked-${randomUUID()}`;
  const connection = await NativeConnection.connect({ address });
  const client = new Client({ connection: await Connection.connect({ address }) });
  const pace = { ...DEFAULT_TIMEOUTS, retryMs: 1, ...timeouts };
  let epoch = 0;
  const mock = <Name extends keyof Activities>(_: Name, work: Activities[Name]) => vi.fn(work);
  const activities = {
    lookUpDatabases: mock('lookUpDatabases', async () => ({ databases: ['Shop'], pace })),
    askForTurn: mock('askForTurn', (database, id) => askForTurn({ client, taskQueue }, database, id)),
    hasClosed: mock('hasClosed', (id) => hasClosed({ client, taskQueue }, id)),
    beginPass: mock('beginPass', async ({ database, workflowId, only }) => ({
      pass: { database, workflowId, epoch: ++epoch, asOf: 0 },
      groups: (only ?? groups).map((key) => ({ key, label: key, staged: true })),
      owing: false,
      together: false,
      warnings: [],
      refusals: [],
    })),
    moveToHistory: mock('moveToHistory', async () => ({ rows: 10, full: false })),
    planChanges: mock('planChanges', async () => PLAN),
    commitChanges: mock('commitChanges', async (_, { ready }) => report(ready)),
    verifyGroup: mock('verifyGroup', async () => ({ tally: { ...NO_TALLY, rowsLoaded: 10, appended: 1 } })),
    finishPass: mock('finishPass', async () => undefined),
    syncPause: mock('syncPause', async (_, paused) => paused ?? false),
    fileRequests: mock('fileRequests', async () => undefined),
    sendAlert: mock('sendAlert', async () => undefined),
    submitRequest: mock('submitRequest', async ({ id }) => ({ id: id!, database: 'Shop' })),
    readAnswer: mock('readAnswer', async () => ({ returnCode: 0, message: 'Done.' })),
  } satisfies Activities;
  const worker = await Worker.create({ ...workerOptions(pace), connection, taskQueue, activities });
  const running = worker.run();
  onTestFinished(async () => {
    worker.shutdown();
    await running;
    await Promise.all([connection.close(), client.connection.close()]);
  });

  const start = (type: string, ...args: unknown[]): Promise<WorkflowHandle> =>
    client.workflow.start(type, { taskQueue, workflowId: randomUUID(), args });
  const keeper = client.workflow.getHandle(keeperId(taskQueue, 'Shop'));
  return {
    ...activities,
    start,
    refresh: async (input?: unknown) =>
      ((await (await start('masterRefresh', input)).result()) as PassResult).databases[0]!,
    keeper,
    status: () => keeper.query<KeeperStatus>('status'),
    /** `state` is as if from the run before. */
    startKeeper: (state: object = {}) =>
      client.workflow.start('databaseKeeper', {
        taskQueue,
        workflowId: keeper.workflowId,
        workflowTaskTimeout: '30s',
        args: [{ database: 'Shop', ...state }],
      }),
  };
}
