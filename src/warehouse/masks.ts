// A login without UNMASK reads stand-ins for masked values, and would copy those in place of the real ones.
import { badInput } from '../common/failure.ts';
import { listBaseObjects, queryBeside, quoteAsText } from './base-objects.ts';
import type { Db } from './db.ts';
import type { Dialect } from './dialect.ts';
import type { Table } from './tables.ts';

interface MaskedColumn {
  table: string;
  column: string;
}

/** Before SQL Server 2022 the right exists only for a whole database, and asking about a column gives null. */
const selectMasks = (object: string): string => `
  SELECT c.name, COALESCE(HAS_PERMS_BY_NAME(${object}, 'OBJECT', 'UNMASK', c.name, 'COLUMN'),
    HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'UNMASK')) AS can_unmask
  FROM sys.columns c WHERE c.object_id = OBJECT_ID(${object}) AND c.is_masked = 1 ORDER BY c.column_id`;

async function findSqlServerMask(db: Db, table: Table): Promise<MaskedColumn | undefined> {
  for (const object of await listBaseObjects(db, table)) {
    const query = selectMasks(quoteAsText(object.sql));
    const masks = await queryBeside<{ name: string; can_unmask: number | null }>(db, object, query);
    const hidden = masks.find((mask) => mask.can_unmask !== 1);
    if (hidden) return { table: object.label, column: hidden.name };
  }
  return undefined;
}

/** Finds a column whose real values this login cannot read. Unset where the warehouse has no masks. */
const FIND_MASK: Record<Dialect['name'], typeof findSqlServerMask | undefined> = {
  mssql: findSqlServerMask,
  postgres: undefined,
  duckdb: undefined,
};

export async function ensureUnmasked(db: Db, table: Table): Promise<void> {
  const masked = await FIND_MASK[db.dialect.name]?.(db, table);
  if (!masked) return;
  throw badInput(
    `Column "${masked.column}" of ${masked.table} is masked for this login, so a move would copy masked values in ` +
      'place of the real ones. Grant the login UNMASK, or drop the mask.',
  );
}
