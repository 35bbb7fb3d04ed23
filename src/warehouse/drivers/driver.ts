import { cancellationSignal, withCancellation } from '../../common/cancellation.ts';
import type { Column, Db } from '../db.ts';
import type { Dialect } from '../dialect.ts';
import { withoutRows } from '../query-text.ts';
import { raw, type Sql } from '../sql.ts';

export const POOL_SIZE = 20;

/** What a statement gave back. Of several statements, the last counts. */
export interface Result {
  rows: unknown[];
  changed: number;
  columns(): Column[];
}

export function dbOver(dialect: Dialect, execute: (statement: Sql) => Promise<Result>): Db {
  return {
    dialect,
    query: async <Row>(statement: Sql) => (await execute(statement)).rows as Row[],
    run: async (statement) => (await execute(statement)).changed,
    columns: async (query) => (await execute(raw(withoutRows(dialect, query)))).columns(),
  };
}

/** Ends an open transaction. Neither ending can be cancelled, and a failed rollback never hides its cause. */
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
