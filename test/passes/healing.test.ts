import { expect, test } from 'vitest';
import { checkBatchCopy } from '../../src/commands/doctor/batch-copy.ts';
import { group, shopSpec, startShop, startTemporalShop, unchecked } from '../support/shop.ts';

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
  expect(audit).toMatchObject({ commits: 1, groups: [{ rebuilt: 2, rowsLoaded: 2 }] });
  expect(audit.groups[0]!.unfinished).toBeUndefined();
  await shop.expectEqual('Orders');
});

test('an audit that runs out of time resumes where it stopped', async () => {
  const shop = await startTemporalShop({ timeouts: { auditBudgetMs: 0 } });
  await shop.stage('2025-01-05', '2025-02-05');
  await shop.refresh({ asOf });
  // No total shows this, so only the audit's checksums can.
  await shop.run('UPDATE dw.orders SET product_key = 2');
  shop.services.limits.auditRows = 1;
  expect((await shop.refresh({ asOf, audit: true })).groups).toMatchObject([{ rebuilt: 1, unfinished: 'audit' }]);
  expect((await shop.refresh({ asOf, audit: true })).groups).toMatchObject([{ rebuilt: 1 }]);
  await shop.expectEqual('Orders');
});

test("someone else's processing between the seal and the append is noticed before the commit", async () => {
  const shop = await startShop();
  await shop.stage('2026-03-10');
  await shop.refresh({ asOf });
  await shop.stage('2026-03-10');
  shop.onNextWrite(() => shop.sandbox.processAll());
  expect((await shop.refresh({ asOf })).groups).toMatchObject([{ appended: 0, rebuilt: 1 }]);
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

test("a server that cannot read the copy of the sealed rows still gets the rows, and doctor's trial load commits nothing", async () => {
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
  expect((await shop.refresh({ asOf })).warnings).toEqual([
    expect.stringContaining('cannot read the copy of the sealed rows'),
  ]);
  await shop.expectEqual('Orders');
});

test('a redeploy that leaves only the template is rebuilt from history, and no batch is added again', async () => {
  const shop = await startShop({ spec: shopSpec(unchecked) });
  await shop.stage(...Array.from({ length: 12 }, (_, i) => `2026-02-${10 + i}`));
  await shop.refresh({ asOf });
  await shop.stage('2026-02-10');
  await shop.refresh({ asOf });
  await shop.sandbox.redeploy();
  await shop.stage('2026-02-11');
  expect((await shop.refresh({ asOf })).groups).toMatchObject([{ rebuilt: 12, appended: 0, rowsLoaded: 14 }]);
  await shop.expectEqual('Orders');
});

test('a changed dimension is processed in the same commit as the facts, and an unchanged one is not', async () => {
  const shop = await startShop();
  await shop.stage('2026-03-10');
  await shop.refresh({ asOf });
  await shop.run(`INSERT INTO dw.products VALUES (9, 'c')`);
  await shop.stage(['2026-03-10', 9]);
  expect(await shop.refresh({ asOf })).toMatchObject({
    commits: 1,
    dimensions: ['Product'],
    groups: [{ appended: 1 }],
  });
  expect(shop.sandbox.state().dimensions).toMatchObject([{ name: 'Product', members: 4 }]);
  expect(await shop.refresh({ asOf })).toMatchObject({ commits: 0, dimensions: [] });
  await shop.expectEqual('Orders');
});
