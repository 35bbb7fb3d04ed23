import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { buildModel } from '../../src/sandbox/model-builder.ts';
import { startSandbox } from '../../src/sandbox/sandbox.ts';
import { openWarehouse } from '../../src/warehouse/open.ts';
import { raw } from '../../src/warehouse/sql.ts';
import { shopSpec, shopTables } from '../support/shop.ts';
import { SLOW, workspace } from './bin.ts';

async function seeded(url: string, amount: number) {
  const warehouse = await openWarehouse(url);
  const row = `INSERT INTO dw.orders (product_key, amount) VALUES (1, ${amount})`;
  for (const statement of [...shopTables(warehouse), row]) await warehouse.run(raw(statement));
  return warehouse;
}

it('imports a partition, and verify exits 1 with both figures when the cube has read other rows', SLOW, async () => {
  const cli = workspace();
  const file = `duckdb:${join(cli.folder, 'warehouse.duckdb')}`;
  await (await seeded(file, 7)).close();
  const warehouse = await seeded('duckdb::memory:', 5);
  const sandbox = await startSandbox({ model: buildModel(shopSpec()), warehouse });
  onTestFinished(() => sandbox.close().then(() => warehouse.close()));
  await sandbox.processAll();
  const measureGroups = [{ cube: 'Sales', name: 'Orders', partitions: 'listed' }];
  const Shop = { server: { url: sandbox.url }, schedule: 'off', audit: 'off', measureGroups };
  cli.write('cubekeeper.yaml', stringify({ warehouse: file, databases: { Shop } }));

  expect(await cli.json('apply')).toMatchObject({ code: 0 });
  expect(await cli.json('import', 'Ordrs')).toMatchObject({ code: 2 });
  expect(await cli.json('import', 'Orders')).toMatchObject({ code: 0, imported: ['Orders'] });
  const measures = [{ equal: true }, { measure: 'Orders Amount', cube: 5, table: 7, equal: false }];
  expect(await cli.json('verify', '--cube', 'sales')).toMatchObject({
    code: 1,
    groups: [{ status: 'different', measures }],
  });
});
