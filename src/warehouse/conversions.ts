// Where a column's type differs between staging and history, the warehouse converts values, and may do so by rounding.
import { cancellationSignal } from '../common/cancellation.ts';
import { classify } from '../common/classify.ts';
import { badInput } from '../common/failure.ts';
import { clip } from '../common/text.ts';
import type { Db } from './db.ts';
import type { MovedColumn } from './staging.ts';
import { type Table, type TableColumn, tableLabel } from './tables.ts';

const LONGEST_VALUE = 100;

const describeType = ({ declared, collation }: TableColumn): string =>
  collation ? `${declared} COLLATE ${collation}` : declared;

/** Refuses the rows of the table `taken` unless history would store each value as it was staged. */
export async function ensureValuesKept(
  tx: Db,
  taken: string,
  staging: Table,
  history: Table,
  carried: MovedColumn[],
): Promise<void> {
  for (const column of carried) {
    const [from, to] = [describeType(column.staged), describeType(column.stored)];
    if (from === to) continue;
    const name = tx.dialect.quote(column.staged.name);
    const values = `(SELECT ${name} AS v FROM ${taken} WHERE ${name} IS NOT NULL) AS staged`;
    const problem = await tx.dialect.move
      .findChangedValue(tx, values, column)
      .then(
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
