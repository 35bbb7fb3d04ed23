import type { Dialect } from './dialect.ts';
import type { Sql } from './sql.ts';

export type ColumnKind =
  'integer' | 'decimal' | 'float' | 'text' | 'boolean' | 'date' | 'datetime' | 'datetimeoffset' | 'binary' | 'other';

export interface Column {
  name: string;
  kind: ColumnKind;
  /** The server's own name for the type. */
  type: string;
}

/**
 * A pool, or one transaction. On every driver, `int` arrives as a number, 64-bit integers as strings, booleans as
 * booleans, and zoneless timestamps as Dates read in UTC.
 */
export interface Db {
  dialect: Dialect;
  query<Row>(statement: Sql): Promise<Row[]>;
  /** Returns the number of rows changed. */
  run(statement: Sql): Promise<number>;
  /** The columns that a query returns, without reading a row. */
  columns(query: string): Promise<Column[]>;
}

export interface Warehouse extends Db {
  /** Commits when `work` returns, and rolls back when it throws. */
  transaction<T>(work: (tx: Db) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}
