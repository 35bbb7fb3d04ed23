import { expect, onTestFinished, test } from 'vitest';
import { chunks } from '../../src/common/collections.ts';
import { buildModel } from '../../src/sandbox/model-builder.ts';
import { startSandbox } from '../../src/sandbox/sandbox.ts';
import { raw } from '../../src/warehouse/sql.ts';
import { describeOn, EVERY_WAREHOUSE } from '../support/warehouses.ts';
import { add, alter, batch, bindings, create, day, dimension, GROUP, openShop, process, ref } from './shop.ts';

describeOn(EVERY_WAREHOUSE, 'on $name', (kind) => {
  async function shop() {
    const made = await kind.create();
    onTestFinished(() => made.drop());
    return openShop({ warehouse: made.warehouse });
  }

  test('a load keeps the counts and totals of its query', async () => {
    const { sandbox, partition, totals } = await shop();
    expect(partition('One')).toMatchObject({ query: day(1), processed: true, indexed: true, rows: 3, slice: null });
    expect(partition('One').sums).toEqual({ Rows: 3, Amount: 60, Least: 10, Most: 30, Products: 2 });
    expect(sandbox.state()).toMatchObject({ commits: 1, rowsLoaded: 8 });
    const { values } = await totals('Rows', 'Amount', 'Least', 'Most', 'Products', 'Days');
    expect(values('Value')).toEqual(['5', '105', '5', '40', '3', '3']);
  });

  test('a key is checked against the members as last processed', async () => {
    const { sql, send, rows } = await shop();
    await sql("INSERT INTO dbo.products VALUES (4, 'green')");
    await sql('INSERT INTO dbo.orders VALUES (1, 4, 1)');
    const { status, errors, warnings } = await send(process(ref('One'), 'Full'));
    expect(status).toBe(200);
    expect(warnings).toMatch(/key cannot be found.*Table: 'dbo_orders', Column: 'product_key', Value: '4'/);
    expect(errors).toMatch(/'One' partition of the 'Orders' measure group/);
    expect(rows()).toEqual({ One: 3, Two: 2 });
    await send(batch(process(dimension('Product'), 'Update'), process(ref('One'), 'Full')));
    expect(rows()).toEqual({ One: 4, Two: 2 });
  });

  test.each([
    ['varchar(20)', ["'O''Neil'", "'b'"], "'B '", "'c'"],
    ['date', ["'2026-01-01'", "'2026-01-02'"], "'2026-01-02'", "'2026-01-03'"],
    // Too many, and too far apart, to list in the query.
    ['bigint', Array.from({ length: 1200 }, (_, i) => `${i * 2}`), '2398', '2397'],
  ])(
    'a key of type %s is found or missed, and a null measure counts as zero',
    async (type, members, present, absent) => {
      const made = await kind.create();
      const sql = (text: string) => made.warehouse.run(raw(text));
      const model = buildModel({
        database: 'Keys',
        dimensions: [{ name: 'Key', table: 'members', key: 'k' }],
        cubes: [
          {
            name: 'Keys',
            measureGroups: [
              {
                name: 'Facts',
                table: 'facts',
                dimensions: { Key: 'k' },
                measures: [
                  { name: 'Counted', aggregate: 'Count', column: 'v' },
                  { name: 'Least', aggregate: 'Min', column: 'v' },
                ],
              },
            ],
          },
        ],
      });
      const sandbox = await startSandbox({ model, warehouse: made.warehouse });
      onTestFinished(() => sandbox.close().finally(() => made.drop()));
      await sql(`CREATE TABLE members (k ${type})`);
      await sql(`CREATE TABLE facts (k ${type}, v int)`);
      for (const some of chunks(members, 1000)) await sql(`INSERT INTO members VALUES (${some.join('), (')})`);
      await sql(`INSERT INTO facts VALUES (${members[0]}, 5), (${present}, NULL)`);
      await sandbox.processAll();
      expect(sandbox.state().partitions[0]).toMatchObject({ rows: 2, sums: { Counted: 2, Least: 0 } });
      await sql(`INSERT INTO facts VALUES (${absent}, 1)`);
      await expect(sandbox.processAll()).rejects.toThrow(`Value: '${absent.replaceAll("'", '')}`);
    },
  );

  test('T-SQL names run in any case', async () => {
    const { sandbox, rows } = await shop();
    const query = 'SELECT o.[day_key] AS [DAY_KEY], [product_key], [amount] FROM [DBO].Orders o WHERE [day_key] = 3;';
    await sandbox.execute(batch(create('Three', query), process(ref('Three'), 'Full')));
    expect(rows().Three).toBe(1);
  });

  test('a bad query or a missing column fails as the data provider does', async () => {
    const { send } = await shop();
    expect((await send(add('One', 'SELECT * FROM nowhere'))).errors).toMatch(
      /OLE DB or ODBC error.*nowhere[^]*; 42000/,
    );
    expect((await send(add('One', 'SELECT day_key FROM dbo.orders'))).errors).toMatch(/column name 'product_key'/);
  });
});

test('a repeated ProcessAdd counts its rows twice, and ProcessFull forgets them', async () => {
  const { send, rows, partition } = await openShop();
  await send(add('One', day(3)));
  await send(add('One', day(3)));
  expect(partition('One')).toMatchObject({ rows: 5, query: day(1), sums: { Amount: 260, Most: 100, Products: 2 } });
  await send(process(ref('One'), 'Full'));
  expect(rows().One).toBe(3);
});

