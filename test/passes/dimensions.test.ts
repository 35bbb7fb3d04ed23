// Multidimensional only: Tabular checks no keys, and its partitions do not depend on dimensions.
import { expect, test } from 'vitest';
import { group, shopSpec, startShop } from '../support/shop.ts';

const asOf = '2026-03-10T12:00';

test('a fact without its member fails its own partition only, and loads once the member exists', async () => {
  const shop = await startShop({ groups: [group('Orders'), group('Visits')] });
  await shop.stage('2026-03-09', '2026-03-10');
  await shop.refresh({ asOf });
  await shop.stage(['2026-03-09', 77], '2026-03-10');
  await shop.visit('2026-03-10');
  const { failure, groups } = await shop.attempt({ asOf });
  expect(failure).toMatchObject({ kind: 'Failed' });
  expect(failure!.message).toMatch(/Sales\/Orders: partition "Orders 2026-03-09".*orders.*product_key.*77/);
  expect(groups).toMatchObject([{ appended: 1, rebuilt: 0 }, { rebuilt: 1 }]);
  expect(shop.layout('Orders')).toEqual({ '2026-03-09': 1, '2026-03-10': 2 });
  await shop.expectEqual('Visits');
  expect(
    await shop.query(`SELECT object_name FROM cubekeeper.run_log WHERE status = 'failed' AND object_name IS NOT NULL`),
  ).toEqual([{ object_name: 'Orders 2026-03-09' }]);

  await shop.stage('2026-03-10');
  expect(await shop.attempt({ asOf })).toMatchObject({
    commits: 1,
    failure: { kind: 'Failed' },
    groups: [{ appended: 1 }, {}],
  });
  await shop.run(`INSERT INTO dw.products VALUES (77, 'c')`);
  await shop.refresh({ asOf });
  await shop.expectEqual('Orders', 'Visits');
});

test('a big load goes in chunks, newest first, and one bad partition costs only itself', async () => {
  const shop = await startShop();
  const dates = Array.from({ length: 100 }, (_, i) => new Date(Date.UTC(2026, 0, 1 + i)).toISOString().slice(0, 10));
  await shop.stage(...dates.map((date, i): [string, number] => [date, i === 5 ? 99 : 1]));
  const oldest: string[] = [];
  shop.sandbox.hooks.afterCommit = () => oldest.push(shop.partitions('Orders')[0]!.name);
  expect((await shop.attempt()).failure?.message).toContain('Orders 2026-01-06');
  expect(oldest[0]).toBe('Orders 2026-03-08');
  expect(shop.cube('Orders').rows).toBe(99);
  await shop.run(`INSERT INTO dw.products VALUES (99, 'c')`);
  expect(await shop.refresh()).toMatchObject({ commits: 1, groups: [{ rebuilt: 1 }] });
  await shop.expectEqual('Orders');
});

test('a member that arrives with its fact just after the comparison brings one more update', async () => {
  const shop = await startShop({ groups: [group('Visits')] });
  await shop.visit('2026-03-10');
  await shop.refresh({ asOf });
  await shop.visit('2026-03-10');
  shop.onNextWrite(async () => {
    await shop.run(`INSERT INTO dw.products VALUES (9, 'c')`);
    await shop.visit(['2026-03-10', 9]);
  });
  expect(await shop.refresh({ asOf })).toMatchObject({ commits: 1, dimensions: ['Product'] });
  await shop.expectEqual('Visits');
});

test.each([false, true])(
  'an update that drops indexes rebuilds them without reading facts (stamps move: %s)',
  async (indexingMovesStamp) => {
    const shop = await startShop({ switches: { indexingMovesStamp } });
    await shop.stage('2026-03-09', '2026-03-10');
    await shop.refresh({ asOf });
    await shop.run(`UPDATE dw.products SET category = 'b' WHERE product_key = 1`);
    shop.onNextCommit(() => 'drop-after');
    await shop.refresh({ asOf });
    expect(await shop.refresh({ asOf })).toMatchObject({ commits: 0 });
    expect(shop.partitions('Orders').map((each) => each.indexed)).toEqual([true, true]);
    expect(shop.sandbox.state().rowsLoaded).toBe(2);
  },
);

test('cubes that share a dimension stay queryable through its update and its ProcessFull', async () => {
  const spec = shopSpec();
  const [orders, , visits] = spec.cubes[0]!.measureGroups;
  spec.cubes = [
    { name: 'Sales', measureGroups: [orders!] },
    { name: 'Web', measureGroups: [visits!] },
  ];
  const shop = await startShop({ spec });
  await shop.stage('2026-03-09', '2026-03-10');
  await shop.visit('2026-03-10');
  await shop.sandbox.processAll();
  await shop.refresh({ asOf });
  shop.sandbox.hooks.afterCommit = () =>
    expect(shop.sandbox.state().partitions.every((each) => each.processed)).toBe(true);
  await shop.stage('2026-03-10');
  const answer = await shop.request({ objectType: 'dimension', objectName: 'product', processType: 'ProcessFull' });
  expect(answer).toEqual({ returnCode: 0, message: 'Done: 1 dimension processed, 3 rows loaded.' });
  await shop.expectEqual('Orders');
  expect(shop.cube('Visits').rows).toBe(1);

  shop.sandbox.hooks.afterCommit = undefined;
  const product = '<Object><DatabaseID>Shop 1</DatabaseID><DimensionID>Product</DimensionID></Object>';
  await shop.sandbox.execute(`<Process>${product}<Type>ProcessFull</Type></Process>`);
  expect(shop.cube('Orders').rows).toBe(0);
  await shop.refresh();
  await shop.expectEqual('Orders');
});
