// `npm run record-histories`. Record at a release: histories of the code under test prove nothing about an upgrade.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { beforeAll, expect, test } from 'vitest';
import { eventually } from '../support/rig.ts';
import { type Shop, startShop } from '../support/shop.ts';

const FOLDER = new URL('histories/', import.meta.url);
const asOf = '2026-03-10T12:00';

beforeAll(() => {
  rmSync(FOLDER, { recursive: true, force: true });
  mkdirSync(FOLDER);
});

/** Replay reads none of these, and they name the machine that recorded it. */
function anonymous(key: string, value: unknown) {
  const sticky = (value as { kind?: string } | null)?.kind === 'TASK_QUEUE_KIND_STICKY';
  return sticky || /identity|stackTrace/i.test(key) ? undefined : value;
}

async function save(scenario: string, { client, taskQueue, keeper }: Shop, runs: number) {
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
    writeFileSync(new URL(`${scenario}-${n + 1}-${type}.json`, FOLDER), `${text}\n`);
  }
}

test('routine', async () => {
  const shop = await startShop();
  await shop.stage('2026-03-10');
  await shop.refresh({ asOf });
  await shop.keeper.signal('pause');
  await shop.keeper.signal('reprocess', { measureGroup: 'Orders', id: 'again' });
  await shop.keeper.signal('resume');
  expect(await shop.answerTo('again')).toMatchObject({ returnCode: 0 });
  await save('routine', shop, 5);
});

test('failing', async () => {
  const shop = await startShop();
  await shop.stage(['2026-03-10', 999]);
  expect((await shop.attempt({ asOf })).failure).toMatchObject({ kind: 'Failed' });
  await save('failing', shop, 3);
});

test('backlog', async () => {
  const shop = await startShop();
  shop.services.limits.batchRows = 2;
  await shop.stage('2026-03-09', '2026-03-10', '2026-03-10');
  await shop.refresh({ asOf });
  await save('backlog', shop, 5);
});
