import { expect, it, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { checkGroup } from '../../src/commands/doctor/group.ts';
import { checkIndex } from '../../src/commands/doctor/indexes.ts';
import { checkServers } from '../../src/commands/doctor/servers.ts';
import { parseConfig } from '../../src/config/load.ts';
import { buildModel } from '../../src/sandbox/model-builder.ts';
import { startSandbox } from '../../src/sandbox/sandbox.ts';
import { openWarehouse } from '../../src/warehouse/open.ts';
import { raw } from '../../src/warehouse/sql.ts';
import { resolveTable } from '../../src/warehouse/tables.ts';
import { SLOW, workspace } from '../cli/bin.ts';
import { group, shopSpec, shopTables, unchecked } from '../support/shop.ts';
import { EVERY_WAREHOUSE, testOn } from '../support/warehouses.ts';

it('reports every fault of a group side by side', SLOW, async () => {
  const url = `duckdb:${workspace().folder}/w.duckdb`;
  const seeded = await openWarehouse(url);
  for (const statement of [...shopTables(seeded), 'ALTER TABLE stage.orders ADD extra int'])
    await seeded.run(raw(statement));
  await seeded.close();
  const warehouse = await openWarehouse('duckdb::memory:');
  const sandbox = await startSandbox({ model: buildModel(shopSpec(unchecked)), warehouse, edition: 'Standard' });
  onTestFinished(() => sandbox.close().then(() => warehouse.close()));
  const measureGroups = [group('Orders', { replaces: [] }), group('Visits', { name: 'Vists' })];
  const config = { warehouse: url, databases: { Shop: { server: { url: sandbox.url }, measureGroups } } };

  const { checks, beforeApply } = await checkServers(parseConfig(stringify(config), {}));
  const seen = Object.fromEntries(
    checks.map((each) => [`${each.subject} ${each.check}`, `${each.status}: ${each.message}`]),
  );
  expect(seen).toMatchObject({
    'Warehouse control tables': expect.stringMatching(/^warning.*apply/),
    'Shop sessions': expect.stringMatching(/^passed/),
    'Shop batch copy': expect.stringMatching(/^not checked/),
    'Shop/Sales/Orders staging': expect.stringMatching(/^failed.*"extra"/),
    'Shop/Sales/Orders edition': expect.stringMatching(/^failed.*grain: all/),
    'Shop/Sales/Orders partitions': expect.stringMatching(/^failed.*replaces/),
    'Shop/Sales/Orders totals': expect.stringMatching(/^passed.*checked by "Orders Amount"/),
    'Shop/Sales/Vists definition': expect.stringMatching(/^failed.*Did you mean "Visits"/),
    'Shop/Sales/Vists table': expect.stringMatching(/^passed/),
    'Shop/Sales/Vists partitions': expect.stringMatching(/^not checked/),
  });
  expect([beforeApply, sandbox.state().commits]).toEqual([true, 0]);
});

testOn(EVERY_WAREHOUSE, 'advises an index that then passes, on $name', async (kind) => {
  const { warehouse, drop } = await kind.create();
  onTestFinished(drop);
  for (const statement of shopTables(warehouse)) await warehouse.run(raw(statement));
  await warehouse.run(raw('CREATE INDEX second ON dw.orders (amount, sold_at)'));
  const check = async () => checkIndex(warehouse, await resolveTable(warehouse, 'dw.orders'), 'sold_at');
  const [, advice] = (await check()).message.split('Run: ');
  if (advice) await warehouse.run(raw(advice));
  const expected = kind.name === 'DuckDB' ? [false, 'not checked'] : [true, 'passed'];
  expect([Boolean(advice), (await check()).status]).toEqual(expected);
});

it('fails a staging table whose deletes change other rows', SLOW, async () => {
  const warehouse = await openWarehouse('duckdb::memory:');
  onTestFinished(() => warehouse.close());
  const trigger = 'CREATE TRIGGER tidy AFTER DELETE ON stage.orders FOR EACH STATEMENT DELETE FROM dw.orders';
  for (const statement of [...shopTables(warehouse), trigger]) await warehouse.run(raw(statement));
  const databases = { Shop: { server: { url: 'http://localhost/olap' }, measureGroups: [group('Orders')] } };
  const config = parseConfig(stringify({ warehouse: 'duckdb::memory:', databases }), {});
  expect(await checkGroup(config.databases[0]!.measureGroups[0]!, undefined, warehouse)).toContainEqual(
    expect.objectContaining({ check: 'staging', status: 'failed', message: expect.stringContaining('"tidy"') }),
  );
});

it('still checks Temporal without a config, and exits 2', SLOW, async () => {
  const { code, checks } = await workspace().json('doctor');
  const statuses = checks.map((each: { status: string }) => each.status);
  expect([code, statuses]).toEqual([2, ['failed', 'not checked', 'not checked', 'passed', 'failed']]);
});
