// Standard SQL, as PostgreSQL and DuckDB both spell it. A dialect takes from here whatever fits it.
import { readStatement } from '../../sql/parse.ts';
import type { Column } from '../db.ts';
import type { ControlTables, DateSyntax, Hashing, Lexing } from '../dialect.ts';
import { listColumnNames, type MoveStatements } from '../move-statements.ts';
import { sliceQuery } from '../query-text.ts';
import { sql } from '../sql.ts';

export const quoteStandard = (name: string): string => `"${name.replaceAll('"', '""')}"`;

export const STANDARD = {
  quote: quoteStandard,
  countAll: 'COUNT(*)',
  literal: (value: boolean): string => (value ? 'TRUE' : 'FALSE'),
  limit: (n: number): string => `LIMIT ${n}`,
  createSchema: (name: string): string => `CREATE SCHEMA IF NOT EXISTS ${quoteStandard(name)}`,
};

export const STANDARD_TYPES = {
  key: 'varchar(200)',
  text: 'text',
  integer: 'integer',
  bigint: 'bigint',
  boolean: 'boolean',
};

export const ALL_TABLES = sql`
  SELECT TABLE_SCHEMA AS schema_name, TABLE_NAME AS table_name FROM INFORMATION_SCHEMA.TABLES
  WHERE TABLE_SCHEMA NOT IN ('pg_catalog', 'information_schema', 'cubekeeper')
  ORDER BY 1, 2`;

export const STANDARD_LEXING: Lexing = {
  flavour: 'standard',
  wrapQuery: (query, outer) => outer(`(${sliceQuery(query, readStatement('standard', query))}) AS q`),
};

/** The driver must put its sessions in UTC. */
export const STANDARD_DATES: DateSyntax = {
  dateLiteral: (day) => `DATE '${day}'`,
  datetimeLiteral: (time) => `TIMESTAMP '${time}'`,
  datetimeOffsetLiteral: (time) => `TIMESTAMPTZ '${time}'`,
  part: (_, part, value) => `date_part('${part}', ${value})`,
  lastYears: {},
};

export const STANDARD_HASHING: Pick<Hashing, 'asText' | 'sample'> = {
  asText: (_, value) => `CAST(${value} AS text)`,
  sample: (share) => `random() < ${share}`,
};

/** Some columns of the table `q` as one text. */
export function rowAsText(columns: Column[]): string {
  return `CAST(ROW(${columns.map(({ name }) => `q.${quoteStandard(name)}`).join(', ')}) AS text)`;
}

export const STANDARD_CONTROL_TABLES: ControlTables = {
  newUuid: 'gen_random_uuid()',
  indexesUpdatedColumns: true,
  procedures: [],
  skipLocked: '',
  foldKey: (key) => key,
};

/** The temporary table of a move. */
export const TAKEN = 'cubekeeper_taken';

export function buildCount(table: string, most?: number): string {
  return `SELECT COUNT(*) AS n FROM (SELECT 1 FROM ${table} ${most ? `LIMIT ${most}` : ''}) AS q`;
}

/** `overriding` is the clause, if any, that lets an insert fill an identity column. */
export function storeReturning(overriding: string): MoveStatements['store'] {
  return (history, columns, copy) => [
    `CREATE TABLE ${copy} AS WITH kept AS (INSERT INTO ${history.sql} (${listColumnNames(quoteStandard, columns, 'stored')}) ` +
      `${overriding} SELECT ${listColumnNames(quoteStandard, columns, 'staged')} FROM ${TAKEN} RETURNING *) SELECT * FROM kept`,
  ];
}
