import { badInput } from '../common/failure.ts';
import { list, suggest } from '../common/text.ts';
import type { Db } from './db.ts';
import { raw } from './sql.ts';
import { explainLock } from './staging-locks.ts';
import { findColumn, type Table, type TableColumn, tableLabel } from './tables.ts';

/** A column that a move copies, as staging and history each define it. */
export interface MovedColumn {
  staged: TableColumn;
  stored: TableColumn;
}

/** The columns that a move carries over, matched by name. Refuses tables between which it would lose a value. */
export function carriedColumns(staging: Table, history: Table): MovedColumn[] {
  const [from, to] = [tableLabel(staging), tableLabel(history)];
  if (staging.sql === history.sql) {
    throw badInput(`${from} is both the table and its staging table. Each pass empties staging: give it its own.`);
  }
  const carried = staging.columns.flatMap((staged) => {
    const stored = findColumn(history.columns, staged.name);
    // History fills its generated columns itself, except an identity column whose values ETL supplies.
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

/** The committed rows in staging, counted no further than `most`. Throws `Busy` if the table stays locked. */
export async function countStaged(db: Db, staging: Table, most?: number): Promise<number> {
  const statement = db.dialect.move.countCommitted(staging.sql, most);
  const [row] = await explainLock(staging, db.query<{ n: string }>(raw(statement)));
  return Number(row!.n);
}
