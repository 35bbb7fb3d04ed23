// The control rows of a database belong to one server and one task queue. A second config must not take them unasked.
import { badInput } from '../common/failure.ts';
import { list, sameName } from '../common/text.ts';
import type { ServerConfig } from '../config/settings.ts';
import { type Installation, queuesInLog, readInstallation, readInstallations } from '../ledger/installation.ts';
import type { Db } from '../warehouse/db.ts';
import { databaseIn, type Services } from './services.ts';

type Queue = NonNullable<Services['queue']>;

export const queueKey = (queue: Queue | undefined): string | undefined =>
  queue && `${queue.namespace}/${queue.taskQueue}`;

/** The same for every spelling of one address, with or without TLS. */
export function serverKey({ url }: ServerConfig): string {
  return url
    .toLowerCase()
    .replace(/^https?:\/\/|\/+$/g, '')
    .replace(/^([^/]+):(80|443)(?=\/|$)/, '$1');
}

/** Who has the database, in words, if that is not this config on this queue. */
async function findOtherOwner(
  db: Db,
  installation: Installation | undefined,
  { database, server, queue }: { database: string; server: string; queue?: Queue },
): Promise<string | undefined> {
  if (installation && installation.server !== server) return `the server ${installation.server}`;
  if (installation?.queue && queue && installation.queue !== queueKey(queue))
    return `the task queue ${installation.queue}`;
  if (installation || !queue) return undefined;
  // Format 1 kept no owner, but its passes' IDs tell their queue.
  const queues = await queuesInLog(db, database);
  return queues.size === 0 || queues.has(queue.taskQueue) ? undefined : `the task queue ${list([...queues])}`;
}

export async function ensureOwner(
  { warehouse, config, queue }: Services,
  database: string,
  db: Db = warehouse,
): Promise<void> {
  const server = serverKey(databaseIn(config, database).server);
  const owner = await findOtherOwner(db, await readInstallation(db, database), { database, server, queue });
  if (!owner) return;
  throw badInput(
    `In this warehouse, database "${database}" belongs to ${owner}. Give a test config a warehouse of its own. ` +
      'To move the database here on purpose, stop its old workers and run "cubekeeper apply --move".',
  );
}

/** Whether it was applied, or in format 1 refreshed, on this queue. */
export async function isOnQueue(db: Db, database: string, queue: Queue): Promise<boolean> {
  const installation = await readInstallation(db, database);
  return installation ? installation.queue === queueKey(queue) : (await queuesInLog(db, database)).has(queue.taskQueue);
}

/** The config's name for a database that is given by the server's name or ID. Any other name stays as it is. */
export async function resolveDatabaseName({ warehouse, config }: Services, typed: string): Promise<string> {
  if (config.databases.some(({ name }) => sameName(name, typed))) return typed;
  const all = [...(await readInstallations(warehouse)).values()];
  const named = all.find(({ database }) => sameName(database, typed));
  return (named ?? all.find(({ aliases }) => aliases.some((alias) => sameName(alias, typed))))?.database ?? typed;
}
