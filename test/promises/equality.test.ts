// Exit 0 and `ok` are earned: what ordinary warehouse life does to a table is found, and repaired or reported.
import { describe, expect, test } from 'vitest';
import { compareGroups } from '../../src/commands/verify.ts';
import { buildModel } from '../../src/sandbox/model-builder.ts';
import { DAILY, group, isCommit, type Shop, shopSpec, startShop, TABULAR, unchecked } from '../support/shop.ts';

const asOf = '2026-03-10T12:00';
const RECENT = [group('Visits', { lookback: '2 days' })];

/** Fails the test at any commit that leaves the cube with more rows than the table has. */
function forbidSurplus(shop: Shop) {
  shop.sandbox.hooks.afterCommit = async () =>
    expect(shop.cube('Visits').rows).toBeLessThanOrEqual((await shop.totalsOf('dw.visits')).rows);
}

describe('beyond the lookback of a compared group', () => {
  test('of 1.1 million rows, a row that is given the date of today counts once', async () => {
    const shop = await startShop({ groups: [group('Visits', { partitions: { ...DAILY, grain: 'month' } })] });
    await shop.fill('dw.visits', 1100, 1000);
    await shop.visit(['2023-03-20', 2]);
    await shop.refresh({ asOf });
    forbidSurplus(shop);
    await shop.run(`UPDATE dw.visits SET sold_at = '2026-03-10' WHERE product_key = 2`);
    expect(await shop.refresh({ asOf })).toMatchObject({ commits: 1, groups: [{ rebuilt: 2 }] });
    expect(shop.cube('Visits')).toEqual(await shop.totalsOf('dw.visits'));
  });

  test('rows that are deleted or backfilled cost only their own periods', async () => {
    const shop = await startShop({ groups: RECENT });
    await shop.fill('dw.visits', 20, 5);
    await shop.refresh({ asOf });
    await shop.run(`DELETE FROM dw.visits WHERE sold_at = '2026-02-25'`);
    await shop.visit('2026-02-27', '2025-06-01');
    expect((await shop.refresh({ asOf })).groups).toMatchObject([{ rebuilt: 2, dropped: 1, rowsLoaded: 7 }]);
    await shop.expectEqual('Visits');
    expect(await shop.refresh({ asOf })).toMatchObject({ commits: 0 });
  });

  test('a row that moves while its new period loads is not committed twice', async () => {
    const shop = await startShop({ groups: RECENT });
    await shop.visit(['2026-02-01', 2], '2026-02-01', '2026-03-10');
    await shop.refresh({ asOf });
    forbidSurplus(shop);
    await shop.visit('2026-03-10');
    shop.onNextWrite(() => shop.run(`UPDATE dw.visits SET sold_at = '2026-03-10' WHERE product_key = 2`));
    expect(await shop.refresh({ asOf })).toMatchObject({ commits: 1 });
    await shop.expectEqual('Visits');
  });

  test('rows that move during every load fail the pass, and are never committed twice', async () => {
    const shop = await startShop({ groups: RECENT });
    await shop.fill('dw.visits', 20, 2);
    await shop.refresh({ asOf });
    forbidSurplus(shop);
    await shop.visit('2026-03-10');
    let day = 0;
    shop.sandbox.hooks.intercept = async ({ write }) => {
      if (write) await shop.run(`UPDATE dw.visits SET sold_at = '2026-03-10' WHERE sold_at = '2026-02-2${day++}'`);
    };
    expect(await shop.attempt({ asOf })).toMatchObject({ commits: 0, failure: { kind: 'Busy' } });
    shop.sandbox.hooks.intercept = undefined;
    await shop.refresh({ asOf });
    await shop.expectEqual('Visits');
  });

  test('the period that a row left commits with the one it joined, however many others load', async () => {
    const shop = await startShop({ groups: RECENT });
    await shop.fill('dw.visits', 40, 2);
    await shop.refresh({ asOf });
    forbidSurplus(shop);
    await shop.run(`UPDATE dw.visits SET sold_at = sold_at + INTERVAL 1 DAY`);
    await shop.refresh({ asOf });
    await shop.expectEqual('Visits');
  });
});

