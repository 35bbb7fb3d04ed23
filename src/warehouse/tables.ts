import { chunks, groupBy, unique } from '../common/collections.ts';
import { badInput } from '../common/failure.ts';
import { fold, list, sameName, suggest } from '../common/text.ts';
import { ALL_TABLES, type CatalogRow, COLUMNS_WHERE, TABLE_FILTERS } from './catalog.ts';
import { classifyColumn } from './column-types.ts';
import type { Column, Db } from './db.ts';
import { unquote } from './query-text.ts';
import { join, raw, type Sql, sql, type Value } from './sql.ts';

export interface TableColumn extends Column {
  /** The type with its length, precision and scale, as CAST takes it. */
  declared: string;
  /** Set where it decides which characters the column can hold, as for SQL Server's varchar. */
  collation?: string;
  /** The server fills it: identity, computed and rowversion columns. */
  generated: boolean;
  identity: boolean;
  /** An insert must give it a value. */
  required: boolean;
}

export interface Table {
  schema: string;
  name: string;
  /** Quoted, with its schema. */
  sql: string;
  isView: boolean;
  columns: TableColumn[];
}

const NAME_PART = /\s*(\[(?:[^\]]|\]\])*\]|"(?:[^"]|"")*"|[^.]+?)\s*(?:\.|$)/g;
// SQL Server's limits. It counts two parameters of its own.
const MOST_ROWS = 1000;
const MOST_PARAMETERS = 2000;

export function splitTableName(typed: string): string[] {
  return [...typed.trim().matchAll(NAME_PART)].map(([, part]) => unquote(part!));
}

/** The same for every way to quote and capitalise a name. A bare name keeps a key of its own. */
export function tableKey(typed: string): string {
  return splitTableName(typed).map(fold).join('.');
}

export function tableLabel(table: Table): string {
  return `${table.schema}.${table.name}`;
}

/** Finds a table or view by its name as a user typed it. */
export async function findTable(db: Db, typed: string): Promise<Table | undefined> {
  const [name, schema, database] = splitTableName(typed).reverse();
  if (name === undefined || database !== undefined) return undefined;
  const rows = await readColumns(db, TABLE_FILTERS[db.dialect.name].named(name));
  const nearest = Math.min(...rows.map((row) => row.search_rank ?? Infinity));
  const wanted = rows.filter((row) =>
    schema === undefined ? row.search_rank === nearest : sameName(row.schema_name, schema),
  );
  const quoted = (row: CatalogRow): string => [row.schema_name, row.table_name].map(db.dialect.quote).join('.');
  const tables = [...groupBy(wanted, quoted)].map(([text, columns]) => buildTable(text, columns));
  if (tables.length <= 1) return tables[0];
  const exact = tables.find((table) => table.name === name && table.schema === (schema ?? table.schema));
  if (exact) return exact;
  throw badInput(`Table "${typed}" could be ${list(tables.map((each) => each.sql))}. Match the letter case of one.`);
}

/** The same table, as it is defined now. */
export async function rereadTable(db: Db, table: Table): Promise<Table> {
  const rows = await readColumns(db, TABLE_FILTERS[db.dialect.name].is(table.sql));
  if (rows.length === 0) throw badInput(`Table ${tableLabel(table)} is gone, or this login can no longer see it.`);
  return buildTable(table.sql, rows);
}

function readColumns(db: Db, filter: Sql): Promise<CatalogRow[]> {
  return db.query<CatalogRow>(COLUMNS_WHERE[db.dialect.name](filter));
}

function buildTable(quoted: string, rows: CatalogRow[]): Table {
  const columns = rows.map((row) => {
    const identity = row.is_identity === 1;
    const generated = identity || row.is_computed === 1 || row.type_name === 'rowversion';
    const required = row.is_required === 1 && !generated;
    const [declared, collation] = [row.declared_type, row.code_page_collation ?? undefined];
    return { ...classifyColumn(row.column_name, row.type_name), declared, collation, identity, generated, required };
  });
  const first = rows[0]!;
  return { schema: first.schema_name, name: first.table_name, sql: quoted, isView: first.is_view === 1, columns };
}

export async function resolveTable(db: Db, typed: string): Promise<Table> {
  const table = await findTable(db, typed);
  if (table) return table;
  if (splitTableName(typed).length > 2) {
    throw badInput(`Table "${typed}" names a database. Write schema.table: the warehouse setting gives the database.`);
  }
  const known = (await db.query<CatalogRow>(ALL_TABLES)).map((row) => `${row.schema_name}.${row.table_name}`);
  throw badInput(`Table "${typed}" is not in the warehouse, or this login cannot see it. ${suggest(typed, known)}`);
}

/** Finds a column by its name as a user typed it. An exact match wins, as PostgreSQL tells letter case apart. */
export function findColumn<T extends Column>(columns: T[], typed: string): T | undefined {
  const name = unquote(typed.trim());
  return columns.find((each) => each.name === typed) ?? columns.find((each) => sameName(each.name, name));
}

export function resolveColumn<T extends Column>(columns: T[], typed: string, owner: string): T {
  const column = findColumn(columns, typed);
  if (column) return column;
  const known = columns.map((each) => each.name);
  throw badInput(`Column "${typed}" is not in ${owner}. ${suggest(typed, known)}`);
}

/** Keys are column names, exactly as the table spells them. A key that only some rows have is null in the others. */
export async function insertRows(db: Db, tableSql: string, rows: Record<string, Value>[]): Promise<void> {
  const names = unique(rows.flatMap((row) => Object.keys(row)));
  const into = raw(`${tableSql} (${names.map(db.dialect.quote).join(', ')})`);
  for (const chunk of chunks(rows, Math.min(MOST_ROWS, Math.floor(MOST_PARAMETERS / names.length)))) {
    const tuples = chunk.map((row) => sql`(${join(names.map((name) => row[name]))})`);
    await db.run(sql`INSERT INTO ${into} VALUES ${join(tuples)}`);
  }
}
