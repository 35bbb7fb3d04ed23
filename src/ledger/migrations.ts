// Creates the control tables, and brings those of an earlier release up to date.
import { badInput } from '../common/failure.ts';
import type { Db, Warehouse } from '../warehouse/db.ts';
import { type Dialect, OWN_SCHEMA } from '../warehouse/dialect.ts';
import { raw, sql } from '../warehouse/sql.ts';
import { findTable } from '../warehouse/tables.ts';
import { lock } from './lock.ts';

/** A released migration never changes. Add another. */
const MIGRATIONS: ((dialect: Dialect) => string[])[] = [controlTables, ownersAndFindings];

function controlTables(dialect: Dialect): string[] {
  const { key, text, integer, bigint, boolean, instant } = dialect.types;
  const now = `${instant} NOT NULL DEFAULT ${dialect.utcNow}`;
  const flag = (value: boolean): string => `${boolean} NOT NULL DEFAULT ${dialect.literal(value)}`;
  const { newUuid, indexesUpdatedColumns, procedures } = dialect.controlTables;
  const table = (name: string, columns: string): string => `CREATE TABLE cubekeeper.${name} (${columns})`;
  const numbered = (name: string, columns: string): string[] => {
    const { before, column } = dialect.identity(name);
    return [...before, table(name, `id ${column} PRIMARY KEY, ${columns}`)];
  };
  const index = (name: string, column: string): string =>
    `CREATE INDEX ${name}_${column} ON cubekeeper.${name} (${column})`;
  const names = `database_name ${key} NOT NULL, cube_name ${key} NOT NULL DEFAULT '', measure_group_name ${key} NOT NULL`;
  return [
    table(
      'measure_group',
      `group_key ${key} PRIMARY KEY, ${names}, is_active ${flag(true)}, settings ${text} NOT NULL,
       last_period ${key}, last_period_rows ${bigint}, last_success_at ${instant}, last_error ${text}, modified_at ${now}`,
    ),
    ...numbered(
      'listed_partition',
      `${names}, partition_name ${key} NOT NULL, query ${text}, source_table ${text}, add_query ${text},
       data_source ${key}, storage_mode ${key}, process_type ${key}, aggregation_design ${key},
       estimated_rows ${bigint}, slice ${text}, requires_process ${flag(true)}, requires_drop ${flag(false)},
       created_at ${instant}, last_processed_at ${instant}`,
    ),
    table(
      'request',
      `id ${key} NOT NULL DEFAULT ${newUuid} PRIMARY KEY, database_name ${key} NOT NULL, object_type ${key} NOT NULL,
       object_name ${key} NOT NULL, cube_name ${key}, measure_group_name ${key}, process_type ${key},
       from_date ${key}, to_date ${key}, status ${key} NOT NULL DEFAULT 'queued', return_code ${integer},
       message ${text}, requested_at ${now}, answered_at ${instant}, scope ${text},
       is_signal ${flag(false)}`,
    ),
    ...(indexesUpdatedColumns ? [index('request', 'status')] : []),
    ...numbered(
      'run_log',
      `logged_at ${now}, workflow_id ${text} NOT NULL, database_name ${key} NOT NULL, cube_name ${key},
       measure_group_name ${key}, object_name ${key}, action ${key} NOT NULL, status ${key} NOT NULL,
       row_count ${bigint}, duration_ms ${bigint}, message ${text}`,
    ),
    index('run_log', 'logged_at'),
    table(
      'pass_log',
      `run_id ${key} PRIMARY KEY, workflow_id ${text} NOT NULL, database_key ${key} NOT NULL, epoch ${integer} NOT NULL,
       status ${key} NOT NULL, started_at ${now}, finished_at ${instant}, commits ${integer}, rows_loaded ${bigint},
       message ${text}`,
    ),
    index('pass_log', 'started_at'),
    table(
      'database_ledger',
      `database_key ${key} PRIMARY KEY, epoch ${integer} NOT NULL, revision ${integer} NOT NULL, session_id ${key},
       state ${text} NOT NULL`,
    ),
    table('group_ledger', `group_key ${key} PRIMARY KEY, revision ${integer} NOT NULL, state ${text} NOT NULL`),
    table(
      'batch',
      `name ${key} PRIMARY KEY, database_key ${key} NOT NULL, copy_table ${key}, row_count ${integer} NOT NULL,
       is_faithful ${boolean} NOT NULL`,
    ),
    ...numbered(
      'stale_range',
      `group_key ${key} NOT NULL, range_from ${bigint} NOT NULL, range_to ${bigint} NOT NULL, reason ${key},
       batch_name ${key}, partition_name ${key}, process_type ${key}`,
    ),
    index('stale_range', 'group_key'),
    ...procedures,
  ];
}

function ownersAndFindings(dialect: Dialect): string[] {
  const { key, text, boolean } = dialect.types;
  return [
    `CREATE TABLE cubekeeper.installation (
       database_key ${key} PRIMARY KEY, database_name ${key} NOT NULL, name_on_server ${key} NOT NULL,
       id_on_server ${key} NOT NULL, server ${text} NOT NULL, task_queue ${text},
       is_paused ${boolean} NOT NULL DEFAULT ${dialect.literal(false)})`,
    'CREATE TABLE cubekeeper.link_member (group_key varchar(24) NOT NULL, link_key varchar(24) NOT NULL, ' +
      'row_hash decimal(20, 0) NOT NULL)',
    `ALTER TABLE cubekeeper.measure_group ADD found_difference ${text}`,
    `ALTER TABLE cubekeeper.batch ADD is_partial ${boolean}`,
  ];
}

async function readVersion(db: Db): Promise<number> {
  if (!(await findTable(db, `${OWN_SCHEMA}.schema_version`))) return 0;
  const [row] = await db.query<{ version: number }>(sql`SELECT MAX(version) AS version FROM cubekeeper.schema_version`);
  const version = row?.version ?? 0;
  if (version <= MIGRATIONS.length) return version;
  throw badInput(
    `The control tables are at version ${version}, and this cubekeeper knows only ${MIGRATIONS.length}. Upgrade it.`,
  );
}

/** `work` runs in the same transaction, so that a refused config leaves the tables to the release that uses them. */
export async function migrate<T>(warehouse: Warehouse, work?: (tx: Db) => Promise<T>): Promise<T> {
  const { dialect } = warehouse;
  return warehouse.transaction(async (tx) => {
    await lock(tx, 'migrations');
    const version = await readVersion(tx);
    if (version === 0) {
      await tx.run(raw(dialect.createSchema(OWN_SCHEMA)));
      await tx.run(raw(`CREATE TABLE cubekeeper.schema_version (version ${dialect.types.integer} PRIMARY KEY)`));
    }
    for (let next = version; next < MIGRATIONS.length; next++) {
      for (const statement of MIGRATIONS[next]!(dialect)) await tx.run(raw(statement));
      await tx.run(sql`INSERT INTO cubekeeper.schema_version (version) VALUES (${next + 1})`);
    }
    return (await work?.(tx)) as T;
  });
}

export async function ensureInstalled(db: Db): Promise<void> {
  if ((await readVersion(db)) < MIGRATIONS.length) {
    throw badInput('The control tables are missing from the warehouse, or out of date. Run "cubekeeper apply".');
  }
}
