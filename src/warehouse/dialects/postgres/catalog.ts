import type { Catalog } from '../../catalog.ts';
import { type Sql, sql } from '../../sql.ts';
import { ALL_TABLES } from '../standard.ts';

const selectColumns = (filter: Sql): Sql => sql`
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
    ORDER BY c.attnum`;

export const POSTGRES_CATALOG: Catalog = {
  columnsByName: (table) => selectColumns(sql`lower(o.relname::text COLLATE "default") = lower(${table})`),
  columnsOf: (table) => selectColumns(sql`o.oid = to_regclass(${table})`),
  allTables: ALL_TABLES,
  caseSensitive: true,
};
