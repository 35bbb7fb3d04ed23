// On SQL Server, staging and history may be views. Keys, triggers and masks then belong to the tables under them.
import { quoteInBrackets } from '../../../sql/names.ts';
import type { Db } from '../../db.ts';
import { stringLiteral } from '../../dialect.ts';
import { raw } from '../../sql.ts';
import { type Table, tableLabel } from '../../tables.ts';
import { parseViewSources } from './view-sources.ts';

/** A table, view or synonym. */
export interface BaseObject {
  /** Unset for the warehouse's own database. */
  database?: string;
  /** Quoted, with its schema. */
  sql: string;
  label: string;
  /** It reads from something that this login cannot see. */
  opaque: boolean;
}

interface ObjectRow {
  schema_name: string;
  name: string;
  is_table: number;
  /** Null for a table, and without the right VIEW DEFINITION. */
  definition: string | null;
  /** What a synonym stands for. */
  target: string | null;
}

/** SQL Server's own limit. Renaming can leave views that read each other in a circle. */
const MOST_NESTING = 32;

export const quoteAsText = (text: string): string => `N${stringLiteral(text)}`;
const quoteParts = (...parts: string[]): string => parts.map(quoteInBrackets).join('.');

/** Runs a catalog query in the database that holds an object. */
export function queryBeside<Row>(db: Db, { database }: Pick<BaseObject, 'database'>, query: string): Promise<Row[]> {
  return db.query<Row>(
    raw(database ? `EXEC ${quoteInBrackets(database)}.sys.sp_executesql ${quoteAsText(query)}` : query),
  );
}

/** A table alone, or a view and all that lies under it. */
export async function listBaseObjects(db: Db, table: Table): Promise<BaseObject[]> {
  const itself = { sql: table.sql, label: tableLabel(table), opaque: false };
  if (!table.isView) return [itself];
  return (await follow(db, undefined, [table.sql])) ?? [{ ...itself, opaque: true }];
}

/** The first of these quoted names that exists, and all that lies under it. */
async function follow(
  db: Db,
  database: string | undefined,
  names: string[],
  depth = 0,
): Promise<BaseObject[] | undefined> {
  if (depth > MOST_NESTING) return undefined;
  const [row] = await queryBeside<ObjectRow>(db, { database }, selectObject(names));
  if (!row) return undefined;
  const label = [database, row.schema_name, row.name].filter(Boolean).join('.');
  const object = { database, sql: quoteParts(row.schema_name, row.name), label };
  if (row.is_table === 1) return [{ ...object, opaque: false }];
  const under: (BaseObject[] | undefined)[] = [];
  for (const source of parseViewSources(row.target ? `SELECT * FROM ${row.target}` : (row.definition ?? ''))) {
    // A view looks for a bare name in its own schema first.
    const schemas = source.schema ? [source.schema] : [row.schema_name, 'dbo'];
    const candidates = schemas.map((schema) => quoteParts(schema, source.name));
    under.push(source.server ? undefined : await follow(db, source.database || database, candidates, depth + 1));
  }
  const opaque = under.length === 0 || under.includes(undefined);
  return [{ ...object, opaque }, ...under.flatMap((objects) => objects ?? [])];
}

function selectObject(names: string[]): string {
  const ids = names.map((name) => `OBJECT_ID(${quoteAsText(name)})`);
  return `
    SELECT SCHEMA_NAME(o.schema_id) AS schema_name, o.name, CASE WHEN o.type = 'U' THEN 1 ELSE 0 END AS is_table,
      OBJECT_DEFINITION(o.object_id) AS definition, y.base_object_name AS target
    FROM sys.objects o LEFT JOIN sys.synonyms y ON y.object_id = o.object_id
    WHERE o.object_id = COALESCE(${ids.join(', ')}, NULL)`;
}
