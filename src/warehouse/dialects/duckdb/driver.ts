import { resolve } from 'node:path';
import { DuckDBInstance, type DuckDBValue, ResultReturnType, timestampValue } from '@duckdb/node-api';
import pLimit from 'p-limit';
import { interruptible } from '../../../common/cancellation.ts';
import { badInput, Failure } from '../../../common/failure.ts';
import type { Warehouse } from '../../db.ts';
import type { Value } from '../../sql.ts';
import { classifyColumn } from '../column-types.ts';
import { dbOver, type Execute, transactionOn, warehouseOver } from '../driver.ts';
import { DUCKDB } from './dialect.ts';

const MEMORY = ':memory:';
/** DuckDB would name the catalog after the file, and then could not tell it from a schema of that name. */
const CATALOG = '"cubekeeper warehouse"';
/** Two instances of one file would corrupt it, so everything in a process shares one. */
const files = new Map<string, Database>();

class Database {
  users = 0;
  readonly oneAtATime = pLimit(1);
  private instance?: Promise<DuckDBInstance>;

  constructor(private readonly path: string) {}

  async connected<T>(work: (execute: Execute) => Promise<T>): Promise<T> {
    const connection = await (await (this.instance ??= this.open())).connect();
    try {
      await connection.run(`USE ${CATALOG}`);
      return await work(async (statement) => {
        const { text, values } = statement.render((position) => `$${position}`);
        const reader = await interruptible(
          () => connection.runAndReadAll(text, values.length > 0 ? values.map(bind) : undefined),
          () => connection.interrupt(),
        );
        const rows = reader.getRowObjectsJS();
        for (const row of rows) for (const key in row) if (typeof row[key] === 'bigint') row[key] = String(row[key]);
        return {
          rows,
          changed: reader.returnType === ResultReturnType.CHANGED_ROWS ? reader.rowsChanged : 0,
          columns: () => reader.columnNames().map((name, i) => classifyColumn(name, reader.columnType(i).toString())),
        };
      });
    } finally {
      connection.closeSync();
    }
  }

  async release(): Promise<void> {
    if (--this.users > 0) return;
    const instance = await this.instance?.catch(() => undefined);
    if (this.users > 0) return;
    files.delete(this.path);
    instance?.closeSync();
  }

  private async open(): Promise<DuckDBInstance> {
    try {
      const instance = await DuckDBInstance.create(MEMORY, { autoinstall_known_extensions: 'false' });
      const connection = await instance.connect();
      await connection.run(`SET GLOBAL TimeZone = 'UTC'; ATTACH '${this.path.replaceAll("'", "''")}' AS ${CATALOG}`);
      connection.closeSync();
      return instance;
    } catch (error) {
      this.instance = undefined;
      const { message } = error as Error;
      if (!/set lock on file|used by another process/i.test(message)) {
        throw badInput(`Cannot open the DuckDB file ${this.path}: ${message}`);
      }
      throw new Failure(
        'Unreachable',
        `The DuckDB file ${this.path} is open in another process, and DuckDB allows only one. ` +
          'Stop that process, or use PostgreSQL or SQL Server to share a warehouse.',
      );
    }
  }
}

export function openDriver(address: string): Warehouse {
  const file = address.slice('duckdb:'.length);
  if (!file) throw badInput('The warehouse "duckdb:" names no file. Write duckdb:FILE, or duckdb::memory:.');
  const path = file === MEMORY ? file : resolve(file);
  const database = files.get(path) ?? new Database(path);
  if (path !== MEMORY) files.set(path, database);
  database.users++;
  let closed: Promise<void> | undefined;
  const connected: Database['connected'] = (work) =>
    closed ? Promise.reject(new Error('The warehouse is closed.')) : database.connected(work);

  return warehouseOver(DUCKDB, {
    execute: (statement) => connected((execute) => execute(statement)),
    // DuckDB has no locks to wait on: overlapping writers would fail.
    transaction: (work) =>
      database.oneAtATime(() => connected((execute) => transactionOn(dbOver(DUCKDB, execute), 'BEGIN', work))),
    close: () => (closed ??= database.release()),
  });
}

function bind(value: Value): DuckDBValue {
  if (value instanceof Date) return timestampValue(BigInt(value.getTime()) * 1000n);
  return typeof value === 'number' && Number.isSafeInteger(value) ? BigInt(value) : (value ?? null);
}
