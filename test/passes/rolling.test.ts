import { expect, test } from 'vitest';
import { previewPass } from '../../src/commands/plan.ts';
import { CLASSIC, DAILY, group, type Shop, startShop } from '../support/shop.ts';

const days = (month: string, count: number) =>
  Array.from({ length: count }, (_, i) => `${month}-${String(i + 1).padStart(2, '0')}`);

async function expectFullProcessChangesNothing(shop: Shop) {
  const before = shop.cube('Orders');
  await shop.sandbox.processAll();
  expect(shop.cube('Orders')).toEqual(before);
}

test('the classic layout keeps two hours apart, and merges the one before into its own day', async () => {
  const shop = await startShop({ groups: [group('Orders', { partitions: CLASSIC })] });
  await shop.stage('2026-03-09T08:00', '2026-03-09T22:10', '2026-03-09T23:10');
  await shop.refresh({ asOf: '2026-03-09T23:30' });
  expect(shop.layout('Orders')).toEqual({ '2026-03-09': 1, '2026-03-09 22h': 1, '2026-03-09 23h': 1 });

  await shop.stage('2026-03-10T00:10', '2026-03-09T07:00');
  const { groups, commits } = await shop.refresh({ asOf: '2026-03-10T00:30' });
  expect({ commits, groups }).toMatchObject({ commits: 1, groups: [{ merged: 1, rowsLoaded: 2 }] });
  expect(shop.layout('Orders')).toEqual({ '2026-03-09': 3, '2026-03-09 23h': 1, '2026-03-10 00h': 1 });

  // After an outage, each stranded hour goes to its own day.
  await shop.stage('2026-03-10T05:10');
  await shop.refresh({ asOf: '2026-03-10T05:30' });
  expect(shop.layout('Orders')).toEqual({ '2026-03-09': 4, '2026-03-10': 1, '2026-03-10 05h': 1 });
  expect(await shop.refresh({ asOf: '2026-03-09T23:30' })).toMatchObject({ groups: [{ merged: 0 }] });
  await shop.expectEqual('Orders');
  await expectFullProcessChangesNothing(shop);
});

test('a month keeps its total through every commit of its roll-up, even while that fails', async () => {
  const shop = await startShop({
    groups: [group('Orders', { partitions: { ...DAILY, grain: 'month', recent: { day: 31 } } })],
  });
  await shop.stage(...days('2026-01', 31).flatMap((day) => Array<string>(10).fill(day)));
  await shop.refresh({ asOf: '2026-01-31T12:00' });
  expect(shop.partitions('Orders')).toHaveLength(31);
  const { hooks } = shop.sandbox;
  hooks.afterCommit = () => expect(shop.cube('Orders').rows).toBe(310);
  hooks.beforeCommit = () => Promise.reject(new Error('The disk is full.'));
  expect((await shop.attempt({ asOf: '2026-03-05' })).failure?.message).toContain('The disk is full');
  expect(shop.cube('Orders').rows).toBe(310);
  hooks.beforeCommit = undefined;
  await shop.refresh({ asOf: '2026-03-05' });
  expect(shop.layout('Orders')).toEqual({ '2026-01': 310 });
});

test('a change of grain swaps partitions in one transaction, both ways', async () => {
  const by = (grain: string) => [group('Orders', { partitions: { ...DAILY, grain } })];
  const shop = await startShop({ groups: by('month') });
  await shop.stage(...['07', '08', '09'].flatMap((month) => days(`2026-${month}`, 10)));
  await shop.refresh();
  shop.sandbox.hooks.afterCommit = () => expect(shop.cube('Orders').rows).toBe(30);
  await shop.apply(by('quarter'));
  await shop.refresh();
  expect(shop.layout('Orders')).toEqual({ '2026-07 Q3': 30 });
  await shop.apply(by('week'));
  await shop.refresh();
  expect(shop.partitions('Orders')).toHaveLength(7);
  expect(await shop.refresh()).toMatchObject({ commits: 0 });
  await shop.expectEqual('Orders');
  await expectFullProcessChangesNothing(shop);
});

