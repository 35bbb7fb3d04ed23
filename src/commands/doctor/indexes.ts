import type { Db } from '../../warehouse/db.ts';
import { type Table, tableLabel } from '../../warehouse/tables.ts';
import { type Finding, notChecked, passed, warning } from './report.ts';

/** Without such an index, each partition's query reads the whole table. */
export async function checkIndex(db: Db, table: Table, column: string): Promise<Finding> {
  const { doctor, quote } = db.dialect;
  if ('needless' in doctor.indexes) return notChecked(doctor.indexes.needless);
  const [found] = await db.query<{ is_view: number; indexes: number }>(doctor.indexes.count(table.sql, column));
  const label = tableLabel(table);
  if (found?.indexes) return passed(`An index of ${label} serves ranges of "${column}".`);
  if (found?.is_view) return notChecked(`${label} is a view. See that its table has an index on "${column}".`);
  const create = `CREATE INDEX ${quote(`ix_${table.name}_${column}`)} ON ${table.sql} (${quote(column)})`;
  return warning(`No index of ${label} leads with "${column}", so each partition reads all of it. Run: ${create}`);
}
