import { expect, test } from 'vitest';
import { eventually } from '../support/rig.ts';
import { group, shopSpec, startTemporalShop, type TemporalShop, unchecked } from '../support/shop.ts';
import { outcomeOf } from '../support/temporal.ts';

const asOf = '2026-03-10T12:00';
const statusOf = async (shop: TemporalShop) => (await shop.keeper.query<{ text: string }>('status')).text;

test('a schedule, a manual start and a signal at once take turns', async () => {
  const shop = await startTemporalShop({ groups: [group('Orders'), group('Margins')], spec: shopSpec(unchecked) });
  const { client, taskQueue, sandbox } = shop;
  await shop.stage('2026-03-09');
  await shop.refresh();
  await shop.stage('2026-03-09', '2026-03-10');
  sandbox.hooks.loadDelayMs = 100;
  sandbox.hooks.afterCommit = () => shop.stage('2026-03-09');
  const schedule = await client.schedule.create({
    scheduleId: taskQueue,
    spec: {},
    action: { type: 'startWorkflow', workflowType: 'masterRefresh', taskQueue },
  });
  const [manual] = await Promise.all([
    shop.start(),
    schedule.trigger(),
    shop.keeper.signal('reprocess', { measureGroup: 'orders', id: 'one' }),
  ]);
  const scheduled = await eventually(
    async () => (await schedule.describe()).info.recentActions[0]!.action.workflow.workflowId,
  );
  await Promise.all([manual.result(), client.workflow.getHandle(scheduled).result()]);
  expect(await shop.answerTo('one')).toMatchObject({ returnCode: 0 });
  sandbox.hooks.afterCommit = undefined;
  await shop.refresh();
  await shop.expectEqual('Orders', 'Margins');
  expect(await shop.query(`SELECT status FROM cubekeeper.pass_log WHERE status <> 'done'`)).toEqual([]);
});

test('reprocess rebuilds a group, a date range or one partition, and a repeated ID runs once', async () => {
  const shop = await startTemporalShop();
  await shop.stage('2026-03-07', '2026-03-08', '2026-03-09', '2026-03-10');
  await shop.refresh({ asOf });
  const reprocess = async (id: string, signal: object) => {
    const before = shop.sandbox.state().rowsLoaded;
    await shop.keeper.signal('reprocess', { id, measureGroup: 'Orders', ...signal });
    expect(await shop.answerTo(id)).toMatchObject({ returnCode: 0 });
    await shop.refresh();
    return shop.sandbox.state().rowsLoaded - before;
  };
  expect(await reprocess('a', {})).toBe(4);
  expect(await reprocess('b', { from: '2026-03-08', to: '2026-03-09' })).toBe(2);
  expect(await reprocess('c', { partition: 'orders 2026-03-07' })).toBe(1);
  expect(await reprocess('a', {})).toBe(0);
  await shop.expectEqual('Orders');
});

test('wrong signals get a visible message, and the keeper goes on', async () => {
  const shop = await startTemporalShop();
  const cases: [string, unknown, RegExp][] = [
    ['reprocess', undefined, /The input is nothing/],
    ['reprocess', { measuregroup: 'Orders', form: '2026' }, /unknown key "form". Did you mean "from"/],
    ['reprocess', { measureGroup: ['Orders'] }, /measureGroup is \["Orders"\]/],
    ['reprocess', 'Ordres', /called "Ordres". Did you mean "Orders"/],
    ['reprocess', { measureGroup: 'Orders', from: '03/04/2026' }, /ambiguous/],
    ['Pause', undefined, /no signal "Pause". Did you mean "pause"/],
  ];
  for (const [signal, input, message] of cases) {
    await shop.keeper.signal(signal, ...(input ? [input] : []));
    await eventually(async () => expect(await statusOf(shop)).toMatch(message));
  }
  for (const internal of ['release', 'askForTurn']) await shop.keeper.signal(internal, 7);
  await shop.stage('2026-03-10');
  await shop.refresh();
  await shop.expectEqual('Orders');
});

test('wrong input fails a pass at once, with the cause', async () => {
  const shop = await startTemporalShop();
  const cases: [object | string, RegExp][] = [
    ['Orders', /Expected an object/],
    [{ audit: 'yes' }, /audit is "yes"/],
    [{ database: 'Shoq' }, /no database "Shoq". Did you mean "Shop"/],
    [{ measureGroups: ['Order'] }, /Did you mean "Orders"/],
    [{ cube: 'Sale' }, /Did you mean "Sales"/],
    [{ asOf: 'yesterday' }, /not a date/],
  ];
  for (const [input, message] of cases) {
    expect((await shop.attempt(input)).failure).toEqual({ kind: 'BadInput', message: expect.stringMatching(message) });
  }
  expect(shop.sandbox.state().commits).toBe(0);
});

test('pause holds passes and signals until resume', async () => {
  const shop = await startTemporalShop();
  await shop.stage('2026-03-10');
  await shop.keeper.signal('pause');
  await shop.keeper.signal('reprocess', { measureGroup: 'Orders', id: 'held' });
  const pass = await shop.start();
  await eventually(async () =>
    expect(await pass.query('progress')).toEqual({ text: expect.stringContaining('is paused') }),
  );
  expect(shop.sandbox.state().commits).toBe(0);
  await shop.keeper.signal('resume');
  await pass.result();
  expect(await shop.answerTo('held')).toMatchObject({ returnCode: 0 });
  await shop.expectEqual('Orders');
});

test.each(['cancel', 'terminate'] as const)(
  'a pass that is ended (%s) in mid-load frees the turn, and commits nothing late',
  async (end) => {
    const shop = await startTemporalShop({ spec: shopSpec(unchecked), timeouts: { heartbeatMs: 3000 } });
    await shop.stage('2026-03-10');
    await shop.refresh({ asOf });
    await shop.stage('2026-03-10');
    const loading = new Promise<void>((resolve) => shop.onNextWrite(resolve));
    shop.sandbox.hooks.beforeCommit = () => new Promise(() => (shop.sandbox.hooks.beforeCommit = undefined));
    const pass = await shop.start({ asOf });
    await loading;
    await pass[end]();
    await outcomeOf(pass.result());
    expect((await pass.describe()).status.name).toBe(end === 'cancel' ? 'CANCELLED' : 'TERMINATED');
    expect(await shop.refresh({ asOf })).toMatchObject({ commits: 1, groups: [{ rebuilt: 1 }] });
    await shop.expectEqual('Orders');
  },
);

test('a slow child holds the others for a bounded time, then goes in a later Batch', async () => {
  const shop = await startTemporalShop({ groups: [group('Orders'), group('Visits')], timeouts: { stragglerMs: 200 } });
  await shop.stage('2026-03-10');
  await shop.visit('2026-03-10');
  const committed = new Promise<void>((resolve) => (shop.sandbox.hooks.afterCommit = resolve));
  shop.sandbox.hooks.intercept = async ({ method, body }) => {
    if (method === 'Discover' && body.includes('Fact Visits 1')) await committed;
    return undefined;
  };
  expect(await shop.refresh({ asOf })).toMatchObject({ commits: 2 });
  await shop.expectEqual('Orders', 'Visits');
});
