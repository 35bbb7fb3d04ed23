import { expect, test } from 'vitest';
import { group, label, shopSpec, startShop, startTemporalShop, unchecked } from '../support/shop.ts';
import { describeOn, EVERY_WAREHOUSE } from '../support/warehouses.ts';

const asOf = '2026-03-10T12:00';

describeOn(EVERY_WAREHOUSE, 'on $name', (warehouse) => {
  test('a first load, an append, late rows and an idle pass', async () => {
    const shop = await startShop({ warehouse, groups: [group('Orders'), group('Margins'), group('Visits')] });
    await shop.insert('dw.orders', ['2026-03-08T09:00', '2026-03-09T09:00']);
    await shop.stage('2026-03-10T09:00', null, '2031-01-01');
    await shop.visit('2026-03-10T10:00');
    expect(await shop.refresh({ asOf })).toMatchObject({ commits: 1, dimensions: ['Product'], warnings: [] });
    await shop.expectEqual('Orders', 'Margins', 'Visits');
    expect(shop.layout('Orders')).toEqual({ '2026-03-08': 1, '2026-03-09': 1, '2026-03-10': 1, later: 2 });

    await shop.stage('2026-03-10T11:00', '2026-03-10T11:30', '2026-03-08T23:59:59.997');
    const before = shop.sandbox.state();
    const { groups } = await shop.refresh({ asOf });
    expect(groups).toMatchObject([
      { group: label('Margins'), rowsLoaded: 3, appended: 2, rebuilt: 0 },
      { group: label('Orders'), rowsMoved: 3, rowsLoaded: 3, appended: 2, rebuilt: 0 },
      { group: label('Visits'), rowsLoaded: 0 },
    ]);
    expect(shop.sandbox.state()).toMatchObject({ commits: before.commits + 1, rowsLoaded: before.rowsLoaded + 6 });
    await shop.expectEqual('Orders', 'Margins', 'Visits');

    expect(await shop.refresh({ asOf })).toMatchObject({ commits: 0 });
    expect(shop.sandbox.state().commits).toBe(before.commits + 1);
    expect(
      await shop.query(`SELECT table_name FROM information_schema.tables WHERE table_name LIKE 'batch_%'`),
    ).toEqual([]);
    const [row] = await shop.query(`SELECT * FROM cubekeeper.measure_group WHERE measure_group_name = 'Orders'`);
    expect(row).toMatchObject({ last_period: '2026-03-10', last_period_rows: '3', last_error: null });
    expect(
      await shop.query(`SELECT id FROM cubekeeper.run_log WHERE action = 'append' AND status = 'done'`),
    ).toHaveLength(4);
  });

  test('a request in plain SQL is answered in its row', async () => {
    const shop = await startTemporalShop({ warehouse });
    await shop.stage('2026-03-10T09:00');
    await shop.run(
      `INSERT INTO cubekeeper.request (database_name, object_type, object_name) VALUES ('shop', 'TABLE', 'orders')`,
    );
    const [{ id }] = (await shop.query('SELECT id FROM cubekeeper.request')) as [{ id: string }];
    expect(await shop.answerTo(id)).toEqual({ returnCode: 0, message: 'Done: 1 row loaded.' });
    await shop.expectEqual('Orders');
  });
});

test('rows that arrive in mid-pass wait for the next one', async () => {
  const shop = await startShop();
  await shop.stage('2026-03-10T09:00');
  await shop.refresh({ asOf });
  await shop.stage('2026-03-10T10:00');
  shop.onNextWrite(() => shop.stage('2026-03-10T10:01'));
  await shop.refresh({ asOf });
  expect(shop.cube('Orders')).toEqual(await shop.totalsOf('dw.orders'));
  expect(shop.cube('Orders').rows).toBe(2);
  await shop.refresh({ asOf });
  expect(shop.cube('Orders').rows).toBe(3);
  await shop.expectEqual('Orders');
});

