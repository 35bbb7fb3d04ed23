import { chunks } from '../common/collections.ts';
import type { Db } from '../warehouse/db.ts';
import { join, type Sql, type Value } from '../warehouse/sql.ts';

const MOST_VALUES = 1000;

/** Runs a statement with an IN list, in as many parts as SQL Server's limit on parameters needs. */
export async function runFor(db: Db, values: Value[], statement: (list: Sql) => Sql): Promise<void> {
  for (const chunk of chunks(values, MOST_VALUES)) await db.run(statement(join(chunk)));
}

export async function queryFor<Row>(db: Db, values: Value[], statement: (list: Sql) => Sql): Promise<Row[]> {
  const rows: Row[] = [];
  for (const chunk of chunks(values, MOST_VALUES)) rows.push(...(await db.query<Row>(statement(join(chunk)))));
  return rows;
}
