// The installation table: for each database, the server and task queue that its control rows belong to, and its pause.
import { fold } from '../common/text.ts';
import type { Db } from '../warehouse/db.ts';
import { raw, sql } from '../warehouse/sql.ts';

export interface Installation {
  /** As the config spells it. */
  database: string;
  /** The server's own name and ID for it. */
  aliases: string[];
  server: string;
  /** `namespace/task queue`. */
  queue?: string;
  paused: boolean;
}

interface Row {
  database_name: string;
  name_on_server: string;
  id_on_server: string;
  server: string;
  task_queue: string | null;
  is_paused: boolean;
}

/** A database that was last applied in format 1 has none. */
export async function readInstallations(db: Db): Promise<Map<string, Installation>> {
  const rows = await db.query<Row>(sql`SELECT * FROM cubekeeper.installation`);
  return new Map(
    rows.map((row) => [
      fold(row.database_name),
      {
        database: row.database_name,
        aliases: [row.name_on_server, row.id_on_server],
        server: row.server,
        queue: row.task_queue ?? undefined,
        paused: row.is_paused,
      },
    ]),
  );
}

export async function readInstallation(db: Db, database: string): Promise<Installation | undefined> {
  return (await readInstallations(db)).get(fold(database));
}

/** Leaves the pause as it is. */
export async function saveInstallation(tx: Db, installation: Omit<Installation, 'paused'>): Promise<void> {
  const { database, aliases, server, queue } = installation;
  const [name, id] = aliases;
  const changed = await tx.run(sql`
    UPDATE cubekeeper.installation
    SET database_name = ${database}, name_on_server = ${name}, id_on_server = ${id}, server = ${server}, task_queue = ${queue}
    WHERE database_key = ${fold(database)}`);
  if (changed > 0) return;
  await tx.run(sql`
    INSERT INTO cubekeeper.installation (database_key, database_name, name_on_server, id_on_server, server, task_queue)
    VALUES (${fold(database)}, ${database}, ${name}, ${id}, ${server}, ${queue})`);
}

export async function deleteInstallation(tx: Db, database: string): Promise<void> {
  await tx.run(sql`DELETE FROM cubekeeper.installation WHERE database_key = ${fold(database)}`);
}

export async function savePause(tx: Db, database: string, paused: boolean): Promise<void> {
  await tx.run(sql`UPDATE cubekeeper.installation SET is_paused = ${paused} WHERE database_key = ${fold(database)}`);
}

/** The task queues of a database's recent passes, which their workflow IDs start with. */
export async function queuesInLog(db: Db, database: string): Promise<Set<string>> {
  const rows = await db.query<{ workflow_id: string }>(sql`
    SELECT workflow_id FROM cubekeeper.pass_log WHERE database_key = ${fold(database)}
    ORDER BY started_at DESC ${raw(db.dialect.limit(100))}`);
  return new Set(rows.flatMap(({ workflow_id: id }) => queueIn(id, database) ?? []));
}

/** A queue's or a database's name may itself hold a word such as "-audit-", so what follows the word must fit too. */
function queueIn(workflowId: string, database: string): string | undefined {
  for (const { index, 0: word } of workflowId.matchAll(/-(?:refresh|audit|keeper|manual)(?=-)/g)) {
    const rest = workflowId.slice(index + word.length + 1);
    const fits = word === '-manual' ? /^[\da-f-]{36}/.test(rest) : fold(rest).startsWith(fold(database));
    if (fits) return workflowId.slice(0, index);
  }
  return undefined;
}
