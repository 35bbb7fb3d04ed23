import { expect, test } from 'vitest';
import { checkBatchCopy } from '../../src/doctor/batch-copy.ts';
import { group, shopSpec, startShop, unchecked } from '../support/shop.ts';

const asOf = '2026-03-10T12:00';

test('a compared group loads a new period, a changed current one and a changed earlier one, and nothing else', async () => {
  const shop = await startShop({ groups: [group('Visits', { lookback: '2 days' })] });
  const rebuilt = async (at: string) => {
    await shop.run('DELETE FROM cubekeeper.run_log');
    await shop.refresh({ asOf: at });
    await shop.expectEqual('Visits');
    return (await shop.query('SELECT object_name FROM cubekeeper.run_log ORDER BY 1')).map((row) => row.object_name);
  };
  await shop.visit('2026-03-01', '2026-03-08', '2026-03-09', '2026-03-10');
  await shop.refresh({ asOf });
  await shop.run(`UPDATE dw.visits SET amount = amount + 1 WHERE sold_at IN ('2026-03-08', '2026-03-10')`);
  await shop.visit('2026-03-11');
  expect(await rebuilt('2026-03-11T12:00')).toEqual(['Visits 2026-03-08', 'Visits 2026-03-10', 'Visits 2026-03-11']);
  // A month's outage: the lookback reaches to the last pass.
  await shop.run(`DELETE FROM dw.visits WHERE sold_at = '2026-03-10'`);
  await shop.visit('2026-03-20');
  expect(await rebuilt('2026-04-11T12:00')).toEqual(['Visits 2026-03-10', 'Visits 2026-03-20']);
});

test('a change column or a fingerprint query of the user stands in for the checksum', async () => {
  const fingerprint = 'SELECT MAX(sign) FROM {{table}} WHERE {{filter}}';
  const groups = [
    group('Orders', { staging: undefined, changeColumn: 'sign' }),
    group('Margins', { staging: undefined, fingerprint }),
  ];
  const shop = await startShop({ groups });
  await shop.insert('dw.orders', ['2026-03-09', '2026-03-10']);
  await shop.refresh({ asOf });
  await shop.run(`UPDATE dw.orders SET amount = 7, sign = 2 WHERE sold_at = '2026-03-09'`);
  expect((await shop.refresh({ asOf })).groups).toMatchObject([{ rebuilt: 1 }, { rebuilt: 1 }]);
  await shop.expectEqual('Orders', 'Margins');
});

test('the audit finds a row moved between old periods, in steps, and counts it once', async () => {
  const shop = await startShop();
  await shop.stage('2025-01-05', ['2025-01-05', 2], '2025-02-05', '2025-03-05', '2026-03-10');
  await shop.refresh({ asOf });
  await shop.run(`UPDATE dw.orders SET sold_at = '2025-03-06' WHERE product_key = 2`);
  expect(await shop.refresh({ asOf })).toMatchObject({ commits: 0 });
  shop.services.limits.auditRows = 2;
  const audit = await shop.refresh({ asOf, audit: true });
  expect(audit).toMatchObject({ commits: 2, groups: [{ rebuilt: 2, rowsLoaded: 2 }] });
  expect(audit.groups[0]!.unfinished).toBeUndefined();
  await shop.expectEqual('Orders');
});

test('an audit that runs out of time resumes where it stopped', async () => {
  const shop = await startShop({ pace: { auditBudgetMs: 0 } });
  await shop.stage('2025-01-05', '2025-02-05');
  await shop.refresh({ asOf });
  await shop.run('UPDATE dw.orders SET amount = 1');
  shop.services.limits.auditRows = 1;
  expect((await shop.refresh({ asOf, audit: true })).groups).toMatchObject([{ rebuilt: 1, unfinished: 'audit' }]);
  expect((await shop.refresh({ asOf, audit: true })).groups).toMatchObject([{ rebuilt: 1 }]);
  await shop.expectEqual('Orders');
});

test("someone else's processing between the seal and the append is noticed by the count, and repaired", async () => {
  const shop = await startShop();
  await shop.stage('2026-03-10');
  await shop.refresh({ asOf });
  await shop.stage('2026-03-10');
  shop.onNextWrite(() => shop.sandbox.processAll());
  expect((await shop.refresh({ asOf })).groups).toMatchObject([{ appended: 1, rebuilt: 1 }]);
  await shop.expectEqual('Orders');
});

test('a partition that someone else has processed is rebuilt, not appended to', async () => {
  const shop = await startShop({ spec: shopSpec(unchecked) });
  await shop.stage('2026-03-10');
  await shop.refresh({ asOf });
  await shop.stage('2026-03-10');
  shop.sandbox.hooks.intercept = async () => {
    if ((await shop.totalsOf('stage.orders')).rows > 0) return;
    shop.sandbox.hooks.intercept = undefined;
    await shop.sandbox.processAll();
  };
  expect((await shop.refresh({ asOf })).groups).toMatchObject([{ appended: 0, rebuilt: 1 }]);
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
    shop.onNextWrite(() => 'drop-after');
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

test("a server that cannot read the batch's copy still gets the rows, and doctor's trial load commits nothing", async () => {
  const shop = await startShop();
  await shop.stage('2026-03-10');
  await shop.refresh({ asOf });
  const [orders] = shop.services.config.databases[0]!.measureGroups;
  expect(await checkBatchCopy(shop.services.olap('Shop'), shop.warehouse, orders!)).toMatchObject({ status: 'passed' });
  expect(shop.sandbox.state().commits).toBe(1);

  await shop.stage('2026-03-10');
  shop.onNextWrite(async () => {
    const [batch] = await shop.query<{ copy_table: string }>('SELECT copy_table FROM cubekeeper.batch');
    await shop.run(`DROP TABLE ${batch!.copy_table}`);
  });
  expect((await shop.refresh({ asOf })).warnings).toEqual([expect.stringContaining("cannot read the batch's copy")]);
  await shop.expectEqual('Orders');
});
