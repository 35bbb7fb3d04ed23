// What every step is given: the config, and the connections that it names.
import { badInput } from '../common/failure.ts';
import { findNamed, suggest } from '../common/text.ts';
import type { Config, DatabaseConfig } from '../config/settings.ts';
import { connectOlap } from '../olap/connect.ts';
import type { Olap } from '../olap/olap.ts';
import type { Warehouse } from '../warehouse/db.ts';
import { openWarehouse } from '../warehouse/open.ts';
import type { Source } from '../warehouse/source.ts';

export interface Limits {
  /** The most rows that one seal moves. */
  sealRows: number;
  /** About how many rows an audit compares before it lets other passes in. */
  auditRows: number;
  /** How long the committed definitions may take to read while our transaction is open. */
  lookMs: number;
}

/** The connections that a config names. Secrets stay in here: workflows carry only names. */
export interface Services {
  config: Config;
  warehouse: Warehouse;
  limits: Limits;
  /** Unset for a command that does not reach Temporal. */
  queue?: { namespace: string; taskQueue: string };
  /** By group key: its source as one pass opened it, which saves each step reading the catalog again. */
  sources: Map<string, { version: string; source: Source }>;
  olap(database: string): Olap;
  /** Writes a line to the worker's log. */
  report(line: string): void;
  close(): Promise<void>;
}

export function databaseIn(config: Config, name: string): DatabaseConfig {
  const database = findNamed(config.databases, name);
  if (database) return database;
  const known = config.databases.map((each) => each.name);
  throw badInput(`The config has no database "${name}". ${suggest(name, known)}`);
}

/** A `shared` warehouse stays open after `close`. */
export async function openServices(config: Config, shared?: Warehouse): Promise<Services> {
  const servers = new Map(config.databases.map((database) => [database, connectOlap(database.server, database.name)]));
  const warehouse = shared ?? (await openWarehouse(config.warehouse));
  return {
    config,
    warehouse,
    limits: { sealRows: 1_000_000, auditRows: 200_000_000, lookMs: 300_000 },
    sources: new Map(),
    report: () => undefined,
    olap: (database) => servers.get(databaseIn(config, database))!,
    close: async () => (shared ? undefined : warehouse.close()),
  };
}
