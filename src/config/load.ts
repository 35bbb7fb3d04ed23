import { readFileSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { badInput } from '../common/failure.ts';
import { fold } from '../common/text.ts';
import { defaultAuth } from './cloud.ts';
import { checkGroups, checkServer, type PlacedGroup } from './rules.ts';
import { type DatabaseEntry, databaseSchema, fileSchema, type GroupEntry, groupSchema, readField } from './schema.ts';
import type { Config, DatabaseConfig, GroupConfig, Partitions } from './settings.ts';
import { type Environment, Source } from './source.ts';
import { asList, listEntries } from './values.ts';

const MOST_MEGABYTES = 5;
const DEFAULT_AUDIT = '30 3 * * *';

export function loadConfig(file: string): Config {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw badInput(`There is no config file ${file}. Create it, or name another with --config.`);
  checkSize(stats.size, file);
  let text: string;
  try {
    text = new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
  } catch (error) {
    throw badInput(`${file} cannot be read as UTF-8 text: ${(error as Error).message}.`);
  }
  return parseConfig(text, process.env, file);
}

/** Throws one `BadInput` that lists every problem. */
export function parseConfig(text: string, env: Environment, fileName = 'cubekeeper.yaml'): Config {
  checkSize(Buffer.byteLength(text), fileName);
  const source = new Source(text.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n'), env, fileName);
  const file = source.check(fileSchema, source.data, []);
  const databases: DatabaseConfig[] = [];
  const groups: PlacedGroup[] = [];
  const names = new Set<string>();

  for (const [name, raw] of listEntries(readField(source.data, 'databases'))) {
    const path = ['databases', name];
    if (names.has(fold(name))) source.report(path, 'is repeated in another letter case. Keep one.');
    names.add(fold(name));
    const entry = source.check(databaseSchema, raw, path);
    const placed = asList(readField(raw, 'measureGroups')).flatMap((item, i) => {
      const at = [...path, 'measureGroups', i];
      const group = source.check(groupSchema(item), item, at);
      return group ? [{ group: toGroup(group, name, entry?.timeZone ?? 'UTC'), path: at }] : [];
    });
    groups.push(...placed);
    if (!entry) continue;
    const database = { ...toDatabase(entry, name, fileName), measureGroups: placed.map(({ group }) => group) };
    checkServer(source, database.server, [...path, 'server']);
    databases.push(database);
  }
  checkGroups(source, groups);
  source.throwProblems();
  return { warehouse: file!.warehouse, alerts: file!.alerts, databases };
}

function checkSize(bytes: number, fileName: string): void {
  if (bytes > MOST_MEGABYTES * 2 ** 20) {
    throw badInput(`${fileName} is larger than ${MOST_MEGABYTES} MB, the limit for a config. Is it the right file?`);
  }
}

function toDatabase(entry: DatabaseEntry, name: string, fileName: string): Omit<DatabaseConfig, 'measureGroups'> {
  const { server, timeZone, schedule, audit = schedule && DEFAULT_AUDIT } = entry;
  const auth = server.auth ?? defaultAuth(server);
  if (server.ca) server.ca = resolve(dirname(fileName), server.ca);
  return { name, server: { ...server, auth }, timeZone, schedule: schedule ?? undefined, audit: audit ?? undefined };
}

function toGroup(entry: GroupEntry, database: string, timeZone: string): GroupConfig {
  const { cube, name, active, partitions, ...settings } = entry;
  return { database, cube, name, active, settings: { timeZone, partitions: toPartitions(partitions), ...settings } };
}

function toPartitions(partitions: GroupEntry['partitions']): Partitions {
  if (partitions === undefined) return { kind: 'single' };
  if (partitions === 'listed') return { kind: 'listed' };
  if ('hash' in partitions) return { kind: 'hash', ...partitions };
  const { timeZone, ...rolling } = partitions;
  return { kind: 'rolling', ...rolling, ...(timeZone && { columnZone: timeZone }) };
}
