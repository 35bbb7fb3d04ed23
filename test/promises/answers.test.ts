// A request gets its own outcome, and a pause or a moved row is never forgotten.
import { expect, test } from 'vitest';
import { Cubekeeper } from '../../src/client.ts';
import { Failure } from '../../src/common/failure.ts';
import { raw } from '../../src/warehouse/sql.ts';
import { insertRows } from '../../src/warehouse/tables.ts';
import { eventually } from '../support/rig.ts';
import { group, type Shop, shopSpec, shopTables, startShop, startTemporalShop, TABULAR } from '../support/shop.ts';
import { POSTGRES, testOn } from '../support/warehouses.ts';

const ORDERS = { objectType: 'measure group', objectName: 'Orders' };

/** Starts `work`, and holds its pass at the first Batch. */
function stalled<T>(shop: Shop, work: () => T) {
  return new Promise<T[]>((resolve) => {
    shop.onNextWrite(() => new Promise(() => resolve([started])));
    const started = work();
  });
}

test("another dimension's failure fails its own groups and requests, and no others", async () => {
  const spec = shopSpec(({ name }) => (name === 'Visits' ? { dimensions: { Page: 'product_key' } } : {}));
  spec.dimensions.push({ name: 'Page', table: 'dw.pages', key: 'product_key' });
  const shop = await startTemporalShop({
    spec,
    groups: [group('Orders'), group('Visits')],
    tables: (db) => [...shopTables(db), 'CREATE TABLE dw.pages AS SELECT 1 AS product_key'],
  });
  await shop.refresh();
  await shop.stage('2026-03-10');
  await shop.run(`DROP TABLE dw.pages;
    INSERT INTO cubekeeper.request (id, database_name, object_type, object_name)
    VALUES ('page', 'Shop', 'dimension', 'Page'), ('orders', 'Shop', 'table', 'Orders'), ('visits', 'Shop', 'table', 'Visits')`);
  expect(await shop.answerTo('orders')).toEqual({ returnCode: 0, message: 'Done: 1 row loaded.' });
  for (const id of ['page', 'visits'])
    expect(await shop.answerTo(id)).toEqual({ returnCode: 1, message: expect.stringContaining('Dimension Page') });
  expect(await shop.status()).toMatchObject([
    { name: 'Visits', state: 'failing' },
    { name: 'Orders', state: 'ok' },
  ]);
});

test('a group that is made inactive in mid-request fails that request', async () => {
  const shop = await startShop();
  shop.services.limits.sealRows = 1;
  await shop.stage('2026-03-09', '2026-03-10');
  shop.onNextWrite(() => shop.run('UPDATE cubekeeper.measure_group SET is_active = false'));
  expect(await shop.request(ORDERS)).toEqual({ returnCode: 2, message: expect.stringContaining('inactive') });
});

test('a database is processed in full with the groups outside the config, and by default names them', async () => {
  const shop = await startShop();
  await shop.stage('2026-03-10');
  await shop.visit('2026-03-10');
  const database = { objectType: 'database', objectName: TABULAR ? 'Shop' : 'Shop 1' };
  expect((await shop.request(database)).message).toMatch(/^Done: 1 row loaded. Not refreshed: .*Margins.*Visits/);
  expect(await shop.request({ ...database, processType: 'Full' })).toMatchObject({ returnCode: 0 });
  await shop.expectEqual('Orders');
  expect([shop.cube('Margins'), shop.cube('Visits')]).toEqual([shop.cube('Orders'), await shop.totalsOf('dw.visits')]);
  await shop.run('DROP TABLE dw.visits');
  expect(await shop.request({ ...database, processType: 'Data' })).toEqual({
    returnCode: 1,
    message: expect.stringMatching(/Visits, outside the config, could not be processed/),
  });
});

test("a row of the request table may give the database's ID", async () => {
  const shop = await startTemporalShop();
  await shop.stage('2026-03-10');
  await shop.run(
    `INSERT INTO cubekeeper.request (id, database_name, object_type, object_name) VALUES ('x', 'shop 1', 'table', 'Orders')`,
  );
  expect(await shop.answerTo('x')).toMatchObject({ returnCode: 0 });
  await shop.expectEqual('Orders');
});