test.each(['before the commit', 'after the commit'])(
  "old days that ETL deletes during a load and puts back %s are repaired, while today's rows keep arriving",
  async (when) => {
    const shop = await startShop({ groups: RECENT });
    await shop.fill('dw.visits', 24, 50);
    let step = 0;
    const putBack = () => shop.run('INSERT INTO dw.visits SELECT * FROM dw.kept');
    shop.sandbox.hooks.intercept = async (request) => {
      await shop.visit('2026-03-10');
      if (request.write && step === 0 && ++step) {
        await shop.run(`CREATE TABLE dw.kept AS SELECT * FROM dw.visits WHERE sold_at < '2026-03-07'`);
        await shop.run(`DELETE FROM dw.visits WHERE sold_at < '2026-03-07'`);
      } else if (step === 1 && (when === 'before the commit' || !isCommit(request)) && ++step) await putBack();
    };
    await shop.refresh({ asOf });
    await shop.refresh({ asOf });
    const old = Object.entries(shop.layout('Visits')).filter(([day]) => day < '2026-03-10');
    expect(old.map(([, rows]) => rows)).toEqual(Array(23).fill(50));
  },
);

test('ETL that never pauses costs no reload of settled periods, and the status says how far that is proven', async () => {
  const shop = await startShop({ groups: RECENT });
  await shop.fill('dw.visits', 10, 20);
  let sign = 1;
  shop.sandbox.hooks.intercept = async () => {
    await shop.visit(['2026-03-10', 1, (sign *= -1) * 500]);
  };
  expect((await shop.refresh({ asOf })).groups).toMatchObject([{ rebuilt: 10 }]);
  expect((await shop.refresh({ asOf })).groups).toMatchObject([{ rebuilt: 1 }]);
  expect(await shop.status()).toMatchObject([
    { state: 'ok', proven: { limit: expect.stringContaining('changed while') } },
  ]);
  shop.sandbox.hooks.intercept = undefined;
  await shop.refresh({ asOf });
  const [{ proven }] = await shop.status();
  expect(proven).toMatchObject({ limit: undefined, measures: [expect.any(String), 'Visits Amount'] });
  expect(Date.now() - Date.parse(proven.rowCountAt)).toBeLessThan(60_000);
  await shop.expectEqual('Visits');
});

test('without a row count, a sum shows that a load read other rows than the table has', async () => {
  const shop = await startShop({ spec: shopSpec(unchecked), groups: [group('Visits', { verify: true })] });
  await shop.visit(['2026-03-09', 1, 10]);
  shop.sandbox.hooks.intercept = async (request) => {
    if (request.write) await shop.run(`UPDATE dw.visits SET amount = ${isCommit(request) ? 10 : 99}`);
    if (isCommit(request)) shop.sandbox.hooks.intercept = undefined;
  };
  await shop.refresh({ asOf });
  await shop.expectEqual('Visits');
});

describe.skipIf(TABULAR)("a measure's type", () => {
  const typed = (type: string) => buildModel(shopSpec()).replaceAll('<DataType>Double<', `<DataType>${type}<`);

  test('that overflows fails every pass without a reload, until that measure agrees', async () => {
    const shop = await startShop({ model: typed('Integer') });
    await shop.stage(['2026-03-09', 1, 2_000_000_000], ['2026-03-10', 1, 2_000_000_000]);
    for (const input of [{}, { audit: true }, {}]) {
      expect((await shop.attempt({ asOf, ...input })).failure?.message).toMatch(
        /Orders Amount \(Integer\) does not fit/,
      );
      expect(await shop.status()).toMatchObject([{ state: 'failing' }]);
      await shop.stage(['2026-03-10', 1, 5]);
    }
    expect(shop.sandbox.state().rowsLoaded).toBe(4);
    await shop.stage(['2026-03-10', 1, -2_000_000_000]);
    await shop.refresh({ asOf });
    expect(await shop.status()).toMatchObject([{ state: 'ok' }]);
  });

  test('Single is allowed its rounding', async () => {
    const shop = await startShop({ model: typed('Single') });
    await shop.stage(['2026-03-09', 1, 123_456_789], ['2026-03-10', 1, 1]);
    expect(await shop.refresh({ asOf, audit: true })).toMatchObject({ commits: 1 });
    expect(await compareGroups(shop.services, {})).toMatchObject([{ status: 'equal' }]);
  });
});

