import { expect, test } from 'vitest';
import { checkGroup } from '../../src/commands/doctor/group.ts';
import { compareGroups } from '../../src/commands/verify.ts';
import { group, type Sale, shopSpec, startShop, unchecked } from '../support/shop.ts';

const orders = (count: number) => group('Orders', { partitions: { hash: 'amount', count }, verify: false });
const sales = (rows: number) => Array<Sale>(rows).fill(null);

test('a hashed group equals its table after every commit: appends, a lost reply and a change of count', async () => {
  const shop = await startShop({ spec: shopSpec(unchecked), groups: [orders(4)] });
  const commits: object[] = [];
  shop.sandbox.hooks.afterCommit = () => void commits.push(shop.cube('Orders'));
  /** Every commit of a pass must leave the cube equal to the table, whose rows move before the first. */
  const pass = async (expectedCommits = 1) => {
    const { groups } = await shop.refresh();
    expect(commits.splice(0)).toEqual(Array(expectedCommits).fill(await shop.totalsOf('dw.orders')));
    await shop.expectEqual('Orders');
    return groups[0];
  };

  await shop.stage(...sales(200));
  await shop.run('INSERT INTO stage.orders (product_key, amount) VALUES (1, NULL), (1, -8)');
  await pass();
  expect(Object.keys(shop.layout('Orders'))).toEqual(['1 of 4', '2 of 4', '3 of 4', '4 of 4']);

  await shop.stage(...sales(30));
  expect(await pass()).toMatchObject({ appended: 4, rebuilt: 0, rowsLoaded: 30 });

  await shop.stage(...sales(1));
  shop.onNextCommit(() => 'drop-after');
  expect(await pass(2)).toMatchObject({ appended: 0, rebuilt: 1 });

  // More buckets than one chunk of a first load holds.
  await shop.apply([orders(30)]);
  await shop.stage(...sales(10));
  expect(await pass()).toMatchObject({ rowsLoaded: 243, dropped: 4 });
  expect(shop.partitions('Orders').length).toBeGreaterThan(25);

  expect(await compareGroups(shop.services, {})).toMatchObject([{ status: 'equal' }]);
  const config = shop.services.config.databases[0]!.measureGroups[0]!;
  const checks = await checkGroup(config, shop.services.olap('Shop'), shop.warehouse);
  expect(checks.find(({ check }) => check === 'sizes')).toMatchObject({ status: 'passed' });
});
