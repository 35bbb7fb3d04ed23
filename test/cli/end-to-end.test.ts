import { readFileSync } from 'node:fs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { parseConfig } from '../../src/config/load.ts';
import { feed } from '../../src/sandbox/demo/feed.ts';
import { demoConfig, demoModel } from '../../src/sandbox/demo/model.ts';
import { createDemoTables } from '../../src/sandbox/demo/tables.ts';
import { raw } from '../../src/warehouse/sql.ts';
import { describeOn, POSTGRES, SQL_SERVER } from '../support/warehouses.ts';
import { SLOW, workspace } from './bin.ts';

describe('the demo', SLOW, () => {
  it('ends with the cube equal to the tables, and again from the state that it left', async () => {
    const cli = workspace();
    const first = await cli.json('demo', '--once');
    expect(first).toMatchObject({ code: 0, cubeRows: first.historyRows });
    expect(first.groups).toHaveLength(3);
    expect(first.historyRows).toBeGreaterThan(5300);
    const second = await cli.json('demo', '--once');
    expect(second).toMatchObject({ code: 0, cubeRows: second.historyRows });
    expect(second.historyRows).toBeGreaterThan(first.historyRows);
  });

  it('runs passes on its schedule, takes a refresh, and leaves nothing after Ctrl-C', async () => {
    const cli = workspace();
    const demo = cli.start('demo', '--json');
    const { temporal, ui, config } = await demo.ready();
    expect((await fetch(ui)).status).toBe(200);
    await demo.until(() => expect(demo.seen.stderr).toMatch(/commit.*\n[^]*commit.*rows moved/));

    Object.assign(cli.env, { TEMPORAL_ADDRESS: temporal, TEMPORAL_TASK_QUEUE: 'cubekeeper' });
    expect(await cli.json('refresh', '--config', config)).toMatchObject({ code: 0, databases: [{ database: 'Shop' }] });
    for (const args of [['plan', '--config', config], ['demo']]) {
      expect((await cli.json(...args)).error.message).toMatch(/DuckDB allows only one/);
    }

    expect(await demo.ctrlC()).toMatchObject({ code: 0, stderr: expect.not.stringMatching(/error|failed|warn/i) });
    await expect(fetch(ui)).rejects.toThrow('fetch failed');
  });

  it('has the same measure groups under Docker Compose', () => {
    const groups = (text: string) => parseConfig(text, { SQL_PASSWORD: 'Tr0ub4dor' }).databases[0]!.measureGroups;
    expect(groups(readFileSync(new URL('../../docker/cubekeeper.yaml', import.meta.url), 'utf8'))).toEqual(
      groups(demoConfig({ warehouse: 'duckdb:x', server: 'http://localhost/', scheduled: true })),
    );
  });
});

// The simulator, the worker and the commands are separate processes, which DuckDB does not allow.
describeOn([POSTGRES, SQL_SERVER], 'the commands on $name', (kind) => {
  it('go from an empty cube to a reprocessed one', async () => {
    const created = await kind.create();
    onTestFinished(() => created.drop());
    const { url, warehouse } = created;
    await createDemoTables(warehouse);
    const cli = workspace();
    cli.write('shop.asdatabase', demoModel());
    const sandbox = cli.start('sandbox', '--model', 'shop.asdatabase', '--warehouse', url, '--port', '0', '--json');
    const server = (await sandbox.ready()).url;
    const state = async () => (await fetch(new URL('/state', server))).json();
    const orders = async () => (await state()).partitions.filter((each) => each.measureGroup === 'Orders');
    const expectEqualOrders = async () => {
      const [table] = await warehouse.query<{ n: string }>(raw('SELECT COUNT(*) AS n FROM shop.orders'));
      expect((await orders()).reduce((total, { rows }) => total + rows, 0)).toBe(Number(table!.n));
    };
    cli.write('cubekeeper.yaml', demoConfig({ warehouse: url, server, scheduled: false }));
    const taken = await cli.json('sandbox', '--model', 'shop.asdatabase', '--port', new URL(server).port);
    expect(taken).toMatchObject({ code: 2, error: { message: expect.stringContaining('cannot listen') } });

    expect(await cli.run('apply')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/added +Shop +Sales.Orders/),
    });
    expect(await cli.run('plan', '--script')).toMatchObject({ code: 0, stdout: expect.stringContaining('<Batch') });
    expect((await state()).commits).toBe(0);

    const worker = cli.start('worker', '--json');
    const { taskQueue, page } = await worker.ready();
    expect(taskQueue).toBe(cli.taskQueue);
    expect(await cli.json('refresh')).toMatchObject({ code: 0 });
    await worker.until(() =>
      expect(worker.seen.stderr).toMatch(/INFO Pass started: Shop[^]*INFO Pass ended: Shop as of .*rows loaded/),
    );
    expect(worker.seen.stderr).not.toContain('Worker state changed');
    const metrics = await (await fetch(`${page}/metrics`)).text();
    expect(metrics).toMatch(/^cubekeeper_warehouse_up 1$[^]*^temporal_workflow_completed\{/m);
    await feed(warehouse);
    expect(await cli.run('refresh', '--group', 'orders')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/Sales.Orders +\d+ rows moved/),
    });
    await expectEqualOrders();

    const partition = (await orders()).find(({ rows }) => rows > 0);
    const before = (await state()).rowsLoaded;
    await cli.json('refresh');
    const settled = (await state()).rowsLoaded;
    expect(settled).toBeGreaterThan(before);
    expect(await cli.json('reprocess', 'Orders', '--partition', partition.name)).toMatchObject({ code: 0 });
    expect((await state()).rowsLoaded - settled).toBe(partition.rows);
    expect(await cli.json('reprocess', 'Orders', '--from', '2020', '--to', '2099')).toMatchObject({ returnCode: 0 });
    await expectEqualOrders();
    for (const args of [
      ['reprocess', 'Ordrs'],
      ['refresh', '--group', 'Ordrs'],
    ]) {
      expect(await cli.json(...args)).toMatchObject({ code: 2, error: { message: expect.stringMatching(/Orders/) } });
    }

    await warehouse.run(raw('UPDATE shop.refunds SET product_key = 999 WHERE user_key < 50'));
    const failed = await cli.json('refresh');
    expect(failed).toMatchObject({ code: 1, error: { message: expect.stringMatching(/product_key.*999/) } });
    expect(failed.databases[0].groups.filter(({ problem }) => problem)).toMatchObject([{ group: 'Sales/Refunds' }]);

    expect(await sandbox.terminate()).toMatchObject({ code: 0 });
    expect(await cli.json('refresh', '--timeout', '1s')).toMatchObject({ code: 4, error: { kind: 'GaveUp' } });
    await worker.until(() => expect(worker.seen.stderr).toMatch(/WARN .*workflowId=.*ECONNREFUSED/));
    expect(await worker.terminate()).toMatchObject({ code: 0 });
  });
});
