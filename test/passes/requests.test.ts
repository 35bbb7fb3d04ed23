import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { Cubekeeper } from '../../src/client.ts';
import { raw } from '../../src/warehouse/sql.ts';
import { eventually } from '../support/rig.ts';
import { group, startTemporalShop } from '../support/shop.ts';
import { SQL_SERVER, testOn } from '../support/warehouses.ts';

test('50 simultaneous requests get 50 right answers in at most three passes', async () => {
  const shop = await startTemporalShop({ groups: [group('Orders'), group('Visits')], timeouts: { retryMs: 1000 } });
  await shop.stage('2026-03-10');
  await shop.visit(['2026-03-10', 99]);
  const kinds = [
    [{ objectType: 'Measure_Group', objectName: 'fact orders 1' }, 0, /^Done/],
    [{ objectType: 'DIMENSION', objectName: 'product' }, 0, /1 dimension processed/],
    [{ objectType: 'measure group', objectName: 'Visits' }, 1, /Sales\/Visits.*99/],
    [{ objectType: 'cube', objectName: 'Sale' }, 2, /Did you mean "Sales"/],
    [{ objectType: 'database', objectName: 'shop', processType: 'Ful' }, 2, /Did you mean "Full"/],
  ] as const;
  const keeper = new Cubekeeper(shop.client, shop.taskQueue);
  const asking = Array.from({ length: 50 }, async (_, i) => {
    const [request, returnCode, message] = kinds[i % kinds.length]!;
    expect(await keeper.process(request)).toMatchObject({ returnCode, message: expect.stringMatching(message) });
  });
  await Promise.all(asking);
  expect((await shop.query('SELECT run_id FROM cubekeeper.pass_log')).length).toBeLessThanOrEqual(3);
  await shop.expectEqual('Orders');
});

test('each object type is processed, a repeated ID runs once, and an unknown database is answered', async () => {
  const shop = await startTemporalShop({ groups: [group('Orders'), group('Visits', { lookback: '1 day' })] });
  const keeper = new Cubekeeper(shop.client, shop.taskQueue);
  await shop.stage('2026-03-09', '2026-03-10');
  await keeper.refresh();
  const loaded = async (objectType: string, objectName: string, more: object = {}) => {
    const before = shop.sandbox.state().rowsLoaded;
    expect(await keeper.process({ objectType, objectName, ...more })).toMatchObject({ returnCode: 0 });
    return shop.sandbox.state().rowsLoaded - before;
  };
  // Far beyond the lookback: a request compares the whole table.
  await shop.visit('2020-01-01');
  expect(await loaded('cube', 'Cube 1')).toBe(1);
  expect(await loaded('partition', 'ORDERS 2026-03-09')).toBe(1);
  expect(await loaded('measure-group', 'Orders', { processType: 'ProcessIndexes' })).toBe(0);
  // Margins is outside the config, and has the two rows of Orders.
  expect(await loaded('database', 'Shop', { processType: 'full', id: 'nightly' })).toBe(5);
  expect(await loaded('database', 'Shop', { processType: 'full', id: 'nightly' })).toBe(0);
  await shop.expectEqual('Orders', 'Visits');

  await shop.run(
    `INSERT INTO cubekeeper.request (id, database_name, object_type, object_name) VALUES ('x', 'Shoq', 'cube', 'Sales')`,
  );
  expect(await shop.answerTo('x')).toEqual({ returnCode: 2, message: expect.stringContaining('Did you mean "Shop"') });
});

testOn([SQL_SERVER], 'the stored procedure waits for its answer, but not in a transaction', async (warehouse) => {
  const shop = await startTemporalShop({ warehouse });
  const [{ version }] = (await shop.query('SELECT @@VERSION AS version')) as [{ version: string }];
  if (version.includes('Babelfish')) {
    await shop.run('DROP PROCEDURE cubekeeper.nap');
    await shop.run('CREATE PROCEDURE cubekeeper.nap AS DECLARE @none varchar(9) = CAST(pg_sleep(0.5) AS text)');
  }
  const call = (rest: string) => `EXEC cubekeeper.process @database_name = 'shop', @object_type = 'cube', ${rest}`;
  await shop.stage('2026-03-10');
  for (let i = 0; i < 2; i++) {
    expect(await shop.query(call(`@object_name = 'Sales', @id = 'load-1'`))).toEqual([
      {
        id: 'load-1',
        return_code: 0,
        message:
          'Done: 1 row loaded. Not refreshed: Sales/Margins (not in the config), Sales/Visits (not in the config).',
      },
    ]);
  }
  await shop.expectEqual('Orders');
  const outputs = `DECLARE @rc int, @code int, @text nvarchar(4000);
      EXEC @rc = cubekeeper.process 'shop', 'cube', 'Sale''s', NULL, 60, NULL, NULL, NULL, NULL, NULL, @code OUTPUT, @text OUTPUT;
      SELECT @rc AS rc, @code AS code, @text AS text`;
  expect(await shop.query(outputs)).toEqual([{ rc: 2, code: 2, text: expect.stringContaining(`"Sale's"`) }]);
  const inside = await shop.warehouse.transaction((tx) => tx.query(raw(call(`@object_name = 'Sales'`))));
  expect(inside).toMatchObject([{ return_code: 2, message: expect.stringContaining('outside a transaction') }]);
  await shop.worker.stop();
  expect(await shop.query(call(`@object_name = 'Sales', @timeout_seconds = 1`))).toMatchObject([
    { return_code: 4, message: expect.stringContaining('check that a worker runs') },
  ]);
});

test('a webhook hears once of an incident and once of its end, even if it was down at first', async () => {
  const heard: Record<string, string>[] = [];
  let refusals = 1;
  const server = createServer((request, response) => {
    void json(request).then((body) => {
      if (refusals-- > 0) response.statusCode = 503;
      else heard.push(body as Record<string, string>);
      response.end();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const shop = await startTemporalShop({ groups: [group('Orders'), group('Visits')], timeouts: { recoveryMs: 200 } });
  shop.services.config.alerts = { webhook: `http://127.0.0.1:${(server.address() as AddressInfo).port}/hook` };
  await shop.visit(['2026-03-10', 99]);
  for (const input of [{}, { measureGroups: ['Orders'] }, { measureGroups: ['Typo'] }, {}]) await shop.attempt(input);
  await shop.run(`INSERT INTO dw.products VALUES (99, 'c')`);
  await shop.refresh();
  await shop.refresh();
  await eventually(() => expect(heard).toHaveLength(2));
  expect(heard).toMatchObject([
    { event: 'failure', database: 'Shop', message: expect.stringMatching(/Sales\/Visits.*99/) },
    { event: 'recovery', text: 'cubekeeper: Shop recovered. Passes succeed again.' },
  ]);
});
