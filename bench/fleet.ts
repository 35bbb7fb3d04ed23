// A database of any number of staged measure groups, each with tables of its own.
import { expect, inject } from 'vitest';
import { buildModel } from '../src/sandbox/model-builder.ts';
import type { RigOptions } from '../test/support/rig.ts';
import { startTemporalRig } from '../test/support/temporal.ts';
import { POSTGRES } from './support.ts';

export const AS_OF = '2026-03-10T12:00';

export async function startFleet(size: number, options: Partial<RigOptions> = {}) {
  const names = Array.from({ length: size }, (_, i) => `g${i}`);
  const measureGroups = names.map((name) => ({
    name,
    table: `dw.${name}`,
    dimensions: { Product: 'product_key' },
    measures: [
      { name: `${name} Count`, aggregate: 'Rows' as const },
      { name: `${name} Amount`, aggregate: 'Sum' as const, column: 'amount' },
    ],
  }));
  const facts = '(sold_at timestamp, product_key int, amount int)';
  const rig = await startTemporalRig({
    database: 'Shop',
    warehouse: POSTGRES,
    temporal: inject('stockTemporal'),
    timeouts: { retryMs: 1000 },
    model: buildModel({
      database: 'Shop',
      dimensions: [{ name: 'Product', table: 'dw.products', key: 'product_key' }],
      cubes: [{ name: 'Sales', measureGroups }],
    }),
    tables: () => [
      'CREATE SCHEMA dw; CREATE SCHEMA stage; CREATE TABLE dw.products AS SELECT 1 AS product_key',
      ...names.map(
        (name) =>
          `CREATE TABLE dw.${name} ${facts}; CREATE INDEX ON dw.${name} (sold_at); CREATE TABLE stage.${name} ${facts}`,
      ),
    ],
    groups: names.map((name) => ({
      cube: 'Sales',
      name,
      table: `dw.${name}`,
      staging: `stage.${name}`,
      replaces: [name],
      partitions: { by: 'sold_at', grain: 'day' },
    })),
    ...options,
  });
  rig.sandbox.hooks.onCommand = undefined;
  /** Spreads rows over the `days` that end on the day of AS_OF. */
  const fill = (schema: 'dw' | 'stage', rows: number, days = 1) =>
    rig.run(
      names
        .map(
          (name) =>
            `INSERT INTO ${schema}.${name} SELECT TIMESTAMP '2026-03-10 09:00' - (i % ${days}) * INTERVAL '1 day', 1, i % 97 FROM generate_series(1, ${rows}) AS i`,
        )
        .join(';'),
    );
  async function expectEqual() {
    for (const name of names) {
      const [table] = await rig.query(`SELECT COUNT(*) AS n, SUM(amount) AS total FROM dw.${name}`);
      const cube = rig
        .partitions(name)
        .reduce((sum, each) => [sum[0]! + each.rows, sum[1]! + each.sums[`${name} Amount`]!], [0, 0]);
      expect(cube).toEqual([Number(table!.n), Number(table!.total)]);
    }
  }
  return { ...rig, names, fill, expectEqual, pass: () => rig.refresh({ asOf: AS_OF }) };
}
