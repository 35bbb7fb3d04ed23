// The runbook's upgrade steps, from the real release 1 to this code, through the command line of each.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import type { KeeperStatus } from '../../src/contracts/keeper.ts';
import { eventually } from '../support/rig.ts';
import { TABULAR } from '../support/shop.ts';
import { WAREHOUSES } from '../support/warehouses.ts';
import { type Site, startSite } from './site.ts';

const serverNamed = (wanted: string) => WAREHOUSES.find(({ name }) => name === wanted);
if (!serverNamed('PostgreSQL')) {
  throw new Error('Several processes share the warehouse here. Set CUBEKEEPER_TEST_POSTGRES.');
}

/** Long enough for a pass that was wrongly given its turn to begin. */
const WATCH_MS = 2000;

/** Starts a pass of release 1 that moves and plans, and then cannot open the session for its Batch. */
async function stallPass({ sandbox, old, query }: Site) {
  let stalled = false;
  sandbox.hooks.intercept = ({ body }) => {
    if (!body.includes('BeginSession')) return undefined;
    stalled = true;
    return 'drop-before';
  };
  const pass = old.start('refresh', '--json');
  await eventually(() => expect(stalled).toBe(true));
  const ledgers = await query<{ state: string }>('SELECT state FROM cubekeeper.group_ledger');
  expect(ledgers.map(({ state }) => JSON.parse(state).units.length)).toEqual([1, 1, 1]);
  expect(await query('SELECT * FROM stage.orders')).toEqual([]);
  return pass;
}

for (const name of ['PostgreSQL', 'SQL Server']) {
  const server = serverNamed(name)!;

  describe.runIf(server)(`on ${name}`, () => {
    test('a release-1 installation that is paused in mid-pass keeps its pause, finishes that pass and reloads nothing', async () => {
      const site = await startSite(server);
      const { old, current, sandbox, keeper, query } = site;
      const passes = async () =>
        (await query<{ status: string }>('SELECT status FROM cubekeeper.pass_log')).map(({ status }) => status);
      const requests = () => query('SELECT status FROM cubekeeper.request');

      // One row for a partition that takes an append, one for a new partition, and a listed partition of 22 rows.
      await site.insert('stage.orders', '2026-02-09');
      await site.insert('dw.visits', '2026-02-10');
      await site.list('February', `sold_at >= '2026-02-01'`);
      const before = sandbox.state();
      const pass = await stallPass(site);
      expect(await old.run('pause')).toMatchObject({ code: 0 });
      const request = old.start('process', 'measure-group', 'Visits', '--json');
      await eventually(async () => expect(await requests()).toEqual([{ status: 'queued' }]));

      expect(await site.oldWorker.terminate()).toMatchObject({ code: 0 });
      sandbox.hooks.intercept = undefined;
      const applied = await current.json('apply');
      expect(applied).toMatchObject({ code: 0, groups: Array(3).fill({ change: 'unchanged' }) });
      expect(sandbox.state()).toEqual(before);
      await current.start('worker', '--json', '--port', '0').ready();

      expect(await pass.ended).toMatchObject({ code: 0 });
      await site.expectEqual();
      const after = sandbox.state();
      expect(after.rowsLoaded - before.rowsLoaded).toBe(1 + 1 + 22);
      expect([after.commits - before.commits, after.dimensions]).toEqual([1, before.dimensions]);

      const expectPaused = async () => {
        await eventually(async () =>
          expect(await keeper.query<KeeperStatus>('status')).toMatchObject({
            paused: true,
            pauseStored: true,
            text: expect.stringContaining('waiting for a turn'),
          }),
        );
        await sleep(WATCH_MS);
        expect([await passes(), await requests()]).toEqual([['done', 'done'], [{ status: 'queued' }]]);
      };
      await site.insert('dw.visits', '2026-02-11');
      current.start('refresh');
      await expectPaused();
      await keeper.terminate();
      const audit = current.start('refresh', '--audit', '--json');
      await expectPaused();
      expect(sandbox.state()).toEqual(after);

      expect(await current.run('resume')).toMatchObject({ code: 0 });
      for (const waiting of [request, audit]) expect(await waiting.ended).toMatchObject({ code: 0 });
      await site.expectEqual();
      const { rowsLoaded, commits, dimensions } = sandbox.state();
      expect([rowsLoaded - after.rowsLoaded, commits - after.commits, dimensions]).toEqual([1, 1, before.dimensions]);
      expect(await current.json('verify')).toMatchObject({ code: 0, groups: Array(3).fill({ status: 'equal' }) });
    });

    // The rest depends on Temporal and the warehouse alone. Each kind of server takes one test, to save time.
    test.runIf(TABULAR)(
      'a release-1 keeper that is paused and idle stores its pause once a new worker starts',
      async () => {
        const { old, oldWorker, current, keeper, query } = await startSite(server);
        expect(await old.run('pause')).toMatchObject({ code: 0 });
        await eventually(async () => expect(await keeper.query('status')).toMatchObject({ paused: true }));
        await oldWorker.terminate();
        expect(await current.run('apply')).toMatchObject({ code: 0 });
        await current.start('worker', '--json', '--port', '0').ready();
        await eventually(async () =>
          expect(await query('SELECT is_paused FROM cubekeeper.installation')).toEqual([{ is_paused: true }]),
        );
      },
    );

    test.runIf(!TABULAR)(
      'a config for another queue and server, applied first, is refused and leaves the tables to release 1',
      async () => {
        const site = await startSite(server);
        const tables = () =>
          Promise.all(
            ['schema_version', 'measure_group', 'group_ledger'].map((table) =>
              site.query(`SELECT * FROM cubekeeper.${table} ORDER BY 1`),
            ),
          );
        const [stored, loaded] = [await tables(), site.sandbox.state().rowsLoaded];

        const other = await site.deploy();
        expect(await other.cli.json('apply')).toMatchObject({
          code: 2,
          error: { message: expect.stringContaining(`belongs to the task queue ${site.current.taskQueue}`) },
        });
        expect(await tables()).toEqual(stored);

        await site.insert('dw.visits', '2026-02-10');
        await site.list('February', `sold_at >= '2026-02-01'`);
        for (const step of ['apply', 'refresh']) expect(await site.old.run(step), step).toMatchObject({ code: 0 });
        await site.expectEqual();
        expect(site.sandbox.state().rowsLoaded - loaded).toBe(1 + 21);
      },
    );
  });
}
