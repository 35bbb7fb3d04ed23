import type { Catalog } from '../../catalog.ts';
import { sql, type Sql } from '../../sql.ts';
import { ALL_TABLES } from '../standard.ts';

/** For DuckDB's catalog functions: the quoted name of the table that a row describes, as in `Table.sql`. */
export const DUCKDB_QUOTED_NAME = sql`'"' || replace(schema_name, '"', '""') || '"."' || replace(table_name, '"', '""') || '"'`;

const selectColumns = (filter: Sql): Sql => sql`
    SELECT schema_name, table_name, column_name, data_type AS type_name, data_type AS declared_type,
      NULL AS code_page_collation, (table_oid IN (SELECT view_oid FROM duckdb_views()))::int AS is_view, 0 AS is_identity,
      is_generated::int AS is_computed, (NOT is_nullable AND column_default IS NULL)::int AS is_required,
      CASE WHEN schema_name = current_schema() THEN 1 END AS search_rank
    FROM duckdb_columns()
    WHERE database_name = current_database() AND ${filter}
    ORDER BY column_index`;

export const DUCKDB_CATALOG: Catalog = {
  columnsByName: (table) => selectColumns(sql`lower(table_name) = lower(${table})`),
  columnsOf: (table) => selectColumns(sql`${DUCKDB_QUOTED_NAME} = ${table}`),
  allTables: ALL_TABLES,
  caseSensitive: false,
};
