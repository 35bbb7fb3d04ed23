import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { describe, expect, inject, it, onTestFinished, vi } from 'vitest';
import { demoConfig, demoModel } from '../../src/sandbox/demo/model.ts';
import { createDemoTables } from '../../src/sandbox/demo/tables.ts';
import { startSandbox } from '../../src/sandbox/sandbox.ts';
import { openWarehouse } from '../../src/warehouse/open.ts';
import { SLOW, workspace } from './bin.ts';

/** `apply` only reads the model, so the simulator needs no rows, and the DuckDB file stays free for the command. */
async function shop() {
  const cli = workspace();
  const file = `duckdb:${join(cli.folder, 'warehouse.duckdb')}`;
  const seeded = await openWarehouse(file);
  await createDemoTables(seeded).finally(() => seeded.close());
  const warehouse = await openWarehouse('duckdb::memory:');
  const sandbox = await startSandbox({ model: demoModel(), warehouse });
  const connection = await Connection.connect({ address: inject('temporal') });
  onTestFinished(async () => {
    await Promise.all([sandbox.close(), connection.close()]);
    await warehouse.close();
  });
  const config = demoConfig({ warehouse: file, server: sandbox.url, scheduled: false });
  const { schedule } = new Client({ connection });
  return {
    schedule,
    refresh: `${cli.taskQueue}-refresh-Shop`,
    audit: `${cli.taskQueue}-audit-Shop`,
    taskQueue: cli.taskQueue,
    apply: (settings: string, edit = (text: string) => text) => {
      cli.write('cubekeeper.yaml', edit(config.replace('schedule: off', settings.replaceAll('\n', '\n    '))));
      return cli.json('apply');
    },
  };
}

const changes = (items: { change: string }[]) => items.map(({ change }) => change);

describe('apply', SLOW, () => {
  it('installs groups and schedules, keeps a pause, and removes what the config drops', async () => {
    const { apply, schedule, refresh, audit, taskQueue } = await shop();
    const first = await apply("schedule: '0 4 1 1 *'\ntimeZone: europe/madrid");
    expect([first.code, changes(first.groups)]).toEqual([0, ['added', 'added', 'added']]);
    expect(await schedule.getHandle(refresh).describe()).toMatchObject({
      spec: { timezone: 'Europe/Madrid', calendars: [{ hour: [{ start: 4 }] }] },
      action: { workflowType: 'masterRefresh', taskQueue, args: [{ database: 'Shop' }] },
      policies: { overlap: 'BUFFER_ONE', catchupWindow: 600_000 },
    });
    expect((await schedule.getHandle(audit).describe()).action.args).toEqual([{ database: 'Shop', audit: true }]);

    await schedule.getHandle(refresh).pause('month end');
    const second = await apply("schedule: '0 5 1 1 *'\ntimeZone: Europe/Madrid");
    expect(changes(second.groups)).toEqual(['unchanged', 'unchanged', 'unchanged']);
    expect(second.schedules).toMatchObject([{ change: 'changed', paused: true }, { change: 'unchanged' }]);
    expect(await schedule.getHandle(refresh).describe()).toMatchObject({
      spec: { calendars: [{ hour: [{ start: 5 }] }] },
      state: { paused: true, note: 'month end' },
    });

    expect(changes((await apply('schedule: off')).schedules)).toEqual(['removed', 'removed']);
    await expect(schedule.getHandle(refresh).describe()).rejects.toThrow(/not found|completed/i);
  });

  it("removes a departed database's schedule, and leaves one made by hand", async () => {
    const { apply, schedule, taskQueue } = await shop();
    const [departed, byHand] = [`${taskQueue}-refresh-Old`, `${taskQueue}-refresh-mine`];
    const action = { type: 'startWorkflow', workflowType: 'masterRefresh', taskQueue } as const;
    await schedule.create({ scheduleId: byHand, spec: {}, action });
    await schedule.create({ scheduleId: departed, spec: {}, action: { ...action, memo: { schedule: '@daily UTC' } } });
    await vi.waitFor(async () => {
      const listed = [];
      for await (const { scheduleId } of schedule.list()) listed.push(scheduleId);
      expect(listed).toEqual(expect.arrayContaining([departed, byHand]));
    }, 30_000);
    expect((await apply('schedule: off')).schedules).toEqual([{ id: departed, change: 'removed' }]);
  });

  it('names a missing table, and makes no schedule', async () => {
    const { apply, schedule, refresh } = await shop();
    const { code, error } = await apply("schedule: '@yearly'", (text) => text.replace('shop.refunds', 'shop.refund'));
    expect([code, error.message]).toEqual([2, expect.stringContaining('"shop.refund"')]);
    await expect(schedule.getHandle(refresh).describe()).rejects.toThrow(/not found/i);
  });
});
