import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { NativeConnection, Worker, type WorkerOptions } from '@temporalio/worker';
import { expect, inject, onTestFinished, test } from 'vitest';
import { createActivities } from '../src/activities/index.ts';
import { NO_TALLY } from '../src/contracts/passes.ts';
import type { Services } from '../src/services/services.ts';
import { DEFAULT_TIMEOUTS, workerOptions } from '../src/worker.ts';
import { startFleet } from './fleet.ts';
import { record, recordRatio, sideBySide, timed } from './support.ts';

/** A worker with the product's own settings. Gives a timer for one workflow on it. */
async function startWorker(options: (client: Client, taskQueue: string) => Partial<WorkerOptions>) {
  const address = inject('stockTemporal');
  const taskQueue = randomUUID();
  const client = new Client({ connection: await Connection.connect({ address }) });
  const connection = await NativeConnection.connect({ address });
  const worker = await Worker.create({
    ...workerOptions(DEFAULT_TIMEOUTS),
    connection,
    taskQueue,
    ...options(client, taskQueue),
  });
  const running = worker.run();
  onTestFinished(() => (worker.shutdown(), running.then(() => connection.close())));
  return (type: string, ...args: unknown[]) =>
    timed(() => client.workflow.execute(type, { taskQueue, workflowId: randomUUID(), args }));
}

const startBare = () =>
  startWorker(() => ({
    workflowBundle: undefined,
    workflowsPath: fileURLToPath(new URL('bare-workflows.ts', import.meta.url)),
    activities: { empty: async () => undefined },
  }));

test('orchestration', async () => {
  let size = 0;
  let epoch = 0;
  let commits = 0;
  const tally = { ...NO_TALLY, rowsLoaded: 10, appended: 1 };
  // The real workflows and keeper. What would be SQL and XMLA answers at once, as in a pass that appends to every group.
  const ours = await startWorker((client, taskQueue) => ({
    activities: {
      ...createActivities(
        { config: { databases: [{ name: 'Shop', measureGroups: [] }] } } as unknown as Services,
        { client, taskQueue },
        DEFAULT_TIMEOUTS,
      ),
      beginPass: async ({ database, workflowId }: { database: string; workflowId: string }) => ({
        pass: { database, workflowId, epoch: ++epoch, asOf: 0 },
        groups: Array.from({ length: size }, (_, i) => ({ key: `key ${i}`, label: `Sales/g${i}`, staged: true })),
        warnings: [],
        refusals: [],
      }),
      moveToHistory: async () => ({ rows: 10, full: false }),
      planChanges: async () => ({ changes: 1, tally: NO_TALLY, warnings: [] }),
      async commitChanges(_: unknown, { ready }: { ready: string[] }) {
        const outcomes = Object.fromEntries(ready.map((key) => [key, 'settled']));
        return { outcomes, left: 0, commits: ++commits, dimensions: [], failures: [], warnings: [] };
      },
      verifyGroup: async () => ({ tally }),
      finishPass: async () => undefined,
      syncPause: async () => false,
    },
  }));
  const bare = await startBare();
  for (const [groups, rounds] of [
    [20, 1],
    [20, 5],
    [200, 3],
  ] as const) {
    [size, commits] = [groups, 0];
    const times = await sideBySide(
      rounds,
      () => ours('masterRefresh'),
      () => bare('bareParent', groups),
    );
    expect(commits).toBe(rounds);
    // The first round only warms up.
    if (rounds > 1) recordRatio(`Orchestration of ${groups} groups, against bare Temporal`, times, 1.5);
  }
});

test('signal to visible data', async () => {
  const bare = await startBare();
  const fleet = await startFleet(1);
  await fleet.fill('dw', 100);
  await fleet.refresh();
  const signal = async () => {
    const id = randomUUID();
    await fleet.fill('stage', 10);
    const visible = new Promise<void>((resolve) => (fleet.sandbox.hooks.afterCommit = resolve));
    const time = await timed(() => fleet.keeper.signal('reprocess', { measureGroup: 'g0', id }).then(() => visible));
    await fleet.answerTo(id);
    await fleet.expectEqual();
    return time;
  };
  recordRatio(
    'Signal to visible data, against bare Temporal',
    await sideBySide(7, signal, () => bare('bareParent', 1)),
    2,
  );
});

test('commits and time as groups multiply', async () => {
  const times = new Map<number, number>();
  for (const size of [1, 20, 200]) {
    const fleet = await startFleet(size);
    const commitsOf = async () => {
      const before = fleet.sandbox.state().commits;
      const time = await timed(fleet.pass);
      return { time, commits: fleet.sandbox.state().commits - before };
    };
    await fleet.fill('dw', 100);
    await fleet.pass();
    await fleet.fill('stage', 10);
    const [busy, idle] = [await commitsOf(), await commitsOf()];
    await fleet.expectEqual();
    await fleet.worker.stop();
    times.set(size, busy.time);
    record({
      work: `Commits with ${size} groups`,
      measured: `${busy.commits} busy (${Math.round(busy.time)} ms), ${idle.commits} idle (${Math.round(idle.time)} ms)`,
      target: '1 and 0',
      holds: busy.commits === 1 && idle.commits === 0,
    });
  }
  recordRatio('Ten times the groups', [times.get(200)!, times.get(20)!], 11);
});
