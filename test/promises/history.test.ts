// Changes to a table, or to what its query joins, that staging does not announce and a row count does not show.
import { describe, expect, test } from 'vitest';
import { compareGroups } from '../../src/commands/verify.ts';
import { DAILY, group, LISTED, startShop, TABULAR } from '../support/shop.ts';

const asOf = '2026-03-10T12:00';
const MONTHLY = { ...DAILY, grain: 'month' };

describe('a staged group', () => {
  test.each(['is held back', 'is deployed again'])('that %s during a reload ends with every row', async (event) => {
    const shop = await startShop();
    await shop.fill('dw.orders', 20, 20);
    await shop.refresh({ asOf });
    await shop.run('CREATE TABLE dw.kept AS SELECT * FROM dw.orders; DELETE FROM dw.orders');
    if (event === 'is held back') expect((await shop.attempt({ asOf, audit: true })).failure).toBeDefined();
    else await shop.sandbox.redeploy();
    await shop.run(`INSERT INTO dw.orders SELECT * FROM dw.kept WHERE sold_at < '2026-03-10'`);
    await shop.refresh({ asOf });
    await shop.refresh({ asOf });
    await shop.run(`INSERT INTO dw.orders SELECT * FROM dw.kept WHERE sold_at >= '2026-03-10'`);
    await shop.refresh({ asOf });
    await shop.expectEqual('Orders');
  });

  test('loads a row that its join left out, once the member has come', async () => {
    const query = 'SELECT o.* FROM {{table}} o JOIN dw.products p ON p.product_key = o.product_key WHERE {{filter}}';
    const shop = await startShop({ groups: [group('Orders', { query })] });
    for (const product of [1, 4]) {
      await shop.stage(['2026-03-10', product]);
      await shop.refresh({ asOf });
    }
    await shop.run(`INSERT INTO dw.products VALUES (4, 'c')`);
    await shop.refresh({ asOf });
    await shop.expectEqual('Orders');
  });

  test('that is rebuilt rather than appended to counts a row with a new date once', async () => {
    const query =
      'SELECT sold_at, product_key, SUM(amount) AS amount FROM {{table}} WHERE {{filter}} GROUP BY sold_at, product_key';
    const shop = await startShop({ groups: [group('Orders', { query })] });
    await shop.stage(['2026-01-05', 2], ['2026-01-05', 1], ['2026-03-10', 1]);
    await shop.refresh({ asOf });
    await shop.run(`UPDATE dw.orders SET sold_at = '2026-03-10' WHERE product_key = 2`);
    await shop.stage(['2026-03-10', 3]);
    await shop.refresh({ asOf });
    await shop.expectEqual('Orders');
  });

  test('follows two rows that swap months when one month is requested', async () => {
    const shop = await startShop({ groups: [group('Orders', { partitions: MONTHLY })] });
    await shop.stage(['2026-01-05', 2], ['2026-01-06', 1], ['2026-02-05', 3]);
    await shop.refresh({ asOf });
    await shop.run(`UPDATE dw.orders SET sold_at = '2026-02-06' WHERE product_key = 2`);
    await shop.run(`UPDATE dw.orders SET sold_at = '2026-01-07' WHERE product_key = 3`);
    expect(await shop.request({ objectType: 'partition', objectName: 'Orders 2026-02' })).toMatchObject({
      returnCode: 0,
    });
    await shop.expectEqual('Orders');
  });
});

test('beyond the lookback, a backfill does not hide a row that has left', async () => {
  const shop = await startShop({ groups: [group('Visits', { lookback: '1 day' })] });
  await shop.visit(['2026-01-05', 2], '2026-01-05', '2026-02-01');
  await shop.refresh({ asOf });
  await shop.run(`UPDATE dw.visits SET sold_at = '2026-03-10' WHERE product_key = 2`);
  await shop.visit('2026-02-01');
  await shop.refresh({ asOf });
  await shop.expectEqual('Visits');
});

test('a query that mixes dates keeps its rows while a table that it joins is empty', async () => {
  const query = `SELECT DISTINCT v.sold_at, v.product_key, v.amount FROM {{table}} v
    JOIN dw.orders o ON o.product_key = v.product_key WHERE {{filter}}`;
  const shop = await startShop({ groups: [group('Visits', { query })] });
  await shop.fill('dw.visits', 5, 10);
  await shop.fill('dw.orders', 1, 1);
  await shop.refresh({ asOf });
  await shop.run('DELETE FROM dw.orders');
  expect((await shop.attempt({ asOf, audit: true })).failure?.message).toContain('--confirm-drop');
  expect(shop.cube('Visits').rows).toBe(50);
  await shop.fill('dw.orders', 1, 1);
  await shop.refresh({ asOf });
  await shop.expectEqual('Visits');
});

describe('a listed group', () => {
  test('commits the partitions that exchange rows together, however many they are', async () => {
    const shop = await startShop({ groups: [group('Visits', LISTED)] });
    for (let i = 1; i <= 30; i++) await shop.list(`P${i}`, `SELECT * FROM dw.visits WHERE sign = ${i}`);
    await shop.run(`INSERT INTO dw.visits SELECT '2026-03-01', 1, i, i FROM generate_series(1, 30) AS t(i)`);
    await shop.refresh();
    const committed: number[] = [];
    shop.sandbox.hooks.afterCommit = () => void committed.push(shop.cube('Visits').rows);
    await shop.run('UPDATE dw.visits SET sign = 1 WHERE sign > 15');
    await shop.run('UPDATE cubekeeper.listed_partition SET requires_process = true');
    await shop.refresh();
    expect(new Set(committed)).toEqual(new Set([30]));
    await shop.expectEqual('Visits');
  });

  test('with verify: false still loads what verify has found missing', async () => {
    const shop = await startShop({ groups: [group('Visits', { ...LISTED, verify: false })] });
    await shop.visit('2026-03-09');
    await shop.list('All', 'SELECT * FROM dw.visits');
    await shop.refresh();
    await shop.visit('2026-03-10');
    expect(await compareGroups(shop.services, {})).toMatchObject([{ status: 'different' }]);
    await shop.refresh();
    await shop.expectEqual('Visits');
  });
});

// The Tabular model holds amounts as Currency, which rounds each one.
test.skipIf(TABULAR)('verify finds three cents in a hundred thousand rows', async () => {
  const shop = await startShop();
  await shop.run('ALTER TABLE dw.orders ALTER amount TYPE decimal(12, 2)');
  await shop.fill('dw.orders', 2, 50_000);
  await shop.insert('dw.orders', [['2026-03-10', 2, 10]]);
  await shop.refresh({ asOf });
  await shop.run('UPDATE dw.orders SET amount = 10.03 WHERE product_key = 2');
  expect(await compareGroups(shop.services, {})).toMatchObject([{ status: 'different' }]);
});
