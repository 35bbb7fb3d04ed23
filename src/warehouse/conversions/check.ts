// Where a column's type differs between staging and history, the warehouse converts values, and may do so by rounding.
import { cancellationSignal } from '../../common/cancellation.ts';
import { classify } from '../../common/classify.ts';
import { badInput } from '../../common/failure.ts';
import { clip } from '../../common/text.ts';
import type { Db } from '../db.ts';
import type { Dialect } from '../dialect.ts';
import type { Carried } from '../staging.ts';
import { type Table, type TableColumn, tableLabel } from '../tables.ts';
import { findChangedInDuckDb } from './duckdb.ts';
import { findChangedInSqlServer } from './mssql.ts';
import { findChangedInPostgres } from './postgres.ts';

const LONGEST_VALUE = 100;

/**
 * Finds a value that history's type would change or reject, and gives it as text. `values` is a FROM item whose column
 * `v` holds the staged values that are not null. Most values are tested by a cast to history's type and back. Text is
 * compared by what it says instead, since "12.5" and "12.50" are the same number.
 */
const FIND_CHANGED: Record<Dialect['name'], (tx: Db, values: string, column: Carried) => Promise<string | undefined>> =
  {
    mssql: findChangedInSqlServer,
    postgres: findChangedInPostgres,
    duckdb: findChangedInDuckDb,
  };

const describeType = ({ declared, collation }: TableColumn): string =>
  collation ? `${declared} COLLATE ${collation}` : declared;

/** Refuses the rows of the table `taken` unless history would store each value as it was staged. */
export async function ensureValuesKept(
  tx: Db,
  taken: string,
  staging: Table,
  history: Table,
  carried: Carried[],
): Promise<void> {
  for (const column of carried) {
    const [from, to] = [describeType(column.staged), describeType(column.stored)];
    if (from === to) continue;
    const name = tx.dialect.quote(column.staged.name);
    const values = `(SELECT ${name} AS v FROM ${taken} WHERE ${name} IS NOT NULL) AS staged`;
    const problem = await FIND_CHANGED[tx.dialect.name](tx, values, column).then(
      (value) => value !== undefined && `which cannot hold the value "${clip(value, LONGEST_VALUE)}" unchanged`,
      explainFailedCast,
    );
    if (!problem) continue;
    throw badInput(
      `Column "${column.staged.name}" is ${from} in ${tableLabel(staging)} but ${to} in ${tableLabel(history)}, ` +
        `${problem}. No row was moved. Give the column a type in history that holds the value, or correct it in staging.`,
    );
  }
}

function explainFailedCast(error: unknown): string {
  const { transient, message } = classify(error);
  if (transient || cancellationSignal()?.aborted) throw error;
  return `and a value does not convert (${message})`;
}