test('listed rows may name their group by IDs, count the rows that they load, and are named if they fit no group', async () => {
  const shop = await startShop({ groups: [group('Visits', { table: undefined, partitions: 'listed' })] });
  await shop.visit('2026-03-10', '2026-03-10');
  const row = { database_name: 'Shop 1', cube_name: TABULAR ? '' : 'Cube 1', query: 'SELECT * FROM dw.visits' };
  await insertRows(shop.warehouse, 'cubekeeper.listed_partition', [
    { ...row, measure_group_name: TABULAR ? 'Visits' : 'Fact Visits 1', partition_name: 'All', estimated_rows: 5000 },
    { ...row, measure_group_name: 'Vists', partition_name: 'Typo' },
  ]);
  expect(await shop.refresh()).toMatchObject({
    groups: [{ rowsLoaded: 2 }],
    warnings: [expect.stringContaining('Vists')],
  });
  await shop.expectEqual('Visits');
});

testOn([POSTGRES], 'a request waits for staged rows that someone has locked, on $name', async (warehouse) => {
  const shop = await startTemporalShop({ warehouse });
  await shop.stage(['2026-03-10', 1], ['2026-03-10', 2]);
  let answer: Promise<unknown> | undefined;
  await shop.warehouse.transaction(async (tx) => {
    await tx.run(raw('UPDATE stage.orders SET amount = 1 WHERE product_key = 2'));
    answer = shop.request(ORDERS);
    await eventually(async () => expect(await shop.query(`SELECT 1 FROM cubekeeper.pass_log`)).toHaveLength(2));
  });
  expect(await answer).toMatchObject({ returnCode: 0 });
  await shop.expectEqual('Orders');
});

test.skipIf(TABULAR).each(['cancel', 'terminate'] as const)(
  'a pause outlives a keeper that is ended (%s)',
  async (end) => {
    const shop = await startTemporalShop();
    const client = new Cubekeeper(shop.client, shop.taskQueue);
    await shop.stage('2026-03-10');
    await client.pause('shop');
    const { runId } = await shop.keeper.describe();
    await shop.keeper[end]();
    await shop.client.workflow.getHandle(shop.keeper.workflowId, runId).result().catch(String);
    const pass = await shop.start();
    await eventually(async () =>
      expect(await pass.query('progress')).toEqual({ text: expect.stringContaining('is paused') }),
    );
    expect(shop.sandbox.state().commits).toBe(0);
    await client.resume('Shop');
    await pass.result();
    await shop.expectEqual('Orders');
  },
);

test.skipIf(TABULAR)('a pause holds although the new keeper could not read it', async () => {
  let refusals = 0;
  const shop = await startTemporalShop({
    through: (db) => ({
      ...db,
      query: (sql) =>
        refusals > 0 && sql.render(String).text.includes('installation') && refusals--
          ? Promise.reject(new Failure('Unreachable', 'The warehouse is down.'))
          : db.query(sql),
    }),
  });
  await shop.stage('2026-03-10');
  await new Cubekeeper(shop.client, shop.taskQueue).pause('Shop');
  refusals = 2;
  await shop.keeper.terminate();
  const pass = await shop.start();
  await eventually(async () =>
    expect(await pass.query('progress')).toEqual({ text: expect.stringContaining('is paused') }),
  );
  expect(shop.sandbox.state().commits).toBe(0);
});

test.skipIf(TABULAR)('pausing a database that no worker knows fails', async () => {
  const shop = await startTemporalShop();
  await expect(new Cubekeeper(shop.client, shop.taskQueue).pause('Shoq')).rejects.toThrow('Did you mean "Shop"');
});

test("after a pass is terminated, the keeper's next one loads the rows that it had moved", async () => {
  const shop = await startTemporalShop({ timeouts: { heartbeatMs: 3000 } });
  await shop.stage('2026-03-10');
  const [pass] = await stalled(shop, () => shop.start());
  await (await pass!).terminate();
  await eventually(() => expect(shop.cube('Orders').rows).toBe(1));
  await shop.expectEqual('Orders');
});
