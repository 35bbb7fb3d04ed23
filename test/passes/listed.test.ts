import { expect, test } from 'vitest';
import { importPartitions } from '../../src/commands/import.ts';
import { previewPass } from '../../src/commands/plan.ts';
import { compareGroups } from '../../src/commands/verify.ts';
import { readText } from '../../src/common/xml.ts';
import { definitionOf } from '../../src/olap/multidimensional/partition.ts';
import { buildModel } from '../../src/sandbox/model-builder.ts';
import { sql } from '../../src/warehouse/sql.ts';
import { insertRows } from '../../src/warehouse/tables.ts';
import { shopSpec, startShop } from '../support/shop.ts';
import { describeOn, EVERY_WAREHOUSE } from '../support/warehouses.ts';

const DAY = '2026-03-10';
const of = (product: number) => `SELECT * FROM dw.orders WHERE product_key = ${product}`;

async function listedShop(options: Parameters<typeof startShop>[0] = {}, settings: object = { replaces: ['Orders'] }) {
  const groups = [{ cube: 'Sales', name: 'Orders', partitions: 'listed', ...settings }];
  const shop = await startShop({ groups, ...options });
  await shop.insert('dw.orders', [
    [DAY, 1],
    [DAY, 1],
    [DAY, 2],
  ]);
  const names = { database_name: 'shop', cube_name: 'Sales', measure_group_name: 'ORDERS' };
  const set = (name: string, change: string) =>
    shop.run(`UPDATE cubekeeper.listed_partition SET ${change} WHERE partition_name = '${name}'`);
  return {
    ...shop,
    set,
    list: (partition_name: string, values: object) =>
      insertRows(shop.warehouse, 'cubekeeper.listed_partition', [{ ...names, partition_name, ...values }]),
    flag: (name: string, type: string | null = null) =>
      shop.warehouse.run(
        sql`UPDATE cubekeeper.listed_partition SET requires_process = ${true}, process_type = ${type} WHERE partition_name = ${name}`,
      ),
    async flags() {
      const rows = await shop.query('SELECT * FROM cubekeeper.listed_partition');
      return Object.fromEntries(rows.map((row) => [row.partition_name, row.requires_process]));
    },
  };
}

describeOn(EVERY_WAREHOUSE, 'on $name', (warehouse) => {
  test('imported and listed partitions load when flagged, append, and compare equal', async () => {
    const partitions = [{ name: 'One', query: of(1) }, { name: 'Whole' }, { name: 'Spare', query: of(3) }];
    const spec = shopSpec(({ name }) => (name === 'Orders' ? { partitions } : {}));
    const shop = await listedShop({ warehouse, spec }, { replaces: ['Whole'], ignores: ['Spare'] });
    await shop.sandbox.processAll();
    expect(await importPartitions(shop.services, { group: 'orders' })).toMatchObject({
      imported: ['One'],
      skipped: [{ reason: 'under replaces' }, { reason: 'under ignores' }],
    });
    await shop.list('Two', { query: of(2), add_query: `${of(2)} AND amount < 10` });
    expect((await shop.refresh()).groups).toMatchObject([{ rebuilt: 1, dropped: 1 }]);
    expect(shop.layout('Orders')).toEqual({ One: 2, Two: 1, Spare: 0 });

    await shop.insert('dw.orders', [[DAY, 2, 5]]);
    expect(await compareGroups(shop.services, {})).toMatchObject([{ status: 'different' }]);
    await shop.flag('Two', 'ProcessAdd');
    expect((await shop.refresh()).groups).toMatchObject([{ rebuilt: 0, appended: 1, rowsLoaded: 1 }]);
    await shop.expectEqual('Orders');
    expect(await shop.flags()).toEqual({ One: false, Two: false });
    expect(await compareGroups(shop.services, {})).toMatchObject([{ status: 'equal', notCompared: [] }]);
    expect(
      await shop.query('SELECT id FROM cubekeeper.listed_partition WHERE last_processed_at IS NOT NULL'),
    ).toHaveLength(1);
  });
});

