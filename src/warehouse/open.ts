import type { Warehouse } from './db.ts';

/** Loads only the driver that is needed. Nothing connects before the first statement, so the database may be down. */
export async function openWarehouse(url: string): Promise<Warehouse> {
  const address = url.trim();
  if (/^duckdb:/i.test(address)) {
    return (await import('./drivers/duckdb.ts')).openDuckDb(address.slice('duckdb:'.length));
  }
  if (/^postgres(ql)?:\/\//i.test(address)) return (await import('./drivers/postgres.ts')).openPostgres(address);
  return (await import('./drivers/mssql.ts')).openSqlServer(address);
}
