import { chunks, groupBy, unique } from '../common/collections.ts';
import { badInput } from '../common/failure.ts';
import { list, sameName, suggest } from '../common/text.ts';
import { splitTableName } from '../sql/names.ts';
import { unquote } from '../sql/tokens.ts';
import type { CatalogRow } from './catalog.ts';
import type { Column, Db } from './db.ts';
import type { Dialect } from './dialect.ts';
import { join, raw, sql, type Value } from './sql.ts';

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

// The size of one INSERT. SQL Server takes no more, and the other warehouses take as much.
const MOST_ROWS = 1000;
const MOST_PARAMETERS = 2000;

export function tableLabel(table: Table): string {
  return `${table.schema}.${table.name}`;
}

/** Finds a table or view by its name as a user typed it. */
export async function findTable(db: Db, typed: string): Promise<Table | undefined> {
  const [name, schema, database] = splitTableName(typed).reverse();
  if (name === undefined || database !== undefined) return undefined;
  const rows = await db.query<CatalogRow>(db.dialect.catalog.columnsByName(name));
  const nearest = Math.min(...rows.map((row) => row.search_rank ?? Infinity));
  const wanted = rows.filter((row) =>
    schema === undefined ? row.search_rank === nearest : sameName(row.schema_name, schema),
  );
  const quoted = (row: CatalogRow): string => [row.schema_name, row.table_name].map(db.dialect.quote).join('.');
  const tables = [...groupBy(wanted, quoted)].map(([text, columns]) => buildTable(db.dialect, text, columns));
  if (tables.length <= 1) return tables[0];
  const exact = tables.find((table) => table.name === name && table.schema === (schema ?? table.schema));
  if (exact) return exact;
  throw badInput(`Table "${typed}" could be ${list(tables.map((each) => each.sql))}. Match the letter case of one.`);
}

/** The same table, as it is defined now. */
export async function rereadTable(db: Db, table: Table): Promise<Table> {
  const rows = await db.query<CatalogRow>(db.dialect.catalog.columnsOf(table.sql));
  if (rows.length === 0) throw badInput(`Table ${tableLabel(table)} is gone, or this login can no longer see it.`);
  return buildTable(db.dialect, table.sql, rows);
}

function buildTable({ columnTypes }: Dialect, quoted: string, rows: CatalogRow[]): Table {
  const columns = rows.map((row) => {
    const column = columnTypes.classify(row.column_name, row.type_name);
    const identity = row.is_identity === 1;
    const generated = identity || row.is_computed === 1 || columnTypes.isRowVersion(column);
    const required = row.is_required === 1 && !generated;
    const [declared, collation] = [row.declared_type, row.code_page_collation ?? undefined];
    return { ...column, declared, collation, identity, generated, required };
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
  const known = (await db.query<CatalogRow>(db.dialect.catalog.allTables)).map(
    (row) => `${row.schema_name}.${row.table_name}`,
  );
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
