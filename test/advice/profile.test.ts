import { afterAll, beforeAll, expect, test } from 'vitest';
import { advise } from '../../src/commands/advise/advise.ts';
import { profileTable } from '../../src/warehouse/profile.ts';
import { raw } from '../../src/warehouse/sql.ts';
import { resolveTable } from '../../src/warehouse/tables.ts';
import { describeOn, EVERY_WAREHOUSE } from '../support/warehouses.ts';

const ODD = `o'dd" name`;

describeOn(EVERY_WAREHOUSE, 'on $name', (server) => {
  let db, drop;
  beforeAll(async () => {
    ({ warehouse: db, drop } = await server.create());
    const { quote, types } = db.dialect;
    const date = (days) =>
      server.name === 'SQL Server'
        ? `DATEADD(day, ${days}, CAST('20240101' AS date))`
        : `DATE '2024-01-01' + (${days})`;
    for (const statement of [
      'CREATE TABLE digits (d int)',
      'INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)',
      `CREATE TABLE sales (returned date, sold ${types.instant}, store int, ${quote(ODD)} ${types.text}, customer int, amount decimal(9, 2))`,
      `INSERT INTO sales SELECT CASE WHEN i % 10 = 0 THEN ${date('i % 500')} END, ${date('i % 500')},
         CASE WHEN i % 5 > 0 THEN 1 ELSE i END, CASE WHEN i % 2 = 0 THEN 'web' ELSE 'shop' END, i % 2000, i * 0.01
       FROM (SELECT a.d + 10 * b.d + 100 * c.d + 1000 * e.d AS i FROM digits a, digits b, digits c, digits e) n`,
      'CREATE VIEW sales_view AS SELECT * FROM sales',
      'CREATE TABLE vacant (id int)',
      `CREATE TABLE flags (flag ${types.boolean})`,
      'INSERT INTO flags VALUES (NULL)',
    ])
      await db.run(raw(statement));
  }, 60_000);
  afterAll(() => drop());

  test('measures a small table exactly, and ranks its date first', async () => {
    const report = await advise(db, 'SALES', { engine: 'ssas', joins: ['Customer'] });
    expect(report).toMatchObject({
      rows: 10_000,
      estimated: false,
      growth: { by: 'sold', to: '2025-05-14', rowsPerDay: 20 },
    });
    expect(report.keys.map((key) => key.column)).toEqual(['sold', 'returned']);
    expect(report.columns).toMatchObject([
      { distinct: 50, nullShare: 0.9 },
      { distinct: 500 },
      { distinct: 2001, topShare: 0.8 },
      { name: ODD, distinct: 2 },
      { distinct: 2000 },
      { distinct: 10_000 },
    ]);
  });

  test('estimates from a sample, even of a view', async () => {
    const { rows, estimated, sampledRows, columns } = await profileTable(
      db,
      await resolveTable(db, 'sales_view'),
      3000,
    );
    expect([rows, estimated]).toEqual([10_000, true]);
    // The server draws the sample, so each margin is over six standard deviations.
    expect(Math.abs(sampledRows - 3000)).toBeLessThan(400);
    expect(columns[0].nullShare).toBeCloseTo(0.9, 1);
    expect(columns[2].topShare).toBeCloseTo(0.8, 1);
    expect(Math.abs(columns[4].distinct - 2000)).toBeLessThan(400);
    expect(columns[5].distinct).toBe(10_000);
  });

  test('answers plainly where there is nothing to advise', async () => {
    expect((await advise(db, 'vacant', { engine: 'ssas' })).verdict).toBe('empty');
    expect((await advise(db, 'vacant', { engine: 'microstrategy', cores: 8 })).verdict).toBe('empty');
    expect((await advise(db, 'flags', { engine: 'ssas' })).verdict).toBe('no usable key');
    await expect(advise(db, 'sales', { engine: 'ssas', filtered: ['sld'] })).rejects.toThrow(
      /"sld" is not in .*mean "sold"/,
    );
    await expect(advise(db, 'sales', { engine: 'microstrategy' })).rejects.toThrow('needs --cores');
  });
});
