import { get } from 'node:http';
import { Client, Connection } from '@temporalio/client';
import { expect, inject, it, onTestFinished, vi } from 'vitest';
import { freePort } from '../../src/cli/temporal-server.ts';
import { signalKeeper } from '../../src/contracts/keeper-client.ts';
import { readStatus } from '../../src/dashboard/read.ts';
import { startDashboard } from '../../src/dashboard/server.ts';
import { drawStatus } from '../../src/dashboard/terminal.ts';
import { log } from '../../src/ledger/logs.ts';
import { migrate } from '../../src/ledger/migrations.ts';
import { insertRequests } from '../../src/ledger/requests.ts';
import { END, EVERYTHING } from '../../src/planning/ranges.ts';
import { openWarehouse } from '../../src/warehouse/open.ts';
import { raw } from '../../src/warehouse/sql.ts';
import { workspace } from '../cli/bin.ts';
import { EVERY_WAREHOUSE, testOn } from '../support/warehouses.ts';
import { changeSet, days, filled, HOSTILE } from './tables.ts';

testOn(EVERY_WAREHOUSE, 'reads partitions, backlog, errors and passes from $name', async (kind) => {
  const [first, second, third] = days(3);
  const { warehouse, sources, logPass } = await filled(
    [
      { name: 'A', staging: 'staged', records: [first!], changeSets: [changeSet({ ...second, to: END })] },
      { name: 'B', staging: 'missing', kind: 'listed', records: [{ ...EVERYTHING, name: 'East', rows: 5 }] },
      {
        name: 'C',
        records: [third!],
        changeSets: [changeSet(third!, 'No key')],
        error: 'No key',
        warnings: ['Too big'],
      },
    ],
    kind,
  );
  await warehouse.run(raw('CREATE TABLE staged (n int)'));
  await warehouse.run(raw('INSERT INTO staged VALUES (1), (2)'));
  await logPass('pass-1', 'SSAS is down');
  await log(warehouse, { database: 'Shop', workflowId: 'pass-1' }, [{ object: 'Day 0', action: 'append', rows: 9 }]);
  const request = { id: 'r', database: 'shop', objectType: 'cube', objectName: 'Sales' };
  await warehouse.transaction((tx) => insertRequests(tx, [request]));

  const status = await readStatus({ ...sources, isPaused: async () => true });
  expect(status).toMatchObject({
    databases: [{ paused: true, openRequests: 1, lastPass: { status: 'failed' } }],
    passes: [{ workflowId: 'pass-1' }],
    changes: [{ object: 'Day 0', rows: 9 }],
    groups: [
      { name: 'C', state: 'failing', lastError: 'No key', warnings: ['Too big'], partitions: [{ state: 'failed' }] },
      { name: 'B', warnings: [expect.stringContaining('cannot be counted')], partitions: [{ from: undefined }] },
      {
        name: 'A',
        state: 'loading',
        rows: 1000,
        backlog: 2,
        partitions: [{ from: '2010-01-01T00:00' }, { state: 'pending', to: undefined }],
      },
    ],
  });
  const text = drawStatus(status, 60).join('\n');
  expect(text).toMatch(/SSAS is down\nShop is paused[^]*Error: No key\n {2}Warning: Too big/);
  expect(text).toMatch(/2 in staging\n {2}█+ ░+\n {2}2010-01-01 +2010-01-02/);
});

it('keeps one failed partition in 5,000 visible, and control characters out of the terminal', async () => {
  const records = days(5000, HOSTILE);
  const { sources } = await filled([
    { name: HOSTILE, records, changeSets: [changeSet(records[2500]!, 'x')], error: HOSTILE, warnings: [HOSTILE] },
  ]);
  const status = await readStatus(sources);
  const lines = drawStatus(status, 80);
  expect(lines.join('') + JSON.stringify(status)).not.toMatch(/[\p{Cc}\u202e]/u);
  expect(lines.filter((line) => /^ {2}[▁-█]{30,40}X{1,2}[▁-█]{30,40}$/.test(line))).toHaveLength(1);
});

