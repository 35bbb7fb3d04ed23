// A warehouse, the simulator and cubekeeper's services, torn down with the test. temporal.ts adds a worker.
import { randomUUID } from 'node:crypto';
import { inject, onTestFinished, vi } from 'vitest';
import { stringify } from 'yaml';
import { installConfig } from '../../src/commands/apply.ts';
import { parseConfig } from '../../src/config/load.ts';
import type { PassInput } from '../../src/contracts/passes.ts';
import type { ProcessRequest } from '../../src/contracts/requests.ts';
import { readAnswer } from '../../src/requests/answer.ts';
import { fileRequest } from '../../src/requests/file.ts';
import { type SandboxOptions, startSandbox } from '../../src/sandbox/sandbox.ts';
import { openServices, type Services } from '../../src/services/services.ts';
import type { Warehouse } from '../../src/warehouse/db.ts';
import { raw } from '../../src/warehouse/sql.ts';
import { recordCommand } from '../olap/record.ts';
import { type DirectResult, runPass } from './direct.ts';
import { WAREHOUSES } from './warehouses.ts';

export const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 90_000, interval: 25 });

export interface RigOptions extends Omit<SandboxOptions, 'warehouse'> {
  database: string;
  /** Statements that make the tables. */
  tables(warehouse: Warehouse): string[];
  groups: object[];
  /** More keys of the database's entry in the config. */
  settings?: object;
  warehouse?: (typeof WAREHOUSES)[number];
  /** Stands between the worker and the warehouse. */
  through?: (warehouse: Warehouse) => Warehouse;
}

export async function startServers(options: RigOptions) {
  const { database } = options;
  const { warehouse, url, drop } = await (options.warehouse ?? WAREHOUSES[0]!).create({ inProcess: true });
  onTestFinished(drop);
  const run = (statement: string) => warehouse.run(raw(statement));
  const query = <Row = Record<string, unknown>>(statement: string) => warehouse.query<Row>(raw(statement));
  for (const statement of options.tables(warehouse)) await run(statement);
  const sandbox = await startSandbox({ ...options, warehouse });
  onTestFinished(() => sandbox.close());
  sandbox.hooks.onCommand = (xml) => xml.startsWith('<Statement') || recordCommand(xml);

  const yamlOf = (groups: object[]) => {
    const server = { url: sandbox.url, ...options.basic };
    const entry = { server, ...options.settings, measureGroups: groups };
    return stringify({ warehouse: url, databases: { [database]: entry } });
  };
  const configOf = (groups: object[]) => parseConfig(yamlOf(groups), {});
  const services: Services = await openServices(configOf(options.groups), options.through?.(warehouse) ?? warehouse);
  const taskQueue = `test-${randomUUID()}`;
  const queue = (services.queue = { namespace: 'default', taskQueue });
  const apply = async (groups: object[]) =>
    installConfig({ ...(await openServices(configOf(groups), warehouse)), queue });
  await apply(options.groups);
  const partitions = (group: string) =>
    sandbox
      .state()
      .partitions.filter((each) => each.measureGroup === group)
      .sort((a, b) => (a.name < b.name ? -1 : 1));

  return { warehouse, run, query, sandbox, services, yaml: yamlOf(options.groups), apply, partitions, taskQueue };
}

/** Its passes call the steps directly, except in a project that sends every pass through Temporal. */
export async function startRig(options: RigOptions): Promise<Rig> {
  if (inject('throughTemporal')) return (await import('./temporal.ts')).startTemporalRig(options);
  return startDirectRig(options);
}

async function startDirectRig(options: RigOptions) {
  const servers = await startServers(options);
  const { services } = servers;
  /** Runs a pass, and gives its result whether or not it failed. */
  const attempt = (input?: PassInput) => runPass(services, input);
  const refresh = (input?: PassInput) => attempt(input).then(succeeded);
  const request = async (wanted: ProcessRequest) => {
    const { id, database } = await fileRequest(services, wanted);
    await runPass(services, { database }, { forRequests: true });
    return (await readAnswer(services, id)) ?? Promise.reject(new Error('The pass left the request unanswered.'));
  };
  return { ...servers, attempt, refresh, request };
}

export type Rig = Awaited<ReturnType<typeof startDirectRig>>;

export function succeeded({ failure, ...result }: DirectResult) {
  if (failure) throw new Error(`The pass failed: ${failure.message}`);
  return result;
}
