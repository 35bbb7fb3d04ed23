// `npm run record-release` freezes what this code stores, for every later release to open.
import { mkdirSync, writeFileSync } from 'node:fs';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { expect, inject, test } from 'vitest';
import { Cubekeeper } from '../../src/client.ts';
import type { GroupTask } from '../../src/contracts/passes.ts';
import { beginPass } from '../../src/refresh/begin.ts';
import { moveToHistory } from '../../src/refresh/seal.ts';
import { eventually } from '../support/rig.ts';
import { startTemporalShop, TABULAR, type TemporalShop } from '../support/shop.ts';
import { AS_OF, dumpTables, frozenShop, type Installation } from './installation.ts';

const asOf = '2026-03-10T12:00';
const FOLDER = new URL(`${inject('release')}/`, import.meta.url);

/** A release's files are never written twice. */
function freeze(name: string, text: string) {
  mkdirSync(new URL('histories/', FOLDER), { recursive: true });
  writeFileSync(new URL(name, FOLDER), `${text}\n`, { flag: 'wx' });
}

/** Replay reads none of these, and they name the machine that recorded it. */
function anonymous(key: string, value: unknown) {
  const sticky = (value as { kind?: string } | null)?.kind === 'TASK_QUEUE_KIND_STICKY';
  return sticky || /identity|stackTrace/i.test(key) ? undefined : value;
}

async function save(scenario: string, { client, taskQueue, keeper }: TemporalShop, runs: number) {
  await eventually(async () => expect((await keeper.query<{ text: string }>('status')).text).toContain('No pass'));
  const found = await eventually(async () => {
    const all = [];
    for await (const run of client.workflow.list({ query: `TaskQueue = '${taskQueue}'` })) all.push(run);
    // The poller may wake the keeper for one more pass.
    expect(all.length).toBeGreaterThanOrEqual(runs);
    expect(all.filter(({ status }) => status.name === 'RUNNING')).toHaveLength(1);
    return all.sort((a, b) => Number(a.startTime) - Number(b.startTime));
  });
  for (const [n, { type, workflowId, runId }] of found.entries()) {
    const history = JSON.parse(historyToJSON(await client.workflow.getHandle(workflowId, runId).fetchHistory()));
    const text = JSON.stringify({ workflowId, history }, anonymous);
    freeze(`histories/${scenario}-${n + 1}-${type}.json`, text);
  }
}

test.runIf(!TABULAR)('routine', async () => {
  const shop = await startTemporalShop();
  await shop.stage('2026-03-10');
  await shop.refresh({ asOf });
  await shop.keeper.signal('pause');
  await shop.keeper.signal('reprocess', { measureGroup: 'Orders', id: 'again' });
  await shop.keeper.signal('resume');
  expect(await shop.answerTo('again')).toMatchObject({ returnCode: 0 });
  await save('routine', shop, 5);
});

test.runIf(!TABULAR)('failing', async () => {
  const shop = await startTemporalShop();
  await shop.stage(['2026-03-10', 999]);
  expect((await shop.attempt({ asOf })).failure).toMatchObject({ kind: 'Failed' });
  await save('failing', shop, 3);
});

test.runIf(!TABULAR)('backlog', async () => {
  const shop = await startTemporalShop();
  shop.services.limits.sealRows = 2;
  await shop.stage('2026-03-09', '2026-03-10', '2026-03-10');
  await shop.refresh({ asOf });
  await save('backlog', shop, 5);
});

test.runIf(!TABULAR)('request', async () => {
  const shop = await startTemporalShop();
  await shop.stage('2026-03-10');
  await new Cubekeeper(shop.client, shop.taskQueue).process({ objectType: 'cube', objectName: 'Sales' });
  await shop.keeper.signal('pause');
  await save('request', shop, 4);
});

test('installation', async () => {
  const shop = await startTemporalShop(frozenShop());
  await shop.insert('dw.orders', ['2026-01-05', '2026-01-20']);
  await shop.visit('2026-03-01', '2026-03-09');
  await shop.sandbox.processAll();
  const commands: string[] = [];
  shop.sandbox.hooks.onCommand = (xml) => /^<Batch|"sequence"/.test(xml) && commands.push(xml);
  await shop.run(`INSERT INTO cubekeeper.listed_partition (database_name, cube_name, measure_group_name, partition_name, query)
    VALUES ('Shop', '${TABULAR ? '' : 'Sales'}', 'Margins', 'January', 'SELECT * FROM dw.orders WHERE sold_at < ''2026-02-01''')`);
  await shop.stage('2026-03-09T08:00', '2026-03-10T11:10');
  await shop.refresh({ asOf: AS_OF });
  await shop.worker.stop();

  // A pass that died after its move, and a request that nobody has taken up.
  await shop.stage('2026-03-10T11:20');
  const order = { database: 'Shop', workflowId: 'cubekeeper-refresh-Shop-1', runId: 'died', serves: 'all' as const };
  const { pass, groups } = await beginPass(shop.services, { ...order, input: { asOf: AS_OF }, now: Date.now() });
  await moveToHistory(shop.services, { pass, ...groups.find((each) => each.staged) } as GroupTask);
  await shop.run(`INSERT INTO cubekeeper.request (id, database_name, object_type, object_name)
    VALUES ('waiting', 'Shop', 'measure group', 'Visits')`);

  const { groups: loaded, dimensions } = await shop.services.olap('Shop').readModel();
  const objects = [...dimensions, ...loaded.flatMap((each) => each.partitions)];
  const stamps = Object.fromEntries(objects.map(({ name, stamp }) => [name, stamp]));
  const installation: Installation = { ...(await dumpTables(shop.warehouse)), commands, stamps };
  freeze(`${TABULAR ? 'tabular' : 'multidimensional'}.json`, JSON.stringify(installation, undefined, 1));
});
