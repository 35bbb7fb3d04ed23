import type { Catalog } from '../../catalog.ts';
import { type Sql, sql } from '../../sql.ts';
import { ALL_TABLES } from '../standard.ts';

const selectColumns = (filter: Sql): Sql => sql`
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
    ORDER BY c.column_id`;

export const MSSQL_CATALOG: Catalog = {
  columnsByName: (table) => selectColumns(sql`LOWER(o.name) = LOWER(${table})`),
  columnsOf: (table) => selectColumns(sql`o.object_id = OBJECT_ID(${table})`),
  allTables: ALL_TABLES,
  caseSensitive: false,
};
