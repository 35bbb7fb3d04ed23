import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startSandbox } from '../../src/sandbox/sandbox.ts';
import { raw } from '../../src/warehouse/sql.ts';
import { SLOW, workspace } from '../cli/bin.ts';
import { WAREHOUSES } from '../support/warehouses.ts';
import { wwiModel, wwiSales, wwiTables } from './wwi.ts';

test('a new user gets from init to a refresh of Wide World Importers without editing the draft', SLOW, async () => {
  const postgres = WAREHOUSES.find(({ name }) => /postgres/i.test(name));
  if (!postgres) throw new Error('Several processes share the warehouse here. Set CUBEKEEPER_TEST_POSTGRES.');
  const { warehouse, url, drop } = await postgres.create();
  onTestFinished(drop);
  for (const statement of wwiTables(41)) await warehouse.run(raw(statement));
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
  await warehouse.run(raw(wwiSales(42, 43)));
  const adopted = () =>
    sandbox
      .state()
      .partitions.filter(({ name }) => years.includes(name))
      .map(({ rows }) => rows);
  for (const step of ['refresh', 'doctor']) expect(await cli.run(step), step).toMatchObject({ code: 0 });
  const sales = sandbox.state().partitions.filter(({ measureGroup }) => measureGroup === 'Sales');
  expect([adopted(), sales.reduce((total, { rows }) => total + rows, 0)]).toEqual([[12, 12, 12], 43]);
});
