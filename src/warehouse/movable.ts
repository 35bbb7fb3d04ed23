// Checks, from the tables' definitions alone, that moving rows from staging to history would destroy nothing.
import { isDeepStrictEqual } from 'node:util';
import { badInput, Failure } from '../common/failure.ts';
import type { Db } from './db.ts';
import { ensureNoDeleteEffects } from './delete-effects.ts';
import { carriedColumns, type MovedColumn } from './staging.ts';
import { rereadTable, type Table, tableLabel } from './tables.ts';

/** Refuses tables between which a move would lose a value or touch other rows. Returns the columns that it carries. */
export async function ensureMovable(db: Db, staging: Table, history: Table): Promise<MovedColumn[]> {
  const carried = carriedColumns(staging, history);
  await ensureNoDeleteEffects(db, staging, history);
  for (const table of [staging, history]) await ensureUnmasked(db, table);
  return carried;
}

async function ensureUnmasked(db: Db, table: Table): Promise<void> {
  const masked = await db.dialect.move.findMask?.(db, table);
  if (!masked) return;
  throw badInput(
    `Column "${masked.column}" of ${masked.table} is masked for this login, so a move would copy masked values in ` +
      'place of the real ones. Grant the login UNMASK, or drop the mask.',
  );
}

/** Refuses a move if a table's columns have changed since they were checked. Call it last, when both are locked. */
export async function ensureUnaltered(tx: Db, tables: Table[]): Promise<void> {
  for (const table of tables) {
    if (isDeepStrictEqual(await rereadTable(tx, table), table)) continue;
    throw new Failure('Busy', `${tableLabel(table)} was altered during the move. The rows stay in staging for now.`);
  }
}
