import { describe, expect, test } from 'vitest';
import { buildModel } from '../../src/sandbox/model-builder.ts';
import { group, type Shop, shopSpec, shopTables, startShop } from '../support/shop.ts';
import { EVERY_WAREHOUSE, testOn } from '../support/warehouses.ts';

const asOf = '2026-03-10T12:00';
const MONTHLY = { by: 'sold_at', grain: 'month' };
const between = (from: string, to: string) =>
  `SELECT * FROM [dw].[orders] WHERE [sold_at] >= '${from}' AND [sold_at] < '${to}'`;
const BY_HAND = [
  { name: 'Jan', id: 'Partition 1', query: between('2026-01-01', '2026-02-01') },
  { name: 'Feb', id: 'Partition 2', query: between('2026-02-01', '2026-03-01') },
];
const ADOPTS = [
  { name: 'Jan', from: '2026-01', to: '2026-01' },
  { name: 'Feb', from: '2026-02', to: '2026-02' },
];

/** A cube that has been kept by hand: two rows in January and two in February, all processed. */
async function liveShop(settings: object, options: Parameters<typeof startShop>[0] = {}) {
  const shop = await startShop({
    spec: shopSpec(({ name }) => (name === 'Orders' ? { partitions: BY_HAND } : {})),
    groups: [group('Orders', { partitions: MONTHLY, replaces: [], ...settings })],
    ...options,
  });
  await shop.insert('dw.orders', ['2026-01-05', '2026-01-31T23:59:59.997', '2026-02-01', '2026-02-20']);
  await shop.sandbox.processAll();
  return shop;
}

async function rowsLoadedBy(shop: Shop) {
  const before = shop.sandbox.state().rowsLoaded;
  await shop.refresh({ asOf });
  return shop.sandbox.state().rowsLoaded - before;
}

describe('adopts', () => {
  test('takes partitions over without a reload, appends to them, and reloads them after a redeploy', async () => {
    const shop = await liveShop({ adopts: ADOPTS });
    expect(await rowsLoadedBy(shop)).toBe(0);
    await shop.stage('2026-01-09', '2026-03-02');
    expect(await rowsLoadedBy(shop)).toBe(2);
    expect(shop.layout('Orders')).toEqual({ Jan: 3, Feb: 2, '2026-03': 1 });
    await shop.expectEqual('Orders');

    await shop.sandbox.redeploy();
    await shop.refresh({ asOf });
    expect(shop.layout('Orders')).toEqual({ Jan: 3, Feb: 2, '2026-03': 1 });
    await shop.expectEqual('Orders');
  });

  test('rebuilds only the newest partition when that one is behind the table', async () => {
    const shop = await liveShop({ adopts: ADOPTS });
    await shop.insert('dw.orders', ['2026-02-25']);
    expect(await rowsLoadedBy(shop)).toBe(3);
    await shop.expectEqual('Orders');
  });

  test('rebuilds an older partition whose amounts were edited', async () => {
    const shop = await liveShop({ adopts: ADOPTS });
    await shop.run(`UPDATE dw.orders SET amount = 1 WHERE sold_at = '2026-01-05'`);
    await shop.refresh({ asOf });
    await shop.expectEqual('Orders');
  });

  test('rebuilds partitions described with a wrong boundary, although the totals match', async () => {
    const adopts = [
      { ...ADOPTS[0], to: '2026-01-15' },
      { ...ADOPTS[1], from: '2026-01-16' },
    ];
    const shop = await liveShop({ adopts });
    expect(await rowsLoadedBy(shop)).toBe(4);
    await shop.expectEqual('Orders');
  });

  testOn(EVERY_WAREHOUSE, 'rebuilds partitions of equal size whose ranges are swapped, on $name', async (warehouse) => {
    const adopts = [
      { ...ADOPTS[0], name: 'Feb' },
      { ...ADOPTS[1], name: 'Jan' },
    ];
    const shop = await liveShop({ adopts }, { warehouse });
    expect(await rowsLoadedBy(shop)).toBe(4);
    await shop.expectEqual('Orders');
  });

  test('reloads on a server where a new query drops the data', async () => {
    const shop = await liveShop({ adopts: ADOPTS }, { switches: { alterQueryUnprocesses: true } });
    expect(await rowsLoadedBy(shop)).toBe(4);
    await shop.expectEqual('Orders');
  });
});

