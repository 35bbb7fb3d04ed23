// The five ledger rules. The activities are called by hand, to stall one attempt at an exact point while another runs.
import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import type { GroupTask } from '../../src/contracts/passes.ts';
import { readDatabaseLedger, saveDatabaseLedger } from '../../src/ledger/epoch.ts';
import { connectOlap } from '../../src/olap/connect.ts';
import type { Group } from '../../src/olap/olap.ts';
import { beginPass } from '../../src/refresh/begin.ts';
import { commitChanges } from '../../src/refresh/commit/commit.ts';
import { planChanges } from '../../src/refresh/plan.ts';
import { moveToHistory } from '../../src/refresh/seal.ts';
import type { InterceptedRequest } from '../../src/sandbox/hooks.ts';
import type { Services } from '../../src/services/services.ts';
import { shopSpec, startShop, unchecked } from '../support/shop.ts';

const SUPERSEDED = { kind: 'Superseded', message: 'A later pass has taken over database "Shop".' };
const OVERTAKEN = { kind: 'Busy', message: 'Another attempt changed the ledger first.' };
const FENCED = { kind: 'Busy', message: expect.stringMatching(/session/i) };
const COMMITTED_ONCE = { commits: 1, left: 0, failures: [] };

/** Only the ledger is left to protect the cube: it has no row count, and LastProcessed never moves. */
async function stage() {
  const shop = await startShop({ spec: shopSpec(unchecked) });
  // A connection for each read, as if each attempt ran on a worker of its own.
  const real = () => connectOlap(shop.services.config.databases[0]!.server, 'Shop');
  const frozen = (group: Group) => (group.partitions.forEach((partition) => (partition.stamp = 'same second')), group);
  const olap = {
    ...real(),
    readGroup: async (cube: string, name: string) => frozen(await real().readGroup(cube, name)),
    readModel: () =>
      real()
        .readModel()
        .then((model) => (model.groups.forEach(frozen), model)),
  };
  const services: Services = { ...shop.services, olap: () => olap };

  async function begin() {
    const run = { database: 'Shop', workflowId: 'by hand', runId: randomUUID() };
    const { pass, groups } = await beginPass(services, { ...run, input: {}, now: Date.now(), serves: 'none' });
    const task = { pass, ...groups[0]! } as GroupTask;
    const steps = {
      move: () => moveToHistory(services, task),
      plan: (round = 1) => planChanges(services, task, round),
      commit: () => commitChanges(services, pass, { ready: [task.key], arrived: [task.key] }),
    };
    return { ...steps, prepare: () => steps.move().then(() => steps.plan()) };
  }
  const wholePass = async () => {
    const pass = await begin();
    await pass.prepare();
    return pass.commit();
  };
  /** Starts `attempt`, and stalls it at its first matching request. The result wakes it, and ends as it does. */
  async function stall(attempt: () => Promise<unknown>, where: (request: InterceptedRequest) => boolean) {
    let ended: Promise<unknown>;
    const wake = await new Promise<() => void>((arrived, missed) => {
      shop.sandbox.hooks.intercept = (request) => {
        if (!where(request)) return undefined;
        shop.sandbox.hooks.intercept = undefined;
        return new Promise<void>(arrived);
      };
      ended = attempt();
      ended.then(() => missed(new Error('The attempt ended before that request.')), missed);
    });
    return () => (wake(), ended);
  }
  await shop.stage('2026-03-10');
  await wholePass();
  await shop.stage('2026-03-10');
  const readLedger = () => readDatabaseLedger(shop.warehouse, 'Shop');
  return { shop, begin, wholePass, stall, readLedger };
}

test('rule 1: a pass that was taken over can neither seal nor append', async () => {
  const { shop, begin, wholePass } = await stage();
  const zombie = await begin();
  await shop.run(`UPDATE dw.orders SET amount = 5`);
  await shop.run(`INSERT INTO cubekeeper.stale_range (group_key, range_from, range_to)
                  SELECT group_key, 0, 4000000000000 FROM cubekeeper.measure_group`);
  const current = await begin();
  await current.plan();
  await expect(zombie.move()).rejects.toMatchObject(SUPERSEDED);
  expect((await shop.totalsOf('stage.orders')).rows).toBe(1);
  await current.commit();
  await expect(zombie.plan()).rejects.toMatchObject(SUPERSEDED);
  await expect(zombie.commit()).rejects.toMatchObject(SUPERSEDED);
  await wholePass();
  await shop.expectEqual('Orders');
  await expect(zombie.move()).rejects.toMatchObject(SUPERSEDED);
});

