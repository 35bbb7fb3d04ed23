// How a dialect moves rows. They go from staging into a temporary table, are checked there, and then go into history.
import type { Db } from './db.ts';
import type { DeleteEffect } from './delete-effects.ts';
import type { Sql } from './sql.ts';
import type { MovedColumn } from './staging.ts';
import type { Table } from './tables.ts';

export interface MoveStatements {
  /** The name of the temporary table. */
  taken: string;
  /** A query for `n`, the number of committed rows in a table, counted no further than `most`. */
  countCommitted(quotedTable: string, most?: number): string;
  /**
   * Moves up to `cap` rows from staging into `taken`. One statement must both delete and keep them, so that no row that
   * commits meanwhile is lost. The last statement is a query for `n`, which is above 0 if committed rows were skipped.
   */
  take(staging: Table, columns: MovedColumn[], cap: number, partitioned: boolean): string[];
  /** Returns a row if the table has partitions, where that matters to `take`. */
  partitionsOf?(staging: Table): string;
  /** Inserts the taken rows into history, and creates the table `copy` with those rows as history stored them. */
  store(history: Table, columns: MovedColumn[], copy: string): string[];
  /** Returns a row if a trigger, a rule or a view may make the table hold something other than what is inserted. */
  rewritesInserts(quotedTable: string): Sql;
  /** Whatever would make a delete from staging do more than remove its rows. */
  findDeleteEffects(db: Db, staging: Table, history: Table): Promise<DeleteEffect[]>;
  /** A column whose real values this login cannot read. Unset where the warehouse has no masks. */
  findMask?(db: Db, table: Table): Promise<MaskedColumn | undefined>;
  /**
   * Finds a value that history's type would change or reject, and gives it as text. `values` is a FROM item whose column
   * `v` holds the staged values that are not null. Most values are tested by a cast to history's type and back. Text is
   * compared by what it says instead, since "12.5" and "12.50" are the same number.
   */
  findChangedValue(tx: Db, values: string, column: MovedColumn): Promise<string | undefined>;
}

export interface MaskedColumn {
  table: string;
  column: string;
}

export function listColumnNames(
  quote: (name: string) => string,
  columns: MovedColumn[],
  side: keyof MovedColumn,
  prefix = '',
): string {
  return columns.map((column) => prefix + quote(column[side].name)).join(', ');
}
