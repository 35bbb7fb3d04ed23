// The listed_partition table, which ETL fills.
import { fold, sameName } from '../common/text.ts';
import type { GroupRef } from '../config/settings.ts';
import type { Db } from '../warehouse/db.ts';
import { join, raw, type Sql, sql } from '../warehouse/sql.ts';
import { insertRows } from '../warehouse/tables.ts';
import { queryFor, runFor } from './lists.ts';

export interface ListedRow {
  id: string;
  name: string;
  query: string | null;
  source_table: string | null;
  add_query: string | null;
  data_source: string | null;
  storage_mode: string | null;
  process_type: string | null;
  aggregation_design: string | null;
  estimated_rows: string | null;
  slice: string | null;
  requires_process: boolean;
  requires_drop: boolean;
}

const COLUMNS =
  raw(`id, partition_name AS name, query, source_table, add_query, data_source, storage_mode, process_type,
  aggregation_design, estimated_rows, slice, requires_process, requires_drop`);

/** Every name that a group answers to: the config's, and the server's names and IDs. */
export type GroupNames = Record<keyof GroupRef, string[]>;

export function isNamed(names: GroupNames, typed: GroupRef): boolean {
  return (['database', 'cube', 'name'] as const).every((part) =>
    names[part].some((each) => sameName(each, typed[part])),
  );
}

export async function readListed(db: Db, names: GroupNames): Promise<ListedRow[]> {
  const among = (column: string, values: string[]): Sql =>
    sql`LOWER(LTRIM(RTRIM(${raw(column)}))) IN (${join(values.map((value) => sql`LOWER(${value})`))})`;
  return db.query(sql`
    SELECT ${COLUMNS} FROM cubekeeper.listed_partition
    WHERE ${among('database_name', names.database)} AND ${among('cube_name', names.cube)}
      AND ${among('measure_group_name', names.name)}
    ORDER BY id`);
}

/** The groups that rows name, as typed. */
export function readListedGroups(db: Db): Promise<GroupRef[]> {
  const [database, cube] = ['database', 'cube'].map((name) => raw(db.dialect.quote(name)));
  return db.query(sql`
    SELECT DISTINCT database_name AS ${database}, cube_name AS ${cube}, measure_group_name AS name
    FROM cubekeeper.listed_partition`);
}

const listIds = (rows: ListedRow[]): number[] => rows.map((row) => Number(row.id));

/**
 * Lowers the flags before the load, so that one raised during it stands. The ledger owes the load from here on.
 * False if a row has changed since it was read.
 */
export async function lowerFlags(tx: Db, rows: ListedRow[]): Promise<boolean> {
  const flagged = rows.filter((row) => row.requires_process);
  const ids = listIds(flagged);
  await runFor(
    tx,
    ids,
    (list) => sql`UPDATE cubekeeper.listed_partition SET requires_process = ${false} WHERE id IN (${list})`,
  );
  const now = await queryFor(
    tx,
    ids,
    (list) => sql`SELECT ${COLUMNS} FROM cubekeeper.listed_partition WHERE id IN (${list}) ORDER BY id`,
  );
  return JSON.stringify(now) === JSON.stringify(flagged.map((row) => ({ ...row, requires_process: false })));
}

/** Shows ETL what became of its rows. `present` are the partitions that the server now has. */
export async function noteListed(
  tx: Db,
  group: GroupNames,
  names: Record<'loaded' | 'failed' | 'present', string[]>,
): Promise<void> {
  const rows = await readListed(tx, group);
  const among = (wanted: string[]): ((row: ListedRow) => boolean) => {
    const folded = new Set(wanted.map(fold));
    return (row) => folded.has(fold(row.name));
  };
  const now = raw(tx.dialect.utcNow);
  const update = (chosen: string[], change: Sql): Promise<void> =>
    runFor(
      tx,
      listIds(rows.filter(among(chosen))),
      (list) => sql`UPDATE cubekeeper.listed_partition SET ${change} WHERE id IN (${list})`,
    );
  await update(names.loaded, sql`created_at = COALESCE(created_at, ${now}), last_processed_at = ${now}`);
  await update(names.failed, sql`requires_process = ${true}`);
  const present = among(names.present);
  const dropped = listIds(rows.filter((row) => row.requires_drop && !present(row)));
  await runFor(
    tx,
    dropped,
    (list) => sql`DELETE FROM cubekeeper.listed_partition WHERE requires_drop = ${true} AND id IN (${list})`,
  );
}

export async function insertListed(
  tx: Db,
  { database, cube, name }: GroupRef,
  partitions: { name: string; query?: string; table?: string; slice?: string }[],
): Promise<void> {
  const rows = partitions.map((partition) => ({
    database_name: database,
    cube_name: cube,
    measure_group_name: name,
    partition_name: partition.name,
    query: partition.query,
    source_table: partition.table,
    slice: partition.slice,
    requires_process: false,
    created_at: new Date(),
  }));
  await insertRows(tx, 'cubekeeper.listed_partition', rows);
}
