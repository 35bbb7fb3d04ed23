// A login without UNMASK reads stand-ins for masked values, and would copy those in place of the real ones.
import type { Db } from '../../db.ts';
import type { MaskedColumn } from '../../move-statements.ts';
import type { Table } from '../../tables.ts';
import { listBaseObjects, queryBeside, quoteAsText } from './base-objects.ts';

/** Before SQL Server 2022 UNMASK exists only for a whole database, and asking about a column gives null. */
const selectMasks = (object: string): string => `
  SELECT c.name, COALESCE(HAS_PERMS_BY_NAME(${object}, 'OBJECT', 'UNMASK', c.name, 'COLUMN'),
    HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'UNMASK')) AS can_unmask
  FROM sys.columns c WHERE c.object_id = OBJECT_ID(${object}) AND c.is_masked = 1 ORDER BY c.column_id`;

export async function findSqlServerMask(db: Db, table: Table): Promise<MaskedColumn | undefined> {
  for (const object of await listBaseObjects(db, table)) {
    const query = selectMasks(quoteAsText(object.sql));
    const masks = await queryBeside<{ name: string; can_unmask: number | null }>(db, object, query);
    const hidden = masks.find((mask) => mask.can_unmask !== 1);
    if (hidden) return { table: object.label, column: hidden.name };
  }
  return undefined;
}