it('serves only GET, only to loopback names, and many viewers from one reading', async () => {
  const { sources, serve } = await filled([{ name: 'a"b\\c', records: days(1), error: 'No key' }]);
  const asked = vi.spyOn(sources, 'isPaused');
  const { url } = await serve();
  const codeFor = (host: string) =>
    new Promise((resolve) => get(url, { headers: { host } }, (response) => resolve(response.resume().statusCode)));
  const hosts = ['localhost:1', '[::1]:1', 'rebound.invalid', '127.0.0.1.invalid'];
  const [page, health, metrics, ...codes] = await Promise.all([
    fetch(url),
    fetch(`${url}/health`),
    fetch(`${url}/metrics`),
    ...hosts.map(codeFor),
  ]);
  expect(asked).toHaveBeenCalledOnce();
  expect(codes).toEqual([200, 200, 403, 403]);
  expect(page.headers.get('content-security-policy')).toContain("default-src 'none'");
  expect(health.status).toBe(200);
  expect(await metrics.text()).toContain('_failing{database="Shop",cube="Sales",measure_group="a\\"b\\\\c"} 1\n');
  expect((await fetch(url, { method: 'POST' })).status).toBe(405);
  expect((await fetch(`${url}/other`)).status).toBe(404);
});

it('is unhealthy without the control tables or without Temporal', async () => {
  const { sources, warehouse, serve } = await filled([]);
  sources.isPaused = () => Promise.reject(new Error('Temporal is down'));
  const health = await fetch(`${(await serve()).url}/health`);
  expect([health.status, await health.json()]).toEqual([503, { healthy: false, problems: ['Temporal is down'] }]);
  await warehouse.run(raw('DROP TABLE cubekeeper.schema_version'));
  const { url } = await serve();
  expect((await fetch(`${url}/health`)).status).toBe(503);
  expect(await (await fetch(url)).text()).toContain('cubekeeper apply');
  expect(await (await fetch(`${url}/metrics`)).text()).toContain('\ncubekeeper_warehouse_up 0\n');
});

it('moves off a default port that is taken, but not off a chosen one', async () => {
  const { sources } = await filled([]);
  const both = [await startDashboard(sources, {}), await startDashboard(sources, {})];
  for (const each of both) onTestFinished(() => each.close());
  expect(both[0]!.url).not.toBe(both[1]!.url);
  const port = Number(new URL(both[0]!.url).port);
  await expect(startDashboard(sources, { port })).rejects.toMatchObject({ kind: 'BadInput' });
});

it('answers on the command line without a worker, and a worker then serves that the keeper is paused', async () => {
  const cli = workspace();
  const server = "server: { url: 'http://127.0.0.1:1/' }, measureGroups: [{ cube: Sales, name: A, table: t }]";
  cli.write('cubekeeper.yaml', `warehouse: duckdb:shop.duckdb\ndatabases: { Shop: { ${server} } }`);
  const warehouse = await openWarehouse(`duckdb:${cli.folder}/shop.duckdb`);
  await migrate(warehouse).finally(() => warehouse.close());
  const connection = await Connection.connect({ address: inject('temporal') });
  onTestFinished(() => connection.close());
  await signalKeeper(new Client({ connection }), cli.taskQueue, 'Shop', 'pause');

  const unknown = (why: string) => ({ code: 0, databases: [{ keeperError: expect.stringContaining(why) }] });
  expect(await cli.json('status')).toMatchObject(unknown('No worker answered'));
  const worker = cli.start('worker', '--json', '--port', '0');
  const { page } = await worker.ready();
  const paused = async () => (await (await fetch(`${page}/status.json`)).json()).databases[0].paused;
  await expect.poll(paused, { timeout: 60_000 }).toBe(true);
  expect(await worker.terminate()).toMatchObject({ code: 0 });
  cli.env.TEMPORAL_ADDRESS = `127.0.0.1:${await freePort()}`;
  expect(await cli.json('status')).toMatchObject(unknown('Temporal does not answer'));
});