test('rule 2: a second attempt to seal returns the first batch, and leaves newer rows in staging', async () => {
  const { shop, begin, wholePass } = await stage();
  const pass = await begin();
  await pass.prepare();
  await shop.stage('2026-03-10', '2026-03-10');
  expect(await pass.move()).toMatchObject({ rows: 1 });
  await pass.commit();
  expect(shop.cube('Orders')).toEqual(await shop.totalsOf('dw.orders'));
  await wholePass();
  await shop.expectEqual('Orders');
});

test.each(['attempt', 'pass'])(
  'rule 3: an append that reaches the server after the next %s has rebuilt is dead',
  async (next) => {
    const { shop, begin, wholePass, stall } = await stage();
    const pass = await begin();
    await pass.prepare();
    const wake = await stall(pass.commit, ({ write }) => write);
    expect(await (next === 'pass' ? wholePass() : pass.commit())).toMatchObject(COMMITTED_ONCE);
    await expect(wake()).rejects.toMatchObject(FENCED);
    await shop.expectEqual('Orders');
  },
);

test('rule 4: an attempt that read the ledger before another appended cannot append too', async () => {
  const { shop, begin, stall } = await stage();
  const pass = await begin();
  await pass.prepare();
  const wake = await stall(pass.commit, ({ body }) => body.includes('<BeginSession'));
  expect(await pass.commit()).toMatchObject(COMMITTED_ONCE);
  await expect(wake()).rejects.toMatchObject(OVERTAKEN);
  await shop.expectEqual('Orders');
});

// Above, the group's own revision has moved too. A Batch for other groups moves only the database's.
test("rule 4: an attempt that read the ledger before another's session went on record sends nothing", async () => {
  const { shop, begin, stall, readLedger } = await stage();
  const pass = await begin();
  await pass.prepare();
  const wake = await stall(pass.commit, ({ body }) => body.includes('<BeginSession'));
  await saveDatabaseLedger(shop.warehouse, 'Shop', { ...(await readLedger()), session: 'another' });
  await expect(wake()).rejects.toMatchObject(OVERTAKEN);
  expect(await readLedger()).toMatchObject({ session: 'another' });
  expect(shop.cube('Orders').rows).toBe(1);
});

test("rule 4: an attempt that settles late cannot take another's session off the record", async () => {
  const { shop, begin, stall, readLedger } = await stage();
  const first = await begin();
  await first.prepare();
  // The first attempt appends, and stalls before it settles. The second stalls with its rebuild on the way.
  const wakeAppend = await stall(first.commit, () => shop.cube('Orders').rows === 2);
  const wakeRebuild = await stall(first.commit, ({ write }) => write);
  const recorded = await readLedger();
  await expect(wakeAppend()).rejects.toMatchObject(OVERTAKEN);
  expect(await readLedger()).toEqual({ ...recorded, session: expect.any(String) });

  await shop.stage('2026-03-10');
  const second = await begin();
  await second.prepare();
  const wakeSecond = await stall(second.commit, ({ write }) => write);
  await expect(wakeRebuild()).rejects.toMatchObject(FENCED);
  expect(await wakeSecond()).toMatchObject(COMMITTED_ONCE);
  await shop.expectEqual('Orders');
});

test('rule 5: an append whose answer was lost is rebuilt, not sent again', async () => {
  const { shop, begin } = await stage();
  const pass = await begin();
  await pass.prepare();
  shop.onNextCommit(() => 'drop-after');
  await expect(pass.commit()).rejects.toMatchObject({ kind: 'Unreachable' });
  await pass.commit();
  await shop.expectEqual('Orders');
});

test('rule 5: the next pass rebuilds a partition in doubt, even if history is again what its record says', async () => {
  const { shop, begin, wholePass } = await stage();
  const pass = await begin();
  await pass.prepare();
  shop.onNextCommit(() => 'drop-after');
  await expect(pass.commit()).rejects.toMatchObject({ kind: 'Unreachable' });
  expect(shop.cube('Orders').rows).toBe(2);
  await shop.run('DELETE FROM dw.orders WHERE amount = (SELECT MAX(amount) FROM dw.orders)');
  expect(await wholePass()).toMatchObject(COMMITTED_ONCE);
  await shop.expectEqual('Orders');
});

test('a late attempt to plan, in any round, does not append a batch again', async () => {
  const { shop, begin } = await stage();
  const pass = await begin();
  await pass.prepare();
  await pass.commit();
  for (const round of [1, 2]) expect(await pass.plan(round)).toMatchObject({ changes: 0 });
  await pass.commit();
  await shop.expectEqual('Orders');
});
