import { advise } from '../src/commands/advise/advise.ts';
import type { Warehouse } from '../src/warehouse/db.ts';
import { raw } from '../src/warehouse/sql.ts';
import { timed } from './support.ts';

const TABLE = 'bench_advice';

/**
 * The time of advice on seven columns over that of COUNT(DISTINCT) on one, which has a value for every 50 rows.
 * For DuckDB and PostgreSQL. It creates and drops its own table.
 */
export async function adviseRatio(warehouse: Warehouse, rows: number): Promise<number> {
  await warehouse.run(
    raw(`CREATE TABLE ${TABLE} AS SELECT i AS id,
      DATE '2022-01-01' + CAST(FLOOR(i * 1460.0 / ${rows}) AS int) AS sold_on,
      CASE WHEN i % 10 = 0 THEN DATE '2022-01-01' + CAST(i % 1460 AS int) END AS returned_on,
      CAST(i * 7919 % ${Math.ceil(rows / 50)} AS int) AS customer,
      CAST(CASE WHEN i % 5 > 0 THEN 1 ELSE i % 10000 END AS int) AS store,
      CASE WHEN i % 3 = 0 THEN 'web' ELSE 'shop' END AS channel,
      CAST(i % 9973 * 0.01 AS decimal(9, 2)) AS amount
      FROM generate_series(CAST(1 AS bigint), ${rows}) AS series(i)`),
  );
  try {
    // Otherwise the first to read the new rows would pay for caching them.
    await warehouse.query(raw(`SELECT MAX(customer) FROM ${TABLE}`));
    const plain = await timed(() => warehouse.query(raw(`SELECT COUNT(DISTINCT customer) FROM ${TABLE}`)));
    return (await timed(() => advise(warehouse, TABLE, { engine: 'ssas' }))) / plain;
  } finally {
    await warehouse.run(raw(`DROP TABLE ${TABLE}`));
  }
}
