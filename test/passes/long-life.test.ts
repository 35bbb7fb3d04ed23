import { setTimeout } from 'node:timers/promises';
import pLimit from 'p-limit';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { installConfig } from '../../src/commands/apply.ts';
import { Failure } from '../../src/common/failure.ts';
import { parseConfig } from '../../src/config/load.ts';
import { signalKeeper } from '../../src/contracts/keeper-client.ts';
import { markStale, readStale } from '../../src/ledger/stale.ts';
import { buildModel } from '../../src/sandbox/model-builder.ts';
import { startSandbox } from '../../src/sandbox/sandbox.ts';
import { openServices } from '../../src/services/services.ts';
import { eventually } from '../support/rig.ts';
import {
  group,
  type Shop,
  shopSpec,
  startShop,
  startTemporalShop,
  type TemporalShop,
  unchecked,
} from '../support/shop.ts';

const statusOf = (shop: TemporalShop) => shop.keeper.query<{ text: string; paused: boolean }>('status');
const countOf = async (shop: Shop, rows: string) =>
  Number((await shop.query(`SELECT COUNT(*) AS n FROM ${rows}`))[0]!.n);

test('a burst of 10,000 signals is answered to the last, and a pause outlives the runs that it takes', async () => {
  const shop = await startTemporalShop({ timeouts: { retryMs: 500 } });
  await shop.stage('2026-03-10');
  const { runId } = await shop.keeper.describe();
  await shop.keeper.signal('pause');
  const limit = pLimit(50);
  // Temporal restarts any workflow task that 100 signals overtake, so a flat-out sender can fill one run to its limit.
  // The server then refuses signals until the keeper has continued as new. Only that refusal is retried.
  const send = async (n: number): Promise<void> => {
    try {
      await shop.keeper.signal('reprocess', { measureGroup: 'Orders', id: `burst-${n}` });
    } catch (error) {
      expect(String((error as Error).cause)).toContain('limit for signal events');
      await setTimeout(1000).then(() => send(n));
    }
  };
  await Promise.all(Array.from({ length: 10_000 }, (_, n) => limit(send, n)));
  await eventually(async () => expect(await countOf(shop, 'cubekeeper.request')).toBe(10_000));
  expect((await shop.keeper.describe()).runId).not.toBe(runId);
  expect(await statusOf(shop)).toMatchObject({ paused: true });
  expect(shop.sandbox.state().commits).toBe(0);
  await shop.keeper.signal('resume');
  await eventually(async () => expect(await countOf(shop, 'cubekeeper.request WHERE return_code = 0')).toBe(10_000));
  expect(shop.sandbox.state()).toMatchObject({ commits: 1, rowsLoaded: 1 });
  await shop.expectEqual('Orders');
}, 600_000);

test('signals that wait for a new run of the keeper take effect in the order sent', async () => {
  const shop = await startTemporalShop();
  await shop.worker.stop();
  await shop.keeper.terminate();
  for (const signal of ['resume', 'pause'] as const) await signalKeeper(shop.client, shop.taskQueue, 'Shop', signal);
  await shop.startWorker();
  expect(await eventually(() => statusOf(shop))).toMatchObject({ paused: true });
});

test('the keeper keeps signals while the warehouse is down', async () => {
  const shop = await startTemporalShop({ timeouts: { recoveryMs: 200 } });
  await shop.stage('2026-03-10');
  const down = () => Promise.reject(new Failure('Unreachable', 'The warehouse is down.'));
  shop.services.warehouse = { ...shop.warehouse, query: down, run: down, transaction: down };
  await shop.keeper.signal('reprocess', { measureGroup: 'Orders', id: 'first' });
  await eventually(async () => expect((await statusOf(shop)).text).toMatch(/Signals are kept.*warehouse is down/));
  await shop.keeper.signal('reprocess', { measureGroup: 'Orders', id: 'second' });
  shop.services.warehouse = shop.warehouse;
  for (const id of ['first', 'second']) expect(await shop.answerTo(id)).toMatchObject({ returnCode: 0 });
  await shop.expectEqual('Orders');
});

test('a terminated keeper comes back by itself, and takes signals', async () => {
  const shop = await startTemporalShop();
  await shop.stage('2026-03-10');
  await shop.keeper.terminate();
  await eventually(async () => expect((await shop.keeper.describe()).status.name).toBe('RUNNING'));
  await shop.keeper.signal('reprocess', { measureGroup: 'Orders', id: 'after' });
  expect(await shop.answerTo('after')).toMatchObject({ returnCode: 0 });
  await shop.expectEqual('Orders');
});

test('a worker that is shut down in mid-load hands the pass to the next, without a time-out', async () => {
  const shop = await startTemporalShop({ spec: shopSpec(unchecked), timeouts: { heartbeatMs: 3000 } });
  await shop.stage('2026-03-10');
  await shop.refresh();
  await shop.stage('2026-03-10');
  const { hooks } = shop.sandbox;
  const loading = new Promise<void>((resolve) => {
    hooks.beforeCommit = () => new Promise(() => ((hooks.beforeCommit = undefined), resolve()));
  });
  const pass = await shop.start();
  await loading;
  await shop.worker.stop();
  await shop.startWorker();
  expect(await pass.result()).toMatchObject({ databases: [{ commits: 1, groups: [{ rebuilt: 1 }] }] });
  const retried = (await pass.fetchHistory()).events!.flatMap(
    (event) => event.activityTaskStartedEventAttributes?.lastFailure ?? [],
  );
  expect(retried.map((failure) => failure.timeoutFailureInfo ?? 'handed over')).toEqual(['handed over']);
  await shop.expectEqual('Orders');
});

