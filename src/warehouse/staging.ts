import { badInput } from '../common/failure.ts';
import { list, suggest } from '../common/text.ts';
import type { Db } from './db.ts';
import { stringLiteral } from './dialect.ts';
import { raw } from './sql.ts';
import { findColumn, type Table, tableLabel } from './tables.ts';

type TableColumn = Table['columns'][number];

export interface Carried {
  staged: TableColumn;
  stored: TableColumn;
}

/** Passes over uncommitted rows. READPAST needs the second hint where the database reads from snapshots. */
export const PAST_WRITERS = 'WITH (READPAST, READCOMMITTEDLOCK, ROWLOCK)';

/** The columns that a move carries over, matched by name. Refuses tables between which it would lose a value. */
export function carriedColumns(staging: Table, history: Table): Carried[] {
  const [from, to] = [tableLabel(staging), tableLabel(history)];
  if (staging.sql === history.sql) {
    throw badInput(`${from} is both the table and its staging table. Each pass empties staging: give it its own.`);
  }
  const carried = staging.columns.flatMap((staged) => {
    const stored = findColumn(history.columns, staged.name);
    // Staging's own row numbers start again when it is truncated, so history gives its own.
    if (stored) return stored.generated && (!stored.identity || staged.generated) ? [] : [{ staged, stored }];
    if (staged.generated) return [];
    const known = history.columns.map((column) => column.name);
    throw badInput(
      `Column "${staged.name}" of ${from} is not in ${to}, and would be lost. ${suggest(staged.name, known)}`,
    );
  });
  const missing = history.columns.filter((column) => column.required && !carried.some((c) => c.stored === column));
  if (missing.length > 0) {
    const names = list(missing.map((column) => `"${column.name}"`));
    throw badInput(`${from} lacks ${names}, which ${to} requires. Add that to staging, or give it a default.`);
  }
  if (carried.length === 0) throw badInput(`${from} has no column to move into ${to}. Give it the same columns.`);
  return carried;
}

/** The committed rows that a move could take now, counted no further than `most`. */
export async function countStaged(db: Db, staging: Table, most?: number): Promise<number> {
  const top = most === undefined ? '' : `TOP (${most})`;
  const statement =
    db.dialect.name === 'mssql'
      ? unlessLocked(`SELECT COUNT_BIG(*) AS n FROM (SELECT ${top} 1 AS one FROM ${staging.sql} ${PAST_WRITERS}) AS q`)
      : `SELECT COUNT(*) AS n FROM (SELECT 1 FROM ${staging.sql} ${most ? db.dialect.limit(most) : ''}) AS q`;
  const [row] = await db.query<{ n: string }>(raw(statement));
  return Number(row?.n ?? 0);
}

/**
 * T-SQL that does nothing while a bulk load holds a page or table lock, which READPAST would wait for.
 * Error 1222 undoes only its own statement, and the settings end with the EXEC.
 */
export function unlessLocked(statement: string): string {
  const guarded =
    `SET XACT_ABORT OFF; SET LOCK_TIMEOUT 2000; BEGIN TRY ${statement}; END TRY ` +
    'BEGIN CATCH IF ERROR_NUMBER() <> 1222 THROW; END CATCH';
  return `EXEC(N${stringLiteral(guarded)})`;
}
