import { importOptional } from '../common/optional-package.ts';
import type { Warehouse } from './db.ts';
import type { Dialect } from './dialect.ts';
import { MSSQL } from './dialects/mssql/dialect.ts';

/** One line for each warehouse. The first that matches the address is used, and only its driver is loaded. */
const WAREHOUSES: [address: RegExp, load: () => Promise<{ openDriver: (address: string) => Warehouse }>][] = [
  [/^duckdb:/i, () => importOptional('@duckdb/node-api', 'A duckdb: warehouse', import('./dialects/duckdb/driver.ts'))],
  [/^postgres(ql)?:\/\//i, () => import('./dialects/postgres/driver.ts')],
  // A SQL Server connection string has no prefix, so it comes last.
  [/^/, () => import('./dialects/mssql/driver.ts')],
];

/** For advice that is given while no warehouse is open. */
export const DEFAULT_DIALECT: Dialect = MSSQL;

/** Nothing connects before the first statement, so the database may be down. */
export async function openWarehouse(url: string): Promise<Warehouse> {
  const address = url.trim();
  const [, load] = WAREHOUSES.find(([pattern]) => pattern.test(address))!;
  return (await load()).openDriver(address);
}
