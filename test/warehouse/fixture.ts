import { afterAll, beforeAll, expect } from 'vitest';
import type { GroupSettings, RollingPartitions } from '../../src/config/settings.ts';
import type { Range } from '../../src/planning/ranges.ts';
import type { Db, Warehouse } from '../../src/warehouse/db.ts';
import { OWN_SCHEMA } from '../../src/warehouse/dialect.ts';
import { moveRows } from '../../src/warehouse/move.ts';
import type { Source } from '../../src/warehouse/source.ts';
import { raw } from '../../src/warehouse/sql.ts';
import { describeOn, EVERY_WAREHOUSE } from '../support/warehouses.ts';

type DialectName = 'mssql' | 'postgres' | 'duckdb';
const DIALECTS: Record<string, DialectName> = { DuckDB: 'duckdb', PostgreSQL: 'postgres', 'SQL Server': 'mssql' };

class Fixture {
  db!: Warehouse;
  private names = 0;

  constructor(readonly dialect: DialectName) {}

  /** The T-SQL spelling, PostgreSQL's, and DuckDB's where that differs. */
  pick<T>(mssql: T, postgres: T, duckdb = postgres): T {
    return { mssql, postgres, duckdb }[this.dialect];
  }

  get datetime() {
    return this.pick('datetime2', 'timestamp');
  }

  async run(...statements: string[]) {
    for (const statement of statements) await this.db.run(raw(statement));
  }

  async table(columns: string, ...rows: string[]) {
    const name = `t${++this.names}`;
    await this.run(`CREATE TABLE ${name} (${columns})`);
    if (rows.length > 0) await this.insert(name, ...rows);
    return name;
  }

  insert(table: string, ...rows: string[]) {
    return this.run(`INSERT INTO ${table} VALUES ${rows.map((row) => `(${row})`).join(', ')}`);
  }

  /** One column of a query's rows, in ascending order. */
  async numbers(query: string, column = 'id') {
    const rows = await this.db.query<Record<string, unknown>>(raw(query));
    return rows.map((row) => Number(row[column])).sort((a, b) => a - b);
  }

  /** Another client's transaction, which stays open until it is committed. */
  async begin() {
    let release!: () => void;
    let ended!: Promise<void>;
    const tx = await new Promise<Db>((opened, failed) => {
      ended = this.db.transaction((each) => new Promise<void>((done) => ((release = done), opened(each))));
      ended.catch(failed);
    });
    return { run: (statement: string) => tx.run(raw(statement)), commit: () => (release(), ended) };
  }

  move({ staging, table }: Source, cap = 1000) {
    const copyName = `copy${++this.names}`;
    return this.db.transaction((tx) => moveRows(tx, { staging: staging!, history: table, copyName, cap }));
  }
}

/** Runs a suite on a fresh database of every warehouse within reach. */
export function onEveryWarehouse(subject: string, suite: (fixture: Fixture) => void) {
  describeOn(EVERY_WAREHOUSE, `${subject} on $name`, (warehouse) => {
    const fixture = new Fixture(DIALECTS[warehouse.name]!);
    let created: Awaited<ReturnType<typeof warehouse.create>>;
    beforeAll(async () => {
      created = await warehouse.create();
      fixture.db = created.warehouse;
      await fixture.run(fixture.db.dialect.createSchema(OWN_SCHEMA));
    }, 120_000);
    afterAll(() => created.drop(), 120_000);
    suite(fixture);
  });
}

export function single(table: string, more: Partial<GroupSettings> = {}): GroupSettings {
  const defaults = { timeZone: 'UTC', verify: true, replaces: [], ignores: [], adopts: [] };
  return { ...defaults, table, partitions: { kind: 'single' }, ...more };
}

/** Partitioned by the column `sold`. */
export function rolling(table: string, more: Partial<GroupSettings> = {}, layout: Partial<RollingPartitions> = {}) {
  return single(table, { partitions: { kind: 'rolling', by: 'sold', grain: 'day', ...layout }, ...more });
}

export const tick = (time: string) => Date.parse(time.includes('T') ? `${time}Z` : time);
export const between = (from: string, to: string) => ({ from: tick(from), to: tick(to) });
export const refusal = (message: RegExp) => ({ kind: 'BadInput', message: expect.stringMatching(message) });

/** The row count, and the sum of each column that the source was opened to sum. */
export async function totalOf(source: Source, ranges: Range[]) {
  const { rows, sums } = await source.total(ranges);
  return { rows, sums: Object.values(sums).map(([value]) => Number(value)) };
}
