// What a release left in the warehouse and on the server. Later releases must go on from it without a reload.
import type { Db } from '../../src/warehouse/db.ts';
import { raw } from '../../src/warehouse/sql.ts';
import { CLASSIC, group, shopSpec } from '../support/shop.ts';

export const AS_OF = '2026-03-10T11:30';

export interface Installation {
  /** DuckDB's statements for the cubekeeper schema. */
  definitions: string[];
  /** By table, the user's too. */
  rows: Record<string, Record<string, string | number | boolean | null>[]>;
  /** The Batches that made the partitions and their annotations. */
  commands: string[];
  /** Each partition's and dimension's LastProcessed, by name. */
  stamps: Record<string, string>;
}

/** A staged group with an adopted partition, a compared group and a listed one. */
export function frozenShop() {
  const january = {
    name: 'Jan',
    query: `SELECT * FROM dw.orders WHERE sold_at >= '2026-01-01' AND sold_at < '2026-02-01'`,
  };
  return {
    spec: shopSpec(({ name }) => (name === 'Orders' ? { partitions: [january] } : {})),
    groups: [
      group('Orders', { partitions: CLASSIC, replaces: [], adopts: [{ name: 'Jan', from: '2026-01', to: '2026-01' }] }),
      group('Visits'),
      group('Margins', { table: undefined, staging: undefined, partitions: 'listed' }),
    ],
  };
}

export async function dumpTables(db: Db): Promise<Pick<Installation, 'definitions' | 'rows'>> {
  const texts = async (query: string) => (await db.query<{ text: string }>(raw(query))).map(({ text }) => text);
  const definitions = [];
  for (const kind of ['sequences', 'tables', 'indexes'])
    definitions.push(...(await texts(`SELECT sql AS text FROM duckdb_${kind}() WHERE schema_name = 'cubekeeper'`)));
  const rows: Installation['rows'] = {};
  for (const table of await texts(`SELECT schema_name || '.' || table_name AS text FROM duckdb_tables()`))
    rows[table] = await db.query(raw(`SELECT * FROM ${table}`));
  return { definitions, rows };
}
