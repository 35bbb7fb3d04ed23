import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { badInput, Failure, type FailureKind } from '../common/failure.ts';
import { suggest } from '../common/text.ts';
import { writeXml } from '../common/xml.ts';
import type { Warehouse } from '../warehouse/db.ts';
import type { Hooks } from './hooks.ts';
import { multidimensional } from './multidimensional/engine.ts';
import { ENGINE, XSI } from './namespaces.ts';
import type { Server } from './server.ts';
import { type Switches, SWITCHES } from './switches.ts';
import { isJson, tabular } from './tabular/engine.ts';
import type { DimensionState, Engine, PartitionState } from './xmla/engine.ts';
import { ServerError } from './xmla/errors.ts';
import { createPump } from './xmla/http.ts';
import { Service } from './xmla/service.ts';
import { readXml, required } from './xmla/soap.ts';

export interface SandboxOptions {
  /** The text of a .bim, of an .asdatabase, or of an .xmla script that creates a database. */
  model: string;
  warehouse: Warehouse;
  /** By default, any free port. */
  port?: number;
  host?: string;
  /** Developer (the default), Enterprise or Standard. */
  edition?: string;
  switches?: Partial<Switches>;
  basic?: { user: string; password: string };
}

interface SandboxState {
  commits: number;
  /** The fact rows that committed transactions have read. */
  rowsLoaded: number;
  partitions: PartitionState[];
  dimensions: DimensionState[];
}

/** The databases as they were committed at one moment. Only the simulator that made it can restore it. */
export type Backup = ReadonlyMap<string, unknown>;

export interface Sandbox {
  url: string;
  readonly switches: Switches;
  readonly hooks: Hooks;
  state(): SandboxState;
  /** Puts the model back as it was given, with nothing processed. */
  redeploy(): Promise<void>;
  /** A ProcessFull of the model's database. */
  processAll(): Promise<void>;
  backup(): Backup;
  /** Puts the backup's databases back, with their data and stamps, once no one else is writing to them. */
  restore(backup: Backup): Promise<void>;
  /** Runs one command as an outside administrator. Gives the result's XML, or throws the server's errors. */
  execute(xml: string): Promise<string>;
  /** Rolls back whatever is running. Rejects if a hook other than `beforeCommit` has thrown. */
  close(): Promise<void>;
}

const EDITIONS = ['Developer', 'Enterprise', 'Standard'];

/** Starts a simulator of Analysis Services, with the model deployed and unprocessed. */
export async function startSandbox(options: SandboxOptions): Promise<Sandbox> {
  const { model, warehouse } = options;
  const switches = resolveSwitches(options.switches ?? {});
  const server = { warehouse, switches, hooks: {}, edition: resolveEdition(options.edition) };
  return isJson(model)
    ? serve(tabular(model, server), server, options)
    : serve(multidimensional(model, server), server, options);
}

async function serve<Database extends { name: string }>(
  engine: Engine<Database>,
  { switches, hooks }: Server,
  { basic, port = 0, host = '127.0.0.1' }: SandboxOptions,
): Promise<Sandbox> {
  const service = new Service(engine, switches, hooks);
  const { store } = service;
  const administer = <T>(task: Parameters<typeof service.administer<T>>[0], kind: FailureKind = 'Failed'): Promise<T> =>
    service.administer(task).catch((error: unknown) => {
      throw error instanceof ServerError ? new Failure(kind, error.message) : error;
    });
  await administer((work) => engine.deploy(work), 'BadInput');
  store.commits = 0;

  const state = (): SandboxState => ({
    commits: store.commits,
    rowsLoaded: store.rowsLoaded,
    ...engine.report([...store.databases.values()]),
  });
  const thrown: unknown[] = [];
  const server = createPump({ service, hooks, basic, state, broke: (error) => (thrown[0] ??= error) });
  await once(server.listen(port, host), 'listening').catch((error: Error) => {
    throw badInput(`The simulator cannot listen on ${host} port ${port}: ${error.message}. Choose another.`);
  });
  const address = `${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;

  return {
    url: `http://${address}/OLAP/msmdpump.dll`,
    switches,
    hooks,
    state,
    redeploy: () => administer((work) => engine.deploy(work)),
    processAll: () => administer((work) => engine.processAll(work)),
    backup: () => new Map(store.databases),
    restore: (backup) =>
      administer((work) =>
        work.transact(async (transaction) => {
          for (const [key, database] of backup) {
            await transaction.lock(key, work.signal);
            transaction.drafts.set(key, database as Database);
          }
        }),
      ),
    execute: (xml) =>
      administer(async (work) => {
        const text = `<Command xmlns="${ENGINE}" xmlns:xsi="${XSI}">${xml.replace(/^\s*<\?xml.*?\?>/, '')}</Command>`;
        const wrapper = readXml(text);
        return writeXml(await engine.execute(wrapper.children[0] ?? required(wrapper, 'command'), work));
      }),
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await Promise.all([closed, service.close()]);
      if (thrown.length > 0) throw thrown.pop();
    },
  };
}

function resolveSwitches(given: Partial<Switches>): Switches {
  const unknown = Object.keys(given).find((name) => !(SWITCHES as string[]).includes(name));
  if (unknown) throw badInput(`The simulator has no switch "${unknown}". ${suggest(unknown, SWITCHES)}`);
  return Object.fromEntries(SWITCHES.map((name) => [name, given[name] ?? false])) as Switches;
}

function resolveEdition(wanted = 'Developer'): string {
  const edition = EDITIONS.find((name) => wanted.toLowerCase().startsWith(name.toLowerCase()));
  if (!edition) throw badInput(`The simulator has no edition "${wanted}". ${suggest(wanted, EDITIONS)}`);
  return edition;
}
