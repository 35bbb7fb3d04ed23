// What the drivers have in common.
import { cancellationSignal, withCancellation } from '../../common/cancellation.ts';
import { classify, listCauses } from '../../common/classify.ts';
import { Failure } from '../../common/failure.ts';
import type { Column, Db, Warehouse } from '../db.ts';
import type { Dialect, ErrorSigns } from '../dialect.ts';
import { withoutRows } from '../query-text.ts';
import { raw, type Sql } from '../sql.ts';

export const POOL_SIZE = 20;

/** What a statement gave back. Of several statements, the last counts. */
export interface Result {
  rows: unknown[];
  changed: number;
  columns(): Column[];
}

export type Execute = (statement: Sql) => Promise<Result>;

export function dbOver(dialect: Dialect, send: Execute): Db {
  const execute: Execute = (statement) => explainTransient(dialect, send(statement));
  return {
    dialect,
    query: async <Row>(statement: Sql) => (await execute(statement)).rows as Row[],
    run: async (statement) => (await execute(statement)).changed,
    columns: async (query) => (await execute(raw(withoutRows(dialect, query)))).columns(),
  };
}

export function warehouseOver(
  dialect: Dialect,
  driver: { execute: Execute } & Pick<Warehouse, 'transaction' | 'close'>,
): Warehouse {
  return {
    ...dbOver(dialect, driver.execute),
    // Connecting, beginning and committing can fail too.
    transaction: (work) => explainTransient(dialect, driver.transaction(work)),
    close: driver.close,
  };
}

/** Turns an error that the dialect lists as worth retrying into a `Failure`. Any other error is thrown as it is. */
async function explainTransient<T>({ errors }: Dialect, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof Failure) throw error;
    const matches = ({ codes = [], text }: ErrorSigns): boolean =>
      listCauses(error).some(
        ({ code = '', number = 0, message = '' }) =>
          codes.includes(code) || codes.includes(number) || text?.test(message),
      );
    if (matches(errors.busy)) throw new Failure('Busy', classify(error).message);
    if (matches(errors.unreachable)) throw new Failure('Unreachable', classify(error).message);
    throw error;
  }
}

/** Runs `work` and commits, or rolls back. Neither can be cancelled, and a failed rollback never hides `work`'s error. */
export async function settle<T>(
  work: () => Promise<T>,
  end: { commit(): Promise<unknown>; rollback(): Promise<unknown> },
): Promise<T> {
  try {
    const result = await work();
    cancellationSignal()?.throwIfAborted();
    await withCancellation(undefined, () => end.commit());
    return result;
  } catch (error) {
    await withCancellation(undefined, () => end.rollback()).catch(() => undefined);
    throw error;
  }
}

/** For drivers that take transaction control as text. */
export async function transactionOn<T>(tx: Db, begin: string, work: (tx: Db) => Promise<T>): Promise<T> {
  return settle(
    async () => {
      await tx.run(raw(begin));
      const result = await work(tx);
      // After an error that `work` swallowed, COMMIT would roll back and report success. This fails instead.
      await tx.run(raw('SELECT 1'));
      return result;
    },
    { commit: () => tx.run(raw('COMMIT')), rollback: () => tx.run(raw('ROLLBACK')) },
  );
}