test('a NaN in a sum equals a NaN, and nothing else', async () => {
  const shop = await startShop({ groups: RECENT });
  await shop.run('ALTER TABLE dw.visits ALTER amount TYPE double');
  await shop.run(`INSERT INTO dw.visits VALUES ('2026-01-05', 1, 'NaN', 1), ('2026-03-10', 1, 'Infinity', 1)`);
  expect(await shop.refresh({ asOf, audit: true })).toMatchObject({ commits: 1, warnings: [] });
  expect(await compareGroups(shop.services, {})).toMatchObject([{ status: 'equal' }]);
  await shop.run('UPDATE dw.visits SET amount = 1');
  expect(await compareGroups(shop.services, {})).toMatchObject([{ status: 'different' }]);
});

test('a difference that verify finds fails the status, until the next pass has repaired it', async () => {
  const shop = await startShop();
  await shop.stage('2026-01-05', '2026-03-10');
  await shop.refresh({ asOf });
  await shop.run(`UPDATE dw.orders SET amount = 1 WHERE sold_at = '2026-01-05'`);
  expect(await compareGroups(shop.services, {})).toMatchObject([{ status: 'different' }]);
  expect(await shop.status()).toMatchObject([
    { state: 'failing', lastError: expect.stringContaining('Orders Amount is') },
  ]);
  expect((await shop.refresh({ asOf })).groups).toMatchObject([{ rebuilt: 1 }]);
  expect(await shop.status()).toMatchObject([{ state: 'ok' }]);
  await shop.expectEqual('Orders');
});

test("a request checks a staged group's whole history, and still appends", async () => {
  const shop = await startShop();
  await shop.stage(['2026-01-05', 2], '2026-01-05', '2026-03-10');
  await shop.refresh();
  await shop.run('DELETE FROM dw.orders WHERE product_key = 2');
  await shop.stage('2026-03-10');
  expect(await shop.request({ objectType: 'measure group', objectName: 'Orders' })).toEqual({
    returnCode: 0,
    message: 'Done: 2 rows loaded.',
  });
  await shop.expectEqual('Orders');
});

test('a routine staged pass reads no history', async () => {
  const statements: string[] = [];
  const shop = await startShop({
    through: (db) => ({ ...db, query: (sql) => (statements.push(sql.render(String).text), db.query(sql)) }),
  });
  await shop.stage('2026-01-05', '2026-03-10');
  await shop.refresh({ asOf });
  statements.length = 0;
  await shop.stage('2026-03-10');
  expect((await shop.refresh({ asOf })).groups).toMatchObject([{ appended: 1 }]);
  expect(statements.filter((text) => text.includes('batch_')).length).toBeGreaterThan(0);
  expect(statements.filter((text) => text.includes('"dw"."orders"'))).toEqual([]);
});

