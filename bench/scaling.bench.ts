import { randomUUID } from 'node:crypto';
import { test } from 'vitest';
import type { GroupTask } from '../src/contracts/passes.ts';
import { beginPass } from '../src/refresh/begin.ts';
import { moveToHistory } from '../src/refresh/seal.ts';
import { openWarehouse } from '../src/warehouse/open.ts';
import { raw } from '../src/warehouse/sql.ts';
import { adviseRatio } from './advise.ts';
import { startFleet } from './fleet.ts';
import { record, recordRatio, sideBySide, timed } from './support.ts';

type Fleet = Awaited<ReturnType<typeof startFleet>>;

async function loaded(rows: number, days: number, groups = 1): Promise<Fleet> {
  const fleet = await startFleet(groups);
  await fleet.fill('dw', rows, days);
  await fleet.run('ANALYZE');
  await fleet.pass();
  return fleet;
}

async function busyPass(fleet: Fleet, rows = 100): Promise<number> {
  await fleet.fill('stage', rows);
  return timed(fleet.pass);
}

/** What a package does for each group in turn: ProcessAdd from staging, copy to history, empty staging. */
async function sequentialLoop({ services, names, run }: Fleet): Promise<void> {
  const olap = services.olap('Shop');
  const model = await olap.readModel();
  const session = await olap.openSession();
  for (const name of names) {
    const group = model.groups.find((each) => each.name === name)!;
    const tag = group.partitions[0]!.tag!;
    const contents = { rows: 0, checksum: '0', appends: 0, appendedRows: 0 };
    const added = { query: `SELECT * FROM stage.${name}`, rows: 0 };
    const puts = [{ method: 'append' as const, reason: '', query: '', tag, contents, added }];
    await session.send(model, {
      dimensions: [],
      groups: [{ group, template: undefined, puts, drops: [], process: [] }],
    });
    await run(`INSERT INTO dw.${name} SELECT * FROM stage.${name}; DELETE FROM stage.${name}`);
  }
  await session.close();
}

test('slow loads', async () => {
  const fleet = await loaded(100, 1, 20);
  fleet.sandbox.hooks.loadDelayMs = 1000;
  await fleet.fill('stage', 100);
  const committed = new Promise<void>((resolve) => (fleet.sandbox.hooks.afterCommit = resolve));
  const [ours, visible] = await Promise.all([timed(fleet.pass), timed(() => committed)]);
  await fleet.expectEqual();
  await fleet.fill('stage', 100);
  const loop = await timed(() => sequentialLoop(fleet));
  await fleet.expectEqual();
  const measured = `${(loop / ours).toFixed(2)}x faster (${Math.round(ours)} ms against ${Math.round(loop)} ms), ${(loop / visible).toFixed(2)}x to the commit`;
  record({
    work: '20 loads of one second, against the sequential loop',
    measured,
    target: 'at least 4x',
    holds: loop / ours >= 4,
  });
});

test('sealing, and batch size', async () => {
  const fleet = await loaded(100, 1);
  const { services, warehouse } = fleet;
  const sizes = [];
  for (const rows of [100_000, 1_000_000 - 1]) {
    let peak = 0;
    const watching = setInterval(() => (peak = Math.max(peak, process.memoryUsage.rss())), 50);
    sizes.push({ time: await busyPass(fleet, rows), peak: (clearInterval(watching), peak / 2 ** 20) });
  }
  recordRatio('Ten times the batch', [sizes[1]!.time, sizes[0]!.time], 11);
  const [small, large] = sizes.map(({ peak }) => Math.round(peak));
  record({
    work: 'Peak memory at ten times the batch',
    measured: `${large} MiB against ${small} MiB`,
    target: 'flat',
    holds: large! < small! * 1.1,
  });
  await fleet.expectEqual();

  await fleet.run('CREATE TABLE dw.plain (LIKE dw.g0 INCLUDING ALL); INSERT INTO dw.plain SELECT * FROM dw.g0');
  const staged = (work: () => Promise<number>) => async () => {
    await fleet.run('TRUNCATE stage.g0');
    await fleet.fill('stage', 1_000_000 - 1);
    return work();
  };
  const sealing = staged(async () => {
    const order = { database: 'Shop', workflowId: 'bench', runId: randomUUID(), input: {}, now: Date.now() };
    const { pass, groups } = await beginPass(services, { ...order, serves: 'none' });
    return timed(() => moveToHistory(services, { pass, ...groups[0]! } as GroupTask));
  });
  const move = raw('INSERT INTO dw.plain SELECT * FROM stage.g0; DELETE FROM stage.g0');
  const plain = staged(() => timed(() => warehouse.transaction((tx) => tx.run(move))));
  recordRatio('Sealing a million rows, against INSERT and DELETE', await sideBySide(3, sealing, plain), 2);
  await fleet.pass();
  await fleet.expectEqual();
});

test('history and partitions', async () => {
  const [small, large] = [await loaded(100_000, 50), await loaded(1_000_000, 50)];
  recordRatio(
    'A routine pass on ten times the rows of history',
    await sideBySide(
      3,
      () => busyPass(large),
      () => busyPass(small),
    ),
    1.2,
  );
  const [few, many] = [await startFleet(1), await startFleet(1)];
  await few.fill('dw', 2000, 200);
  await many.fill('dw', 20_000, 2000);
  await few.run('ANALYZE');
  await many.run('ANALYZE');
  recordRatio('A first load of ten times the partitions', [await timed(many.pass), await timed(few.pass)], 11);
  recordRatio(
    'A routine pass on ten times the partitions',
    await sideBySide(
      3,
      () => busyPass(many),
      () => busyPass(few),
    ),
    11,
  );
  for (const fleet of [small, large, few, many]) await fleet.expectEqual();
});

test('advice', async () => {
  const warehouse = await openWarehouse('duckdb::memory:');
  const ratio = await adviseRatio(warehouse, 50_000_000).finally(() => warehouse.close());
  record({
    work: 'Advice on 50 million rows in DuckDB, against COUNT(DISTINCT)',
    measured: `${ratio.toFixed(2)}x`,
    target: 'at most 3x',
    holds: ratio <= 3,
  });
});