test('a foreign partition stops the group and is named, until it is replaced in one commit', async () => {
  const shop = await liveShop({}, { spec: shopSpec() });
  await shop.stage('2026-01-31T23:59:59');
  const before = shop.partitions('Orders');
  expect((await shop.attempt({ asOf })).failure).toMatchObject({
    kind: 'BadInput',
    message: expect.stringMatching(/partition "Orders" was not made by cubekeeper.*replaces, adopts or ignores/),
  });
  expect(shop.partitions('Orders')).toEqual(before);
  expect((await shop.totalsOf('stage.orders')).rows).toBe(1);

  const seen = new Set<number>();
  shop.sandbox.hooks.afterCommit = () => seen.add(shop.cube('Orders').rows);
  await shop.apply([group('Orders', { partitions: MONTHLY })]);
  await shop.refresh({ asOf });
  expect([...seen]).toEqual([5]);
  // The last second of January and the midnight after it each count once.
  expect(shop.layout('Orders')).toEqual({ '2026-01': 3, '2026-02': 2 });
  await shop.expectEqual('Orders');
});

test('an ignored partition is left as it is', async () => {
  const legacy = { name: 'Legacy', query: 'SELECT 1 AS product_key, 7 AS amount' };
  const spec = shopSpec(({ name }) => (name === 'Orders' ? { partitions: [legacy] } : {}));
  const shop = await liveShop({ ignores: ['Legacy'] }, { spec });
  const [before] = shop.partitions('Orders');
  expect(await rowsLoadedBy(shop)).toBe(4);
  expect(shop.layout('Orders')).toEqual({ Legacy: 1, '2026-01': 2, '2026-02': 2 });
  expect(shop.partitions('Orders')[0]).toEqual(before);
});

test('rows that the server discards with warnings are reported as a mismatch', async () => {
  const discard = `<ErrorConfiguration><KeyErrorLimit>-1</KeyErrorLimit><KeyErrorAction>DiscardRecord</KeyErrorAction></ErrorConfiguration>`;
  const shop = await startShop({ model: buildModel(shopSpec()).replaceAll('</Partition>', `${discard}</Partition>`) });
  await shop.stage(...Array.from({ length: 100 }, (_, i): [string, number] => ['2026-03-09', i < 3 ? 77 : 1]));
  expect((await shop.attempt({ asOf })).failure?.message).toContain('97 in the cube and 100 in the table');
  await shop.run(`INSERT INTO dw.products VALUES (77, 'c')`);
  await shop.refresh({ asOf });
  await shop.expectEqual('Orders');
});

test('a total past 32 bits passes the audit', async () => {
  const shop = await startShop();
  await shop.stage(['2026-03-09', 1, 1_500_000_000], ['2026-03-09', 1, 1_500_000_000]);
  expect(await shop.refresh({ asOf, audit: true })).toMatchObject({ commits: 1, warnings: [] });
  expect(shop.cube('Orders').amount).toBe(3_000_000_000);
});

test("a group is found by its name when that is another group's ID", async () => {
  const shop = await startShop({ spec: shopSpec(({ name }) => (name === 'Margins' ? { id: 'Orders' } : {})) });
  await shop.stage('2026-03-09');
  await shop.refresh({ asOf });
  expect(shop.layout('Orders')).toEqual({ '2026-03-09': 1 });
  expect(shop.partitions('Margins')).toMatchObject([{ name: 'Margins', processed: false }]);
});

test('special characters in names and queries arrive unchanged', async () => {
  const text = `<a> & "b" ''c'' ]]> $& Ünï 売上`;
  const query = `SELECT * FROM {{table}} WHERE {{filter}} AND amount IN (SELECT amount FROM dw.notes WHERE note = '${text}')`;
  const shop = await startShop({
    spec: shopSpec(({ name }) => (name === 'Orders' ? { name: 'R&D' } : {})),
    tables: (warehouse) => [...shopTables(warehouse), `CREATE TABLE dw.notes AS SELECT 5 AS amount, '${text}' AS note`],
    groups: [group('Orders', { name: 'R&D', replaces: ['R&D'], query })],
  });
  await shop.stage(['2026-03-09', 1, 5], ['2026-03-09', 1, 6]);
  await shop.refresh({ asOf });
  expect(shop.partitions('R&D')).toMatchObject([
    { name: expect.stringMatching(/^R[ _-]?D 2026-03-09$/), rows: 1, query: expect.stringContaining(text) },
  ]);
});

test('one group listed by its name and by its ID is refused', async () => {
  const shop = await startShop();
  const twice = [group('Orders'), group('Orders', { name: 'Fact Orders 1' })];
  await expect(shop.apply(twice)).rejects.toThrow(/same measure group/);
});