test('ProcessAdd without a binding reads the whole partition again', async () => {
  const { send, rows } = await openShop();
  await send(process(ref('One'), 'Add'));
  expect(rows().One).toBe(6);
});

test("a Batch's binding also feeds a ProcessFull in it", async () => {
  const { send, rows } = await openShop();
  await send(batch(bindings('One', day(3)), process(GROUP, 'Full')));
  expect(rows()).toEqual({ One: 1, Two: 2 });
});

test('ProcessData builds no indexes, and ProcessIndexes needs data but reads none', async () => {
  const { sandbox, send, partition } = await openShop();
  await send(process(ref('One'), 'Data'));
  expect(partition('One').indexed).toBe(false);
  const { rowsLoaded } = sandbox.state();
  await send(process(ref('One'), 'Indexes'));
  expect([partition('One').indexed, sandbox.state().rowsLoaded]).toEqual([true, rowsLoaded]);
  await send(process(ref('One'), 'Clear'));
  expect((await send(process(ref('One'), 'Indexes'))).errors).toMatch(/not processed/);
});

test('ProcessDefault looks for no new rows, until the binding changes', async () => {
  const { sql, send, rows } = await openShop();
  await sql('INSERT INTO dbo.orders VALUES (1, 1, 1)');
  await send(process(ref('One'), 'Default'));
  expect(rows().One).toBe(3);
  await send(batch(alter('One', day(3)), process(ref('One'), 'Default')));
  expect(rows().One).toBe(1);
});

test.each([
  ['<KeyErrorLimit>-1</KeyErrorLimit><KeyErrorAction>DiscardRecord</KeyErrorAction>', 3, 60, true],
  ['<KeyErrorLimit>2</KeyErrorLimit>', 5, 63, true],
  ['<KeyNotFound>IgnoreError</KeyNotFound>', 5, 63, false],
])('missing keys pass under %s', async (settings, rows, Amount, warns) => {
  const { sql, send, partition } = await openShop();
  await sql('INSERT INTO dbo.orders VALUES (1, 4, 1), (1, NULL, 2)');
  const lenient = alter('One', day(1), `<ErrorConfiguration>${settings}</ErrorConfiguration>`);
  const { errors, warnings } = await send(batch(lenient, process(ref('One'), 'Full')));
  expect([errors, warnings.includes("Value: '0'")]).toEqual(['', warns]);
  expect(partition('One')).toMatchObject({ rows, sums: { Amount } });
});

test('more missing keys than the limit fail the load', async () => {
  const { sql, send } = await openShop();
  await sql('INSERT INTO dbo.orders VALUES (1, 4, 1), (1, 4, 2)');
  const limit = '<ErrorConfiguration><KeyErrorLimit>1</KeyErrorLimit></ErrorConfiguration>';
  expect((await send(process(ref('One'), 'Full', limit))).errors).toMatch(/reached the defined limit/);
});

test.each([
  ['[Date].[week].&[W1]', /^$/],
  ['{[Date].[day_key].&[1], [Date].[day_key].[day_key].&[2]}', /^$/],
  ['[Date].[week].&[W2]', /slice.*violated/],
  ['([Date].[week].&[W1], [Product].[colour].&[red])', /'Product' key '2' is outside/],
  ['[Date].[day_key].&[1]:[Date].[day_key].&[2]', /listed set/],
  ['Descendants([Date].[week].&[W1])', /listed set/],
  ['[Date].[Year].&[2026]', /not in the cube/],
])('the slice %s is checked in the load', async (slice, outcome) => {
  const { send } = await openShop();
  const sliced = alter('One', day(1), `<Slice>${slice.replaceAll('&', '&amp;')}</Slice>`);
  expect((await send(batch(sliced, process(ref('One'), 'Full')))).errors).toMatch(outcome);
});

test('ProcessUpdate drops related indexes when a member moves, and none when one is added', async () => {
  const { sandbox, sql, send } = await openShop();
  const indexed = () => sandbox.state().partitions.map((each) => each.indexed);
  await sql("INSERT INTO dbo.products VALUES (4, 'green')");
  await send(process(dimension('Product'), 'Update'));
  expect(indexed()).toEqual([true, true, true]);
  await sql("UPDATE dbo.products SET colour = 'blue' WHERE product_key = 1");
  await send(process(dimension('Product'), 'Update'));
  expect(indexed()).toEqual([false, false, true]);
  expect(sandbox.state().dimensions[0]).toMatchObject({ name: 'Product', processed: true, members: 4, updates: 2 });
});

test("a dimension's ProcessFull unprocesses its dependants and silences the cube", async () => {
  const { sandbox, send, totals, rows } = await openShop();
  const affecting = process(dimension('Product'), 'Full').replace('>', ' ProcessAffectedObjects="true">');
  await send(affecting);
  expect(rows()).toEqual({ One: 3, Two: 2 });
  await send(process(dimension('Product'), 'Full'));
  expect(sandbox.state().partitions.map((each) => each.processed)).toEqual([false, false, true]);
  expect((await totals('Days')).errors).toMatch(/has not been processed/);
});

test('a partition cannot load before its dimensions', async () => {
  const { sandbox, send } = await openShop();
  await sandbox.redeploy();
  expect((await send(process(ref('One'), 'Full'))).errors).toMatch(/'Product' dimension is not processed/);
});
