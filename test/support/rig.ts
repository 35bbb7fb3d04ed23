// A warehouse, the simulator and a worker on the real Temporal server, torn down with the test.
import { randomUUID } from 'node:crypto';
import { Client, Connection, WorkflowFailedError } from '@temporalio/client';
import type { ApplicationFailure } from '@temporalio/common';
import { DefaultLogger, NativeConnection, Runtime } from '@temporalio/worker';
import { inject, onTestFinished, vi } from 'vitest';
import { stringify } from 'yaml';
import { installConfig } from '../../src/commands/apply.ts';
import { parseConfig } from '../../src/config/load.ts';
import { keeperId } from '../../src/contracts/keeper.ts';
import type { PassInput, PassResult, Problem } from '../../src/contracts/passes.ts';
import type { ProcessRequest } from '../../src/contracts/requests.ts';
import type { Timeouts } from '../../src/contracts/timeouts.ts';
import { readAnswer } from '../../src/requests/answer.ts';
import { fileRequest } from '../../src/requests/file.ts';
import { type SandboxOptions, startSandbox } from '../../src/sandbox/sandbox.ts';
import { openServices, type Services } from '../../src/services/services.ts';
import type { Warehouse } from '../../src/warehouse/db.ts';
import { raw } from '../../src/warehouse/sql.ts';
import { createWorker } from '../../src/worker.ts';
import { recordCommand } from '../olap/record.ts';
import { WAREHOUSES } from './warehouses.ts';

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
export const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 90_000, interval: 25 });

export interface RigOptions extends Omit<SandboxOptions, 'warehouse'> {
  database: string;
  /** Statements that make the tables. */
  tables(warehouse: Warehouse): string[];
  groups: object[];
  /** More keys of the database's entry in the config. */
  settings?: object;
  warehouse?: (typeof WAREHOUSES)[number];
  timeouts?: Partial<Timeouts>;
  /** The address of another Temporal server than the usual one. */
  temporal?: string;
  /** Stands between the worker and the warehouse. */
  through?: (warehouse: Warehouse) => Warehouse;
}

export async function startRig(options: RigOptions) {
  const { database } = options;
  const undo: (() => unknown)[] = [];
  onTestFinished(async () => {
    for (const step of undo.reverse()) await step();
  });
  const { warehouse, url, drop } = await (options.warehouse ?? WAREHOUSES[0]!).create();
  undo.push(drop);
  const run = (statement: string) => warehouse.run(raw(statement));
  const query = <Row = Record<string, unknown>>(statement: string) => warehouse.query<Row>(raw(statement));
  for (const statement of options.tables(warehouse)) await run(statement);
  const sandbox = await startSandbox({ ...options, warehouse });
  undo.push(() => sandbox.close());
  sandbox.hooks.onCommand = (xml) => xml.startsWith('<Statement') || recordCommand(xml);

  const yamlOf = (groups: object[]) => {
    const server = { url: sandbox.url, ...options.basic };
    const entry = { server, ...options.settings, measureGroups: groups };
    return stringify({ warehouse: url, databases: { [database]: entry } });
  };
  const configOf = (groups: object[]) => parseConfig(yamlOf(groups), {});
  const services: Services = await openServices(configOf(options.groups), options.through?.(warehouse) ?? warehouse);
  const taskQueue = `test-${randomUUID()}`;
  const apply = async (groups: object[]) =>
    installConfig({ ...(await openServices(configOf(groups), warehouse)), queue: { namespace: 'default', taskQueue } });
  await apply(options.groups);

  const address = options.temporal ?? inject('temporal');
  const connection = await NativeConnection.connect({ address });
  const client = new Client({ connection: await Connection.connect({ address }) });
  undo.push(() => Promise.all([connection.close(), client.connection.close()]));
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
    undo.push(stop);
    return { stop };
  };
  const worker = await startWorker();
  const keeper = client.workflow.getHandle(keeperId(taskQueue, database));
  await eventually(() => keeper.describe());

  const start = (input?: PassInput | string | object) =>
    client.workflow.start('masterRefresh', {
      taskQueue,
      workflowId: `pass-${randomUUID()}`,
      args: input ? [input] : [],
    });
  /** Runs a pass, and gives its result whether or not it failed. */
  const attempt = async (input?: PassInput | string | object) => outcomeOf((await start(input)).result());
  const refresh = async (input?: PassInput) => {
    const { failure, ...result } = await attempt(input);
    if (failure) throw new Error(`The pass failed: ${failure.message}`);
    return result;
  };
  const answerTo = (id: string) =>
    eventually(async () => (await readAnswer(services, id)) ?? Promise.reject(new Error('no answer')));
  const request = async (wanted: ProcessRequest) => answerTo((await fileRequest(services, wanted)).id);
  const partitions = (group: string) =>
    sandbox
      .state()
      .partitions.filter((each) => each.measureGroup === group)
      .sort((a, b) => (a.name < b.name ? -1 : 1));

  return {
    warehouse,
    run,
    query,
    sandbox,
    services,
    yaml: yamlOf(options.groups),
    apply,
    partitions,
    client,
    taskQueue,
    worker,
    startWorker,
    keeper,
    start,
    attempt,
    refresh,
    request,
    answerTo,
  };
}

export async function outcomeOf(
  result: Promise<unknown>,
): Promise<PassResult['databases'][number] & { failure?: Problem }> {
  try {
    return ((await result) as PassResult).databases[0]!;
  } catch (error) {
    if (!(error instanceof WorkflowFailedError)) throw error;
    const { type, message, details } = error.cause as ApplicationFailure;
    const failure = { kind: type, message } as Problem;
    return { ...((details?.[0] ?? { databases: [] }) as PassResult).databases[0]!, failure };
  }
}