test.each(['drop-before', 'drop-after'])('an append whose connection is cut (%s) counts once', async (cut) => {
  const shop = await startShop({ spec: shopSpec(unchecked) });
  await shop.stage(...Array<string>(100).fill('2026-03-10T09:00'));
  await shop.refresh({ asOf });
  await shop.stage(...Array<string>(5).fill('2026-03-10T10:00'));
  shop.onNextCommit(() => cut);
  expect((await shop.refresh({ asOf })).groups).toMatchObject([{ rebuilt: 1, appended: 0 }]);
  expect(shop.cube('Orders').rows).toBe(105);
  await shop.expectEqual('Orders');
});

test('an inactive group is skipped, and catches up when it is switched on', async () => {
  const shop = await startShop({ groups: [group('Orders'), group('Margins')], spec: shopSpec(unchecked) });
  const activate = (on: boolean) =>
    shop.run(`UPDATE cubekeeper.measure_group SET is_active = ${on} WHERE measure_group_name = 'Margins'`);
  await shop.stage('2026-03-01', '2026-03-09');
  await shop.refresh({ asOf });
  await activate(false);
  await shop.apply([group('Orders'), group('Margins')]);
  await shop.stage('2026-03-09', '2026-03-10');
  expect((await shop.refresh({ asOf })).groups).toMatchObject([{ group: label('Orders') }]);
  expect(shop.cube('Margins').rows).toBe(2);
  await activate(true);
  await shop.stage('2026-03-09');
  expect((await shop.refresh({ asOf })).groups[0]).toMatchObject({ group: label('Margins'), rebuilt: 2 });
  await shop.expectEqual('Orders', 'Margins');
});

test('a group without a date column keeps one partition, and appends to it', async () => {
  const shop = await startShop({ groups: [group('Orders', { partitions: undefined })] });
  await shop.refresh();
  expect(shop.layout('Orders')).toEqual({ all: 0 });
  await shop.stage('2026-03-10', null);
  expect((await shop.refresh()).groups).toMatchObject([{ appended: 1, rebuilt: 0 }]);
  await shop.expectEqual('Orders');
});

test('a backlog beyond the cap brings further passes', async () => {
  const shop = await startShop();
  shop.services.limits.sealRows = 4;
  await shop.stage(...Array<string>(10).fill('2026-03-10'));
  expect(await shop.refresh({ asOf })).toMatchObject({ commits: 3, groups: [{ rowsMoved: 10, rowsLoaded: 10 }] });
  await shop.expectEqual('Orders');
});

test('a group whose table is gone is named, and the others go on', async () => {
  const shop = await startShop({ groups: [group('Orders'), group('Visits')] });
  await shop.stage('2026-03-10');
  await shop.run('DROP TABLE dw.visits');
  const { failure } = await shop.attempt({ asOf });
  expect(failure).toMatchObject({
    kind: 'BadInput',
    message: expect.stringMatching(/Visits: Table "dw.visits" is not/),
  });
  await shop.expectEqual('Orders');
});

test('apply names every missing object, and changes nothing', async () => {
  const shop = await startShop();
  const groups = [group('Orders', { partitions: { by: 'soldat', grain: 'day' } }), group('Visits', { name: 'Visit' })];
  await expect(shop.apply(groups)).rejects.toThrow(/Column "soldat".*"sold_at"[^]*no (measure group|table) "Visit"/);
  expect(await shop.apply([group('Orders')])).toMatchObject({ groups: [{ change: 'unchanged' }] });
});

test('control tables from a newer release are refused', async () => {
  const shop = await startShop();
  await shop.run('INSERT INTO cubekeeper.schema_version VALUES (99)');
  await shop.stage('2026-03-10');
  expect((await shop.attempt()).failure).toMatchObject({
    kind: 'BadInput',
    message: expect.stringContaining('version 99'),
  });
  await expect(shop.apply([group('Orders')])).rejects.toThrow('version 99');
  expect((await shop.totalsOf('stage.orders')).rows).toBe(1);
});