describe('a pass as of a time to come', () => {
  const day = (offset: number) => new Date(Date.now() + offset * 86_400_000).toISOString().slice(0, 10);

  test('asks before it drops, and the next pass fills the hole', async () => {
    const shop = await startShop({ groups: [group('Orders', { partitions: { ...DAILY, retention: '10 days' } })] });
    await shop.fill('stage.orders', 8, 2, day(-1));
    await shop.refresh();
    expect((await shop.attempt({ asOf: day(6) })).failure?.message).toMatch(/time to come.*--confirm-drop/);
    await shop.expectEqual('Orders');
    await shop.refresh({ asOf: day(6), confirmDrop: true });
    expect(shop.cube('Orders').rows).toBe(8);
    expect(await compareGroups(shop.services, {})).toMatchObject([{ status: 'different' }]);
    await shop.run('UPDATE cubekeeper.measure_group SET found_difference = NULL');
    await shop.refresh();
    await shop.expectEqual('Orders');
  });

  test('asks before it merges, and not when it only loads', async () => {
    const partitions = { ...DAILY, grain: 'year', recent: { day: 3 } };
    const shop = await startShop({ groups: [group('Orders', { partitions })] });
    await shop.stage(day(0));
    await shop.refresh();
    await shop.stage(day(1));
    await shop.refresh({ asOf: day(1) });
    expect((await shop.attempt({ asOf: day(6) })).failure?.message).toContain('merge 2 partitions early');
    expect(shop.layout('Orders')).toEqual({ [day(0)]: 1, [day(1)]: 1 });
  });
});

test.skipIf(TABULAR)('a member that moves under a materialized reference dimension rebuilds the group', async () => {
  const spec = shopSpec();
  spec.dimensions.push({ name: 'Category', table: 'dw.products', key: 'product_key' });
  const reference = `<Dimension xsi:type="ReferenceMeasureGroupDimension"><CubeDimensionID>Category</CubeDimensionID>
    <IntermediateCubeDimensionID>Product</IntermediateCubeDimensionID>
    <IntermediateGranularityAttributeID>category</IntermediateGranularityAttributeID>
    <Materialization>Regular</Materialization></Dimension>`;
  spec.cubes[0]!.measureGroups[1]!.dimensions = { Category: 'product_key' };
  const model = buildModel(spec).replace('<Dimension xsi:type="RegularMeasureGroupDimension">', `${reference}$&`);
  const shop = await startShop({ model });
  await shop.stage('2026-01-05', '2026-03-10');
  await shop.refresh({ asOf });
  await shop.run(`INSERT INTO dw.products VALUES (0, 'c')`);
  expect(await shop.rowsLoadedBy(() => shop.refresh({ asOf }))).toBe(0);
  await shop.run(`UPDATE dw.products SET category = 'b' WHERE product_key = 0`);
  expect(await shop.refresh({ asOf })).toMatchObject({ commits: 1, groups: [{ rebuilt: 2 }] });
  expect(await shop.refresh({ asOf })).toMatchObject({ commits: 0 });
});

describe('a loaded partition under ignores', () => {
  test.each([
    ['is empty', 'SELECT * FROM dw.visits'],
    [
      'holds rows that its table no longer has',
      'SELECT * FROM dw.products p, (SELECT 7 AS amount) a WHERE product_key = 3',
    ],
  ])('that %s stops no check', async (_, query) => {
    const spec = shopSpec(({ name }) => (name === 'Orders' ? { partitions: [{ name: 'Legacy', query }] } : {}));
    const shop = await startShop({ spec, groups: [group('Orders', { replaces: [], ignores: ['Legacy'] })] });
    await shop.sandbox.processAll();
    const legacy = shop.cube('Orders');
    await shop.run('UPDATE dw.products SET product_key = 4 WHERE product_key = 3');
    await shop.stage('2026-03-09');
    await shop.refresh({ asOf });

    // The load reads another amount than the table has before and after it.
    await shop.stage(['2026-03-10', 2, 10]);
    shop.sandbox.hooks.intercept = async (request) => {
      if (request.write)
        await shop.run(`UPDATE dw.orders SET amount = ${isCommit(request) ? 10 : 99} WHERE product_key = 2`);
      if (isCommit(request)) shop.sandbox.hooks.intercept = undefined;
    };
    await shop.refresh({ asOf });
    const table = await shop.totalsOf('dw.orders');
    expect(shop.cube('Orders')).toEqual({ rows: table.rows + legacy.rows, amount: table.amount + legacy.amount });
    expect(await compareGroups(shop.services, {})).toMatchObject([{ status: 'equal' }]);
  });
});
