import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startSandbox } from '../../src/sandbox/sandbox.ts';
import { raw } from '../../src/warehouse/sql.ts';
import { SLOW, workspace } from '../cli/bin.ts';
import { WAREHOUSES } from '../support/warehouses.ts';
import { WWI, wwiModel, wwiSales, wwiTables } from './wwi.ts';

const TITLE = 'a new user takes Wide World Importers from init through refresh to verify, without editing the draft';
const serverNamed = (wanted: string) => WAREHOUSES.find(({ name }) => name === wanted);

test(`${TITLE}, on PostgreSQL`, SLOW, async () => {
  const postgres = serverNamed('PostgreSQL');
  if (!postgres) throw new Error('Several processes share the warehouse here. Set CUBEKEEPER_TEST_POSTGRES.');
  await takeFirstSteps(postgres);
});

test.runIf(serverNamed('SQL Server'))(`${TITLE}, on SQL Server`, SLOW, () =>
  takeFirstSteps(serverNamed('SQL Server')!),
);

async function takeFirstSteps(server: (typeof WAREHOUSES)[number]) {
  const { warehouse, url, drop } = await server.create();
  onTestFinished(drop);
  for (const statement of wwiTables(warehouse, 41)) await warehouse.run(raw(statement));
  const basic = { user: 'etl', password: 'a planted password' };
  const sandbox = await startSandbox({ model: wwiModel(), warehouse, basic });
  onTestFinished(() => sandbox.close());
  await sandbox.processAll();
  const cli = workspace();
  const draft = () => readFileSync(join(cli.folder, 'cubekeeper.yaml'), 'utf8');

  cli.env.OLAP_PASSWORD = basic.password;
  const init = await cli.json('init', '--server', sandbox.url, '--user', basic.user);
  const years = ['Sales 2013', 'Sales 2014', 'Sales 2015'];
  expect(init).toMatchObject({
    code: 0,
    groups: [
      { by: 'Invoice Date Key', adopts: years, replaces: ['Sales 2016 to Current'] },
      { by: 'Invoice Date Key', replaces: ['Invoice Sales'] },
      { replaces: ['User Sales Territory'] },
    ],
  });
  const text = draft();
  expect(text).not.toContain(basic.password);
  expect(JSON.parse(readFileSync(new URL(/\$schema=(.*)/.exec(text)![1]!), 'utf8'))).toHaveProperty('properties');
  cli.write('wwi.asdatabase', wwiModel());
  expect([(await cli.run('init', '--model', 'wwi.asdatabase')).code, draft()]).toEqual([2, text]);
  expect((await cli.json('init', '--model', 'wwi.asdatabase', '--config', 'other.yaml')).groups).toEqual(init.groups);

  cli.env.WAREHOUSE = url;
  for (const step of ['doctor', 'apply', 'plan']) expect(await cli.run(step), step).toMatchObject({ code: 0 });
  await cli.start('worker', '--json').ready();
  await warehouse.run(raw(wwiSales(warehouse, 42, 43)));
  const adopted = () =>
    sandbox
      .state()
      .partitions.filter(({ name }) => years.includes(name))
      .map(({ rows }) => rows);
  for (const step of ['refresh', 'doctor']) expect(await cli.run(step), step).toMatchObject({ code: 0 });
  const sales = sandbox.state().partitions.filter(({ measureGroup }) => measureGroup === 'Sales');
  expect([adopted(), sales.reduce((total, { rows }) => total + rows, 0)]).toEqual([[12, 12, 12], 43]);

  const equal = (name: string, measures: number, notCompared: unknown[] = []) => ({
    group: `${WWI.cube}/${name}`,
    status: 'equal',
    measures: Array(measures).fill({ equal: true }),
    notCompared,
  });
  expect(await cli.json('verify')).toMatchObject({
    code: 0,
    groups: [
      equal('Invoice Sales', 8),
      // An average over time cannot be added up from the table's rows.
      equal('Sales', 9, [expect.stringMatching(/^Tax Rate: .*AverageOfChildren/)]),
      equal('User Sales Territory', 1),
    ],
  });
}