test('a table-bound partition is imported without a reload, and reloads when its table changes', async () => {
  const shop = await listedShop({}, {});
  await shop.sandbox.processAll();
  await shop.list('Empty', { query: 'SELECT * FROM dw.orders WHERE 1=0' });
  expect((await shop.attempt()).failure?.message).toMatch(/"Orders".*cubekeeper import/);
  await shop.run('DELETE FROM cubekeeper.listed_partition');
  expect((await importPartitions(shop.services, { group: 'Orders' })).imported).toEqual(['Orders']);
  expect(await importPartitions(shop.services, { group: 'Orders' })).toMatchObject({
    imported: [],
    skipped: [{ reason: 'already listed' }],
  });
  expect((await shop.refresh()).groups).toMatchObject([{ rebuilt: 0 }]);
  await shop.visit(DAY);
  await shop.set('Orders', `source_table = 'dw.visits'`);
  await shop.refresh();
  expect(shop.cube('Orders')).toEqual(await shop.totalsOf('dw.visits'));
});

test('a row states its own settings, by name and in any letter case', async () => {
  const design =
    '<AggregationDesigns><AggregationDesign><ID>D 1</ID><Name>Small</Name></AggregationDesign></AggregationDesigns>';
  const shop = await listedShop({ model: buildModel(shopSpec()).replace('</Partitions>', `</Partitions>${design}`) });
  const slice = '[Product].[product_key].&[1]';
  const settings = { data_source: 'warehouse', storage_mode: 'HOLAP', aggregation_design: 'small', estimated_rows: 77 };
  await shop.list('One', { query: `${of(1)} AND amount > 0 AND 'a&b' <> '<'`, slice, ...settings });
  await shop.refresh();
  expect(shop.partitions('Orders')).toMatchObject([{ name: 'One', rows: 2, slice }]);
  const { partitions } = await shop.services.olap('Shop').readGroup('Sales', 'Orders');
  expect(partitions[0]!.structure).toMatch(/^Holap\/D 1\//);
  const { xml } = definitionOf(partitions[0]!);
  expect(readText(xml, 'EstimatedRows')).toBe('77');

  await shop.list('Two', { query: of(2), storage_mode: 'Tape' });
  expect((await shop.attempt()).failure?.message).toMatch(/"Two".*storage mode, "Tape"/);
  expect(await shop.flags()).toEqual({ One: false, Two: true });
});

test('each process type has its own effect', async () => {
  const shop = await listedShop();
  await shop.list('One', { query: of(1), process_type: 'Data' });
  await shop.list('Two', { query: of(2) });
  await shop.list('Three', { query: of(3) });
  await shop.refresh();
  expect(shop.partitions('Orders')[0]).toMatchObject({ rows: 2, indexed: false });
  await shop.insert('dw.orders', [DAY, [DAY, 3]]);
  await shop.flag('One', 'Process Index');
  await shop.flag('Two', 'Clear');
  await shop.flag('Three', 'Default');
  await shop.refresh();
  expect(shop.partitions('Orders')).toMatchObject([
    { name: 'One', rows: 2, indexed: true },
    { name: 'Three', rows: 1 },
    { name: 'Two', processed: false },
  ]);
  expect(await shop.refresh()).toMatchObject({ commits: 0 });
  expect(await shop.request({ database: 'Shop', objectType: 'partition', objectName: 'one' })).toMatchObject({
    returnCode: 0,
  });
  expect(shop.layout('Orders').One).toBe(3);
});

test('Add never counts a row twice, whatever add_query returns', async () => {
  const shop = await listedShop();
  const add = async () => (await shop.flag('All', 'Add'), (await shop.refresh()).groups[0]);
  await shop.list('All', { source_table: 'dw.orders', add_query: 'SELECT * FROM dw.visits' });
  await shop.refresh();
  for (const table of ['dw.orders', 'dw.visits']) await shop.insert(table, [[DAY, 1, 5]]);
  expect(await add()).toMatchObject({ appended: 1, rebuilt: 0 });

  // One new row, while add_query still returns the one before it.
  await shop.insert('dw.orders', [[DAY, 1, 6]]);
  expect(await add()).toMatchObject({ appended: 0, rebuilt: 1 });
  expect(shop.cube('Orders')).toEqual(await shop.totalsOf('dw.orders'));

  await shop.run('DELETE FROM dw.visits');
  for (const table of ['dw.orders', 'dw.visits']) await shop.insert(table, [[DAY, 1, 7]]);
  shop.onNextWrite(() => shop.insert('dw.visits', [[DAY, 1, 5]]));
  expect(await add()).toMatchObject({ appended: 1, rebuilt: 1 });
  expect(shop.cube('Orders')).toEqual(await shop.totalsOf('dw.orders'));

  await shop.run('DELETE FROM dw.visits');
  for (const table of ['dw.orders', 'dw.visits']) await shop.insert(table, [[DAY, 1, 8]]);
  shop.onNextCommit(() => 'drop-after');
  await add();
  expect(shop.cube('Orders')).toEqual(await shop.totalsOf('dw.orders'));
});

test('a flag raised during a load stands, and a failed load leaves its flag up', async () => {
  const shop = await listedShop();
  await shop.list('One', { query: of(1) });
  shop.sandbox.hooks.afterCommit = async () => {
    if (!shop.layout('Orders').One) return;
    shop.sandbox.hooks.afterCommit = undefined;
    await shop.insert('dw.orders', [DAY]);
    await shop.flag('One');
  };
  await shop.refresh();
  expect(await shop.flags()).toEqual({ One: true });

  await shop.list('Two', { query: 'SELECT * FROM dw.missing' });
  expect((await shop.attempt()).failure?.message).toContain('"Two"');
  expect(await shop.flags()).toEqual({ One: false, Two: true });
  expect(shop.layout('Orders')).toEqual({ One: 3 });
  await shop.set('Two', `query = '${of(2)}'`);
  await shop.refresh();
  expect(await shop.flags()).toEqual({ One: false, Two: false });
  await shop.expectEqual('Orders');
});

test('requires_drop removes the partition and its row, and a redeploy is healed', async () => {
  const shop = await listedShop();
  await shop.list('One', { query: of(1) });
  await shop.list('Two', { query: of(2) });
  await shop.refresh();
  await shop.sandbox.redeploy();
  await shop.refresh();
  expect(shop.layout('Orders')).toEqual({ One: 2, Two: 1 });
  await shop.set('Two', 'requires_drop = true');
  await shop.refresh();
  expect(shop.layout('Orders')).toEqual({ One: 2 });
  expect(await shop.flags()).toEqual({ One: false });
});

test('a bad row is named before any write', async () => {
  const shop = await listedShop();
  const bad: [string, object, string][] = [
    ['one', { query: of(2) }, 'listed twice'],
    ['Two', { query: of(1) }, 'same rows as "One"'],
    ['Two', {}, 'either query or source_table'],
    ['Two', { query: of(2), source_table: 'dw.orders' }, 'either query or source_table'],
    ['Two', { source_table: 'other.dw.orders' }, 'names a database'],
    ['Two', { query: `${of(2)} AND amount &lt; 5` }, 'plain SQL'],
    ['Two', { query: of(2), process_type: 'Ful' }, 'Did you mean "Full"'],
    ['Two', { query: of(2), estimated_rows: -1 }, 'negative'],
    ['T/wo', { query: of(2) }, 'a name has'],
  ];
  for (const [name, values, cause] of bad) {
    await shop.run('DELETE FROM cubekeeper.listed_partition');
    await shop.list('One', { query: of(1) });
    await shop.list(name, values);
    const { problem } = (await previewPass(shop.services, {})).databases[0]!.groups[0]!;
    expect(problem?.message).toContain(`listed partition "${name}"`);
    expect(problem?.message).toContain(cause);
  }
  expect((await shop.attempt()).failure).toMatchObject({ kind: 'BadInput' });
  expect(shop.partitions('Orders')).toMatchObject([{ name: 'Orders' }]);
  expect(await shop.flags()).toEqual({ One: true, 'T/wo': true });
});
