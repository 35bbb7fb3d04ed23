import { expect, onTestFinished, test } from 'vitest';
import { buildBim } from '../../src/sandbox/bim-builder.ts';
import { startSandbox } from '../../src/sandbox/sandbox.ts';
import { openWarehouse } from '../../src/warehouse/open.ts';
import { day, openShop, SPEC } from './shop.ts';

const ORDERS = { database: 'Shop', table: 'Orders' };
const at = (partition) => ({ ...ORDERS, partition });
const query = (text) => ({ query: text, dataSource: 'Warehouse' });
const create = (name, source) => ({ create: { parentObject: ORDERS, partition: { name, source } } });
const refresh = (type, name, source?) => ({
  refresh: {
    type,
    objects: [at(name)],
    overrides: source && [{ partitions: [{ originalObject: at(name), source }] }],
  },
});
const sequence = (...operations) => ({ sequence: { operations } });
const TOTALS = `EVALUATE ROW("a", SUM('Orders'[amount]), "b", COUNTROWS('Orders'))`;

async function open({ m = false, ...options } = {}) {
  const shop = await openShop({ model: `\ufeff${buildBim(SPEC, { m })}`, ...options });
  const say = (text) => shop.send(`<Statement>${text.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</Statement>`);
  return { ...shop, say, run: async (command) => (await say(JSON.stringify(command))).errors };
}

test.each([false, true])('loads a model and reports it in rowsets and DAX (M: %s)', async (m) => {
  const { sandbox, partition, say, discover } = await open({ m });
  expect(partition('One')).toMatchObject({ cube: '', query: day(1), rows: 3, sums: { Amount: 60 }, indexed: true });
  expect(sandbox.state()).toMatchObject({ commits: 1, rowsLoaded: 8, dimensions: [{ members: 3 }, { members: 3 }] });
  expect((await discover('DBSCHEMA_CATALOGS')).values('TYPE')).toEqual(['3']);
  expect((await discover('TMSCHEMA_PARTITIONS', '<Name>Two</Name>')).values('Type')).toEqual([m ? '4' : '1']);
  const storage = await say('SELECT * FROM $SYSTEM.TMSCHEMA_SEGMENT_MAP_STORAGES');
  expect(storage.values('RecordCount')).toEqual(['3', '3', '3', '2', '3']);
  expect((await say(TOTALS)).text).toMatch(/<_x005B_a_x005D_>105<.*<_x005B_b_x005D_>5</);
});

test('a repeated add doubles rows, and a refresh after a merge loses them', async () => {
  const { run, rows } = await open();
  for (let i = 0; i < 2; i++) expect(await run(refresh('add', 'Two', { query: day(3) }))).toBe('');
  expect(await run({ mergePartitions: { target: at('One'), sources: [at('Two')] } })).toMatch(/sources/);
  await run({ mergePartitions: { target: at('One'), sources: ['Two'] } });
  expect(rows()).toEqual({ One: 7 });
  await run(refresh('full', 'One'));
  expect(await run({ delete: { object: at('One') } })).toMatch(/at least one partition/);
  expect(rows()).toEqual({ One: 3 });
});

test('a sequence that fails changes nothing', async () => {
  const { run, rows, sandbox } = await open();
  const narrow = create('Three', query('SELECT [dbo].[days].*, 1 AS product_key FROM [dbo].[days]'));
  expect(await run(sequence({ delete: { object: at('Two') } }, narrow, refresh('full', 'Three')))).toMatch(
    /Invalid column name 'amount'/,
  );
  expect(await run(create('two', query(day(3))))).toMatch(/already exists/);
  expect(await run({ Refresh: refresh('full', 'One').refresh })).toMatch(/Unrecognized/);
  expect(rows()).toEqual({ One: 3, Two: 2 });
  expect(sandbox.state().commits).toBe(1);
});

test('queries fail from dataOnly until calculate', async () => {
  const { run, say, partition } = await open();
  await run(refresh('dataOnly', 'One'));
  expect([(await say(TOTALS)).errors, partition('Two').indexed]).toEqual([expect.stringMatching(/recalc/), false]);
  await run({ refresh: { type: 'calculate', objects: [{ database: 'Shop' }] } });
  expect([(await say(TOTALS)).errors, partition('Two').indexed]).toEqual(['', true]);
});

test('only createOrReplace writes annotations, and a switch makes a new query drop the data', async () => {
  const { run, rows, discover } = await open({ switches: { alterQueryUnprocesses: true } });
  const put = (command, n, value) => {
    const partition = { name: 'One', source: query(day(n)), annotations: [{ name: 'note', value }] };
    return run({ [command]: { object: at('One'), partition } });
  };
  await put('createOrReplace', 1, ['a', 'b']);
  expect(rows().One).toBe(3);
  await put('alter', 3, 'c');
  expect(rows().One).toBe('unprocessed');
  expect((await discover('TMSCHEMA_ANNOTATIONS')).values('Value')).toEqual(['a\nb']);
});

test('the Standard edition refuses a second partition', async () => {
  const warehouse = await openWarehouse('duckdb::memory:');
  onTestFinished(() => warehouse.close());
  await expect(startSandbox({ model: buildBim(SPEC), warehouse, edition: 'Standard' })).rejects.toThrow(/Standard/);
});

test('runs M filters and literals, and refuses other M', async () => {
  const { run, partition, sql } = await open({ m: true });
  await sql(`CREATE VIEW dbo.dated AS SELECT *, DATE '2026-01-01' + day_key AS "Sold At" FROM dbo.orders`);
  const load = (expression) =>
    run(
      sequence(
        { createOrReplace: { object: at('M'), partition: { name: 'M', source: { type: 'm', expression } } } },
        refresh('full', 'M'),
      ),
    );
  const dated = 'Warehouse{[Schema="dbo",Item="dated"]}[Data]';
  expect(await load(`Table.SelectRows(${dated}, each [Sold At] >= #datetime(2026,1,3,0,0,0) and [amount] < 50)`)).toBe(
    '',
  );
  expect(partition('M').sums.Amount).toBe(45);
  expect(await load(`Sql.Database("h", "d", [Query="${day(1)}#(cr,lf)AND '""#(#)(' <> '#(0041)'"])`)).toBe('');
  expect(partition('M')).toMatchObject({ rows: 3, query: `${day(1)}\r\nAND '"#(' <> 'A'` });
  expect(await load(`Table.RemoveColumns(${dated}, {"amount"})`)).toMatch(/'amount' does not exist/);
  expect(await load(`Table.Distinct(${dated})`)).toMatch(/does not support the M function Table.Distinct/);
});
