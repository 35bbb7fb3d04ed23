import type { Db } from '../../warehouse/db.ts';
import { sql } from '../../warehouse/sql.ts';
import { type Table, tableLabel } from '../../warehouse/tables.ts';
import { type Finding, notChecked, passed, warning } from './report.ts';

/** Without such an index, each partition's query reads the whole table. */
export async function checkIndex(db: Db, table: Table, column: string): Promise<Finding> {
  const { name, quote } = db.dialect;
  if (name === 'duckdb') return notChecked('DuckDB reads ranges without an index.');
  const [found] = await db.query<{ is_view: number; indexes: number }>(
    name === 'mssql'
      ? sql`
        SELECT CASE WHEN o.type = 'V' THEN 1 ELSE 0 END AS is_view,
          (SELECT COUNT(*) FROM sys.indexes i
           JOIN sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id
           JOIN sys.columns c ON c.object_id = k.object_id AND c.column_id = k.column_id
           WHERE i.object_id = o.object_id AND i.is_disabled = 0 AND i.has_filter = 0 AND c.name = ${column}
             AND (k.key_ordinal = 1 OR k.partition_ordinal = 1 OR i.type IN (5, 6))) AS indexes
        FROM sys.objects o WHERE o.object_id = OBJECT_ID(${table.sql})`
      : sql`
        SELECT (o.relkind = 'v')::int AS is_view,
          (SELECT COUNT(*)::int FROM pg_index i
           JOIN pg_attribute c ON c.attrelid = i.indrelid AND c.attnum = i.indkey[0]
           WHERE i.indrelid = o.oid AND i.indisvalid AND i.indpred IS NULL AND c.attname = ${column}) AS indexes
        FROM pg_class o WHERE o.oid = ${table.sql}::regclass`,
  );
  const label = tableLabel(table);
  if (found?.indexes) return passed(`An index of ${label} serves ranges of "${column}".`);
  if (found?.is_view) return notChecked(`${label} is a view. See that its table has an index on "${column}".`);
  const create = `CREATE INDEX ${quote(`ix_${table.name}_${column}`)} ON ${table.sql} (${quote(column)})`;
  return warning(`No index of ${label} leads with "${column}", so each partition reads all of it. Run: ${create}`);
}
