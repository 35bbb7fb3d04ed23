import { expect, test } from 'vitest';
import { compareGroups } from '../../src/commands/verify.ts';
import { readStatus } from '../../src/dashboard/read.ts';
import { buildBim } from '../../src/sandbox/bim-builder.ts';
import { CLASSIC, group, shopSpec, startShop } from '../support/shop.ts';

test('a table with M partitions rolls, keeps awkward SQL intact, and is verified and shown', async () => {
  const query = `SELECT * FROM {{table}} WHERE {{filter}}\nAND 'a "b" #(lf) \\ <&> é' <> ''`;
  const groups = [group('Orders', { cube: undefined, partitions: CLASSIC, query })];
  const shop = await startShop({ model: buildBim(shopSpec(), { m: true }), groups });
  await shop.stage('2026-03-09T08:00', '2026-03-09T22:10', '2026-03-09T23:10');
  await shop.refresh({ asOf: '2026-03-09T23:30' });
  await shop.stage('2026-03-10T00:10', '2026-03-09T23:40');
  expect(await shop.refresh({ asOf: '2026-03-10T00:30' })).toMatchObject({ commits: 1 });
  expect(await shop.refresh({ asOf: '2026-03-10T00:30', audit: true })).toMatchObject({ commits: 0, warnings: [] });
  expect(shop.layout('Orders')).toEqual({ '2026-03-09': 2, '2026-03-09 23h': 2, '2026-03-10 00h': 1 });
  expect(shop.partitions('Orders')[0]!.query).toContain(`'a "b" #(lf) \\ <&> é'`);
  await shop.expectEqual('Orders');
  expect(JSON.stringify(await compareGroups(shop.services, {}))).toContain('"status":"equal"');
  const status = await readStatus({ warehouse: shop.warehouse, databases: ['Shop'], isPaused: async () => false });
  expect(status.groups).toMatchObject([{ rows: 5 }]);
});

test('on Standard edition a table keeps its one partition, and a rolling layout is refused', async () => {
  const groups = [group('Orders', { cube: undefined, partitions: undefined })];
  const shop = await startShop({ model: buildBim(shopSpec()), groups, edition: 'Standard' });
  for (const _ of [1, 2]) {
    await shop.stage('2026-03-09', '2026-03-10');
    await shop.refresh();
    await shop.expectEqual('Orders');
  }
  await shop.apply([group('Orders', { cube: undefined })]);
  expect((await shop.attempt()).failure).toMatchObject({
    kind: 'BadInput',
    message: expect.stringContaining('allows 1'),
  });
});