test('the day is the one in the zone of the database, and the repeated autumn hour is a partition of its own', async () => {
  const partitions = { ...DAILY, grain: 'hour', timeZone: 'UTC' };
  const groups = [group('Orders', { partitions }), group('Visits', { partitions: { ...DAILY, grain: 'hour' } })];
  const shop = await startShop({ groups, settings: { timeZone: 'Europe/Madrid' } });
  const hours = (from: string, count: number) =>
    Array.from({ length: count }, (_, i) => new Date(Date.parse(from) + i * 3_600_000).toISOString().slice(0, 19));
  await shop.stage(...hours('2020-10-24T22:30Z', 25), ...hours('2020-03-28T23:30Z', 23));
  await shop.visit(...hours('2020-10-25T00:30Z', 24), '2020-10-25T02:45');
  await shop.refresh({ asOf: '2020-10-26T12:00' });
  const names = Object.keys(shop.layout('Orders'));
  expect(names.filter((name) => name.startsWith('2020-10-25'))).toHaveLength(25);
  expect(names.filter((name) => name.startsWith('2020-03-29'))).toHaveLength(23);
  expect(shop.partitions('Visits')).toHaveLength(24);
  expect(shop.layout('Visits')['2020-10-25 02h']).toBe(2);
  await shop.expectEqual('Orders', 'Visits');
});

test('in Auckland the first of February has begun while UTC is still in January', async () => {
  const shop = await startShop({ settings: { timeZone: 'Pacific/Auckland' } });
  await shop.stage('2026-02-01T01:00', '2026-02-02T01:00');
  await shop.refresh({ asOf: '2026-01-31T12:30Z' });
  expect(shop.layout('Orders')).toEqual({ '2026-02-01': 1, later: 1 });
});

test('retention drops a period as time passes, and refuses to drop far more', async () => {
  const keeping = (retention: string) => [group('Orders', { partitions: { ...DAILY, retention } })];
  const shop = await startShop({ groups: keeping('30 days') });
  await shop.stage(...days('2026-03', 20));
  await shop.refresh({ asOf: '2026-03-31' });
  await shop.stage('2026-02-01');
  expect(await shop.refresh({ asOf: '2026-04-01' })).toMatchObject({ groups: [{ dropped: 1, rowsLoaded: 0 }] });
  expect(shop.cube('Orders')).toEqual(await shop.totalsOf('dw.orders', `sold_at >= '2026-03-02'`));

  expect((await shop.attempt({ asOf: '2036-04-01' })).failure?.message).toMatch(/19 partitions.*--confirm-drop/);
  await shop.apply(keeping('15 days'));
  expect((await shop.attempt({ asOf: '2026-04-01' })).failure?.message).toContain('--confirm-drop');
  expect(shop.cube('Orders').rows).toBe(19);
  await shop.refresh({ asOf: '2026-04-01', confirmDrop: true });
  expect(shop.cube('Orders').rows).toBe(4);
  await shop.apply([group('Orders')]);
  await shop.refresh({ asOf: '2026-04-01' });
  await shop.expectEqual('Orders');
});

test('a partition deleted after planning is observed and planned again', async () => {
  const shop = await startShop();
  await shop.stage('2026-03-09', '2026-03-10');
  await shop.refresh();
  await shop.stage('2026-03-09');
  shop.onNextWrite(() => shop.deletePartition('Orders 2026-03-09'));
  await shop.refresh();
  expect(shop.layout('Orders')).toEqual({ '2026-03-09': 2, '2026-03-10': 1 });
});

test('plan shows what refresh then does, and writes nothing', async () => {
  const shop = await startShop({ groups: [group('Orders', { partitions: CLASSIC }), group('Visits')] });
  await shop.stage('2026-03-09T08:00', '2026-03-09T22:10', '2026-03-09T23:10');
  await shop.refresh({ asOf: '2026-03-09T23:30' });
  await shop.stage('2026-03-09T23:50', '2026-03-10T00:10', '2026-03-10T00:20');
  await shop.visit('2026-03-10');
  await shop.run('DELETE FROM cubekeeper.run_log');
  const input = { asOf: '2026-03-10T00:30' };
  const [plan] = (await previewPass(shop.services, input, { script: true })).databases;
  expect(plan!.groups[0]).toMatchObject({ stagedRows: 3 });
  expect(plan!.scripts![0]).toMatch(/<MergePartitions>[^]*ProcessAdd|"mergePartitions"[^]*"add"/);
  expect(shop.sandbox.state().commits).toBe(1);

  await shop.refresh(input);
  const done = await shop.query(
    'SELECT action, object_name, message, row_count FROM cubekeeper.run_log ORDER BY object_name',
  );
  const planned = plan!.groups.flatMap((each) => each.changes).sort((a, b) => (a.partition < b.partition ? -1 : 1));
  expect(done).toEqual(
    planned.map(({ action, partition, reason, rows }) => ({
      action,
      object_name: partition,
      message: reason,
      row_count: action === 'drop' ? null : String(rows),
    })),
  );
  expect(planned.map((change) => change.action)).toEqual(
    expect.arrayContaining(['merge', 'append', 'rebuild', 'drop']),
  );
});