test('a pass prunes old logs, answered requests, batch copies and the notes of an inactive group', async () => {
  const shop = await startShop({ groups: [group('Orders'), group('Margins')] });
  await shop.run(`UPDATE cubekeeper.measure_group SET is_active = false WHERE measure_group_name = 'Margins'`);
  await shop.stage('2026-03-09');
  await shop.request({ objectType: 'measure group', objectName: 'Orders' });
  const dated = { run_log: 'logged_at', pass_log: 'started_at', request: 'answered_at' };
  for (const [table, column] of Object.entries(dated)) {
    expect(await shop.run(`UPDATE cubekeeper.${table} SET ${column} = '2020-01-01'`)).toBeGreaterThan(0);
  }
  const [inactive] = await shop.query<{ key: string }>('SELECT group_key AS key FROM cubekeeper.stale_range');
  const [tag] = await readStale(shop.warehouse, inactive!.key);
  await markStale(
    shop.warehouse,
    Array.from({ length: 600 }, (_, n) => ({ ...tag!, batch: `batch_${n}` })),
  );
  await shop.stage('2026-03-09', '2026-03-10');
  await shop.refresh();

  for (const [table, column] of Object.entries(dated)) {
    expect(await countOf(shop, `cubekeeper.${table} WHERE ${column} < '2021-01-01'`), table).toBe(0);
  }
  expect(await countOf(shop, 'cubekeeper.run_log')).toBeGreaterThan(0);
  expect(await countOf(shop, 'cubekeeper.pass_log')).toBeGreaterThan(0);
  expect(await countOf(shop, 'cubekeeper.batch')).toBe(0);
  expect(await countOf(shop, `information_schema.tables WHERE table_name LIKE 'batch_%'`)).toBe(0);
  expect(await countOf(shop, 'cubekeeper.stale_range')).toBeLessThan(3);
  await shop.run('UPDATE cubekeeper.measure_group SET is_active = true');
  await shop.refresh();
  await shop.expectEqual('Orders', 'Margins');
});

test.each([
  ['before a pass', 0],
  ['in mid-pass', 1],
  ['in the second run of a backlog', 2],
])('an outage that begins %s and outlasts every retry needs no person', async (_, atWrite) => {
  const shop = await startTemporalShop({ spec: shopSpec(unchecked), timeouts: { retryMs: 2, recoveryMs: 300 } });
  shop.services.limits.sealRows = 2;
  await shop.stage('2026-03-09', '2026-03-10', '2026-03-10');
  let writes = 0;
  shop.sandbox.hooks.intercept = ({ write }) => ((writes += Number(write)) >= atWrite ? 'drop-before' : undefined);
  expect((await shop.attempt()).failure).toMatchObject({ kind: 'Unreachable' });
  shop.sandbox.hooks.intercept = undefined;
  // Between two Batches of the backlog the cube equals history too, so only the last row shows the end.
  await eventually(() => expect(shop.cube('Orders').rows).toBe(3));
  await shop.expectEqual('Orders');
});

test('a reprocess signal outlasts an outage, whether or not its pass had begun', async () => {
  const shop = await startTemporalShop({ timeouts: { retryMs: 2, recoveryMs: 300 } });
  await shop.stage('2026-03-09');
  await shop.refresh();
  let down = false;
  shop.sandbox.hooks.intercept = ({ write }) => {
    down ||= write;
    return down ? 'drop-before' : undefined;
  };
  const failedPasses = () => countOf(shop, `cubekeeper.pass_log WHERE status = 'failed'`);
  for (const id of ['begun', 'not begun']) {
    const before = await failedPasses();
    await shop.keeper.signal('reprocess', { measureGroup: 'Orders', id });
    await eventually(async () => expect(await failedPasses()).toBeGreaterThan(before));
  }
  shop.sandbox.hooks.intercept = undefined;
  for (const id of ['begun', 'not begun']) expect(await shop.answerTo(id), id).toMatchObject({ returnCode: 0 });
  expect(shop.sandbox.state().rowsLoaded).toBeGreaterThan(1);
  await shop.expectEqual('Orders');
});

test('with two databases, one start runs a pass for each, and one that is down does not stop the other', async () => {
  const shop = await startTemporalShop();
  const { warehouse } = shop;
  const outlet = await startSandbox({ warehouse, model: buildModel({ ...shopSpec(), database: 'Outlet' }) });
  onTestFinished(() => outlet.close());
  const databases = {
    Shop: { server: { url: shop.sandbox.url }, measureGroups: [group('Orders')] },
    Outlet: { server: { url: outlet.url }, measureGroups: [group('Visits')] },
  };
  const config = parseConfig(stringify({ warehouse: 'duckdb:shared', databases }), {});
  await installConfig(Object.assign(shop.services, await openServices(config, warehouse)));
  await shop.stage('2026-03-09');
  await shop.visit('2026-03-09', '2026-03-10');
  expect(await (await shop.start()).result()).toMatchObject({
    databases: [
      { database: 'Shop', commits: 1 },
      { database: 'Outlet', commits: 1 },
    ],
  });
  expect(outlet.state().rowsLoaded).toBe(2);

  outlet.hooks.intercept = () => 'drop-before';
  await shop.stage('2026-03-10');
  expect((await shop.attempt()).failure).toMatchObject({ kind: 'Unreachable' });
  await shop.expectEqual('Orders');
});
