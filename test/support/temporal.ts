// Puts a worker on the real Temporal server beside a rig's warehouse and simulator. Importing it loads Temporal's core.
import { randomUUID } from 'node:crypto';
import { Client, Connection, WorkflowFailedError } from '@temporalio/client';
import type { ApplicationFailure } from '@temporalio/common';
import { DefaultLogger, NativeConnection, Runtime } from '@temporalio/worker';
import { inject, onTestFinished } from 'vitest';
import { keeperId } from '../../src/contracts/keeper.ts';
import type { PassInput, PassResult, Problem } from '../../src/contracts/passes.ts';
import type { ProcessRequest } from '../../src/contracts/requests.ts';
import type { Timeouts } from '../../src/contracts/timeouts.ts';
import { readAnswer } from '../../src/requests/answer.ts';
import { fileRequest } from '../../src/requests/file.ts';
import { createWorker } from '../../src/worker.ts';
import type { DirectResult } from './direct.ts';
import { eventually, type RigOptions, startServers, succeeded } from './rig.ts';

/** What workers have logged, in place of the terminal. */
export const logged: string[] = [];
Runtime.install({
  logger: new DefaultLogger('INFO', (entry) => logged.push(JSON.stringify(entry, (_, value) => describe(value)))),
  telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
  shutdownSignals: [],
});
const describe = (value: unknown) =>
  typeof value === 'bigint' ? String(value) : value instanceof Error ? value.stack : value;

export const TEST_TIMEOUTS: Partial<Timeouts> = { retryMs: 25, recoveryMs: 3_600_000 };

export interface TemporalOptions extends RigOptions {
  timeouts?: Partial<Timeouts>;
  /** The address of another Temporal server than the usual one. */
  temporal?: string;
}

export async function startTemporalRig(options: TemporalOptions) {
  const servers = await startServers(options);
  const { services, taskQueue } = servers;
  const address = options.temporal ?? inject('temporal');
  const connection = await NativeConnection.connect({ address });
  const client = new Client({ connection: await Connection.connect({ address }) });
  onTestFinished(() => connection.close());
  onTestFinished(() => client.connection.close());
  const startWorker = async () => {
    const worker = await createWorker({
      services,
      connection,
      client,
      taskQueue,
      graceMs: 0,
      timeouts: { ...TEST_TIMEOUTS, ...options.timeouts },
    });
    const running = worker.run();
    const stop = () => (worker.shutdown(), running);
    onTestFinished(stop);
    return { stop };
  };
  const worker = await startWorker();
  const keeper = client.workflow.getHandle(keeperId(taskQueue, options.database));
  await eventually(() => keeper.describe());

  const start = (input?: PassInput | string | object) =>
    client.workflow.start('masterRefresh', {
      taskQueue,
      workflowId: `pass-${randomUUID()}`,
      args: input ? [input] : [],
    });
  /** Runs a pass, and gives its result whether or not it failed. */
  const attempt = async (input?: PassInput | string | object) => outcomeOf((await start(input)).result());
  const refresh = (input?: PassInput) => attempt(input).then(succeeded);
  const answerTo = (id: string) =>
    eventually(async () => (await readAnswer(services, id)) ?? Promise.reject(new Error('no answer')));
  const request = async (wanted: ProcessRequest) => answerTo((await fileRequest(services, wanted)).id);

  return { ...servers, client, worker, startWorker, keeper, start, attempt, refresh, request, answerTo };
}

export async function outcomeOf(result: Promise<unknown>): Promise<DirectResult> {
  try {
    return ((await result) as PassResult).databases[0]!;
  } catch (error) {
    if (!(error instanceof WorkflowFailedError)) throw error;
    const { type, message, details } = error.cause as ApplicationFailure;
    const failure = { kind: type, message } as Problem;
    return { ...((details?.[0] ?? { databases: [] }) as PassResult).databases[0]!, failure };
  }
}
