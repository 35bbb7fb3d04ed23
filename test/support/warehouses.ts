import { randomBytes } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, test } from 'vitest';
import type { Warehouse } from '../../src/warehouse/db.ts';
import { openWarehouse } from '../../src/warehouse/open.ts';
import { raw } from '../../src/warehouse/sql.ts';

interface TestWarehouse {
  url: string;
  warehouse: Warehouse;
  drop: () => Promise<void>;
}

async function opened(url: string, remove: () => Promise<void>): Promise<TestWarehouse> {
  const warehouse = await openWarehouse(url);
  return { url, warehouse, drop: () => warehouse.close().then(remove) };
}

async function administer(server: string, statement: string): Promise<void> {
  const admin = await openWarehouse(server);
  await admin.run(raw(statement)).finally(() => admin.close());
}

/** `inProcess` says that nothing will open the URL again, so DuckDB needs no file. */
type Create = (options?: { inProcess?: boolean }) => Promise<TestWarehouse>;

async function duckDb({ inProcess = false } = {}): Promise<TestWarehouse> {
  if (inProcess) return opened('duckdb::memory:', async () => undefined);
  const folder = await mkdtemp(join(tmpdir(), 'cubekeeper-'));
  return opened(`duckdb:${join(folder, 'warehouse.duckdb')}`, () => rm(folder, { recursive: true, force: true }));
}

const freshName = () => `cubekeeper_test_${randomBytes(6).toString('hex')}`;

async function postgres(server: string): Promise<TestWarehouse> {
  const name = freshName();
  await administer(server, `CREATE DATABASE ${name}`);
  const url = new URL(server);
  url.pathname = name;
  return opened(url.href, () => administer(server, `DROP DATABASE ${name} WITH (FORCE)`));
}

async function sqlServer(server: string): Promise<TestWarehouse> {
  const name = freshName();
  await administer(server, `CREATE DATABASE ${name}`);
  const login = server.replace(/(^|;)\s*(database|initial catalog)\s*=[^;]*/gi, '');
  return opened(`Database=${name};${login}`, () => administer(server, `DROP DATABASE ${name}`));
}

const { CUBEKEEPER_TEST_POSTGRES: POSTGRES_URL, CUBEKEEPER_TEST_SQLSERVER: SQL_SERVER_URL } = process.env;

interface WarehouseKind {
  name: string;
  /** Gives a fresh, empty database. */
  create: Create;
  /** Its variable is unset. */
  missing?: boolean;
}

export const POSTGRES: WarehouseKind = {
  name: 'PostgreSQL',
  create: () => postgres(POSTGRES_URL!),
  missing: !POSTGRES_URL,
};
export const SQL_SERVER: WarehouseKind = {
  name: 'SQL Server',
  create: () => sqlServer(SQL_SERVER_URL!),
  missing: !SQL_SERVER_URL,
};
export const EVERY_WAREHOUSE: WarehouseKind[] = [{ name: 'DuckDB', create: duckDb }, POSTGRES, SQL_SERVER];
/** The warehouses within reach. Declare tests with `describeOn` or `testOn`, which show the others as skipped. */
export const WAREHOUSES = EVERY_WAREHOUSE.filter(({ missing }) => !missing);

export function describeOn(kinds: WarehouseKind[], title: string, suite: (kind: WarehouseKind) => void): void {
  for (const kind of kinds) describe.skipIf(kind.missing)(title.replace('$name', kind.name), () => suite(kind));
}

export function testOn(kinds: WarehouseKind[], title: string, work: (kind: WarehouseKind) => Promise<void>): void {
  for (const kind of kinds) test.skipIf(kind.missing)(title.replace('$name', kind.name), () => work(kind));
}
