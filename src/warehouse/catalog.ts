import type { Dialect } from './dialect.ts';
import { type Sql, sql } from './sql.ts';

/** One column of a table or view. Flags are 0 or 1. */
export interface CatalogRow {
  schema_name: string;
  table_name: string;
  column_name: string;
  type_name: string;
  /** With its length, precision and scale, as CAST takes it. */
  declared_type: string;
  /** Null unless it decides which characters the column can hold. */
  code_page_collation: string | null;
  is_view: number;
  is_identity: number;
  is_computed: number;
  /** Not null, and without a default. */
  is_required: number;
  /** Where a bare name looks for it: lowest first, and null for nowhere. */
  search_rank: number | null;
}

/** For DuckDB's catalog functions: the table of a row, spelt as `Table.sql` is. */
export const DUCKDB_QUOTED_NAME = sql`'"' || replace(schema_name, '"', '""') || '"."' || replace(table_name, '"', '""') || '"'`;

/** Conditions for `COLUMNS_WHERE`. `named` ignores schema and letter case, and `is` takes a quoted name. */
export const TABLE_FILTERS: Record<Dialect['name'], Record<'named' | 'is', (table: string) => Sql>> = {
  mssql: {
    named: (table) => sql`LOWER(o.name) = LOWER(${table})`,
    is: (table) => sql`o.object_id = OBJECT_ID(${table})`,
  },
  postgres: {
    named: (table) => sql`lower(o.relname::text COLLATE "default") = lower(${table})`,
    is: (table) => sql`o.oid = to_regclass(${table})`,
  },
  duckdb: {
    named: (table) => sql`lower(table_name) = lower(${table})`,
    is: (table) => sql`${DUCKDB_QUOTED_NAME} = ${table}`,
  },
};

/** The columns, in order, of every table and view that passes the filter. */
export const COLUMNS_WHERE: Record<Dialect['name'], (filter: Sql) => Sql> = {
  mssql: (filter) => sql`
    SELECT s.name AS schema_name, o.name AS table_name, c.name AS column_name,
      CASE WHEN t.name = 'timestamp' THEN 'rowversion' ELSE t.name END AS type_name,
      CASE WHEN t.name IN ('timestamp', 'rowversion') THEN 'binary(8)'
        WHEN t.name IN ('decimal', 'numeric') THEN CONCAT(t.name, '(', c.precision, ',', c.scale, ')')
        WHEN t.name IN ('datetime2', 'datetimeoffset', 'time') THEN CONCAT(t.name, '(', c.scale, ')')
        WHEN t.name NOT IN ('char', 'varchar', 'nchar', 'nvarchar', 'binary', 'varbinary') THEN t.name
        WHEN c.max_length = -1 THEN CONCAT(t.name, '(max)')
        WHEN t.name IN ('nchar', 'nvarchar') THEN CONCAT(t.name, '(', c.max_length / 2, ')')
        ELSE CONCAT(t.name, '(', c.max_length, ')') END AS declared_type,
      CASE WHEN t.name IN ('char', 'varchar', 'text') THEN c.collation_name END AS code_page_collation,
      CASE WHEN o.type = 'V' THEN 1 ELSE 0 END AS is_view,
      CAST(c.is_identity AS int) AS is_identity,
      CASE WHEN c.is_computed = 1 OR c.generated_always_type <> 0 THEN 1 ELSE 0 END AS is_computed,
      CASE WHEN o.type = 'U' AND c.is_nullable = 0 AND c.default_object_id = 0 THEN 1 ELSE 0 END AS is_required,
      CASE WHEN s.name = SCHEMA_NAME() THEN 1 WHEN s.name = 'dbo' THEN 2 END AS search_rank
    FROM sys.objects o
    JOIN sys.schemas s ON s.schema_id = o.schema_id
    JOIN sys.columns c ON c.object_id = o.object_id
    CROSS APPLY (SELECT COALESCE(TYPE_NAME(c.system_type_id), TYPE_NAME(c.user_type_id)) AS name) AS t
    WHERE o.type IN ('U', 'V') AND ${filter} AND c.is_hidden = 0
    ORDER BY c.column_id`,
  postgres: (filter) => sql`
    SELECT s.nspname AS schema_name, o.relname AS table_name, c.attname AS column_name,
      COALESCE(base.typname, t.typname) AS type_name,
      COALESCE(format_type(base.oid, t.typtypmod), format_type(t.oid, c.atttypmod)) AS declared_type,
      NULL AS code_page_collation, (o.relkind = 'v')::int AS is_view,
      (c.attidentity <> '')::int AS is_identity, (c.attgenerated <> '')::int AS is_computed,
      (c.attnotnull AND NOT c.atthasdef AND t.typdefault IS NULL)::int AS is_required,
      array_position(current_schemas(false), s.nspname) AS search_rank
    FROM pg_class o
    JOIN pg_namespace s ON s.oid = o.relnamespace
    JOIN pg_attribute c ON c.attrelid = o.oid AND c.attnum > 0 AND NOT c.attisdropped
    JOIN pg_type t ON t.oid = c.atttypid
    LEFT JOIN pg_type base ON base.oid = t.typbasetype
    WHERE o.relkind IN ('r', 'p', 'v', 'm', 'f') AND ${filter}
    ORDER BY c.attnum`,
  duckdb: (filter) => sql`
    SELECT schema_name, table_name, column_name, data_type AS type_name, data_type AS declared_type,
      NULL AS code_page_collation, (table_oid IN (SELECT view_oid FROM duckdb_views()))::int AS is_view, 0 AS is_identity,
      is_generated::int AS is_computed, (NOT is_nullable AND column_default IS NULL)::int AS is_required,
      CASE WHEN schema_name = current_schema() THEN 1 END AS search_rank
    FROM duckdb_columns()
    WHERE database_name = current_database() AND ${filter}
    ORDER BY column_index`,
};

export const ALL_TABLES = sql`
  SELECT TABLE_SCHEMA AS schema_name, TABLE_NAME AS table_name FROM INFORMATION_SCHEMA.TABLES
  WHERE TABLE_SCHEMA NOT IN ('pg_catalog', 'information_schema', 'cubekeeper')
  ORDER BY 1, 2`;

/** Returns a row if a table, given by its quoted name, may come to hold something else than what is inserted. */
export const REWRITES_INSERTS: Record<Dialect['name'], (table: string) => Sql> = {
  mssql: (table) => sql`
    SELECT 1 AS found FROM sys.triggers
    WHERE parent_id = OBJECT_ID(${table}) AND is_disabled = 0
      AND COALESCE(OBJECTPROPERTY(object_id, 'ExecIsInsertTrigger'), 1) = 1
    UNION ALL SELECT 1 FROM sys.views WHERE object_id = OBJECT_ID(${table})`,
  // Bit 4 of tgtype means INSERT. A view has a rule.
  postgres: (table) => sql`
    SELECT 1 FROM pg_class o
    WHERE (o.oid = ${table}::regclass OR o.oid IN (SELECT relid FROM pg_partition_tree(${table}::regclass)))
      AND (o.relhasrules OR o.relkind = 'f' OR EXISTS (
        SELECT FROM pg_trigger WHERE tgrelid = o.oid AND NOT tgisinternal AND tgenabled <> 'D' AND tgtype & 4 <> 0))`,
  duckdb: (table) => sql`SELECT 1 FROM duckdb_triggers() WHERE ${DUCKDB_QUOTED_NAME} = ${table}`,
};
