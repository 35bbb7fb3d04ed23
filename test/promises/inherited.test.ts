// Partitions and dimensions that someone else loaded: the ledger does not know what they hold, and may not guess.
import { describe, expect, test } from 'vitest';
import { importPartitions } from '../../src/commands/import.ts';
import { group, LISTED, type Shop, shopSpec, startShop, TABULAR } from '../support/shop.ts';

const asOf = '2026-03-10T12:00';
const heldBack = async (shop: Shop, input: object = {}) =>
  expect((await shop.attempt({ asOf, ...input })).failure?.message).toContain('--confirm-drop');
const year = (n: number) => ({
  name: `Year ${n}`,
  query: `SELECT * FROM dw.visits WHERE sold_at >= '${n}-01-01' AND sold_at < '${n + 1}-01-01'`,
});
const adopting = (n: number, more: object = {}) => ({ name: `Year ${n}`, from: `${n}`, to: `${n}`, ...more });
const withPartitions = (partitions: object[], more: object = {}) =>
  shopSpec(({ name }) => (name === 'Visits' ? ({ partitions, ...more } as never) : {}));
const flagAll = (shop: Shop) => shop.run('UPDATE cubekeeper.listed_partition SET requires_process = true');
const PRODUCT_IN_FULL = { objectType: 'dimension', objectName: 'Product', processType: 'Full' };

describe('a listed group', () => {
  test.each(['before', 'after'])('keeps imported rows that are purged %s its first pass', async (when) => {
    const groups = [group('Visits', { ...LISTED, replaces: [] })];
    const shop = await startShop({ spec: withPartitions([year(2025), year(2026)]), groups });
    await shop.fill('dw.visits', 100, 5);
    await shop.sandbox.processAll();
    await importPartitions(shop.services, { group: 'Visits' });
    if (when === 'after') await shop.refresh();
    await shop.run(`DELETE FROM dw.visits WHERE sold_at < '2026-01-01'`);
    await heldBack(shop, { audit: true });
    await flagAll(shop);
    await heldBack(shop);
    expect(shop.cube('Visits').rows).toBe(500);
    await shop.refresh({ confirmDrop: true });
    await shop.expectEqual('Visits');
  });

  test('does not replace a loaded partition while the table is empty', async () => {
    const shop = await startShop({ groups: [group('Visits', LISTED)] });
    await shop.fill('dw.visits', 10, 20);
    await shop.sandbox.processAll();
    await shop.run('DELETE FROM dw.visits');
    await shop.list('All', 'SELECT * FROM dw.visits WHERE amount > 0');
    await heldBack(shop);
    expect(shop.cube('Visits').rows).toBe(200);
  });

  test.each(['a dimension', 'its own load'])('is not emptied by %s while the table is empty', async (by) => {
    const shop = await startShop({ groups: [group('Visits', LISTED)] });
    await shop.fill('dw.visits', 10, 20);
    await shop.list('All', 'SELECT * FROM dw.visits');
    await shop.refresh();
    await flagAll(shop);
    shop.onNextWrite(() => shop.run('DELETE FROM dw.visits'));
    // On Tabular a dimension is refreshed by itself.
    if (by === 'a dimension')
      expect(await shop.request(PRODUCT_IN_FULL)).toMatchObject({ returnCode: TABULAR ? 0 : 1 });
    else await heldBack(shop);
    expect(shop.cube('Visits').rows).toBe(200);
  });
});

test("a first pass does not take a dimension's members", async () => {
  const groups = [group('Visits', { replaces: [], adopts: [adopting(2026)] })];
  const shop = await startShop({ spec: withPartitions([year(2026)]), groups });
  await shop.run(`INSERT INTO dw.products SELECT i, 'z' FROM generate_series(4, 100) AS t(i)`);
  await shop.fill('dw.visits', 10, 20);
  await shop.sandbox.processAll();
  await shop.run('DELETE FROM dw.products WHERE product_key > 1');
  await heldBack(shop);
  expect(shop.sandbox.state().dimensions).toMatchObject([{ members: 100 }]);
});

test.each([{ replaces: ['Year 2019'] }, { replaces: [], adopts: [adopting(2019)] }])(
  'a takeover with %j keeps purged rows that no measure counts',
  async (settings) => {
    const measures = [{ name: 'Amounts', aggregate: 'DistinctCount', column: 'amount' }];
    const spec = withPartitions([year(2019)], { measures });
    const shop = await startShop({ spec, groups: [group('Visits', settings)] });
    await shop.fill('dw.visits', 30, 10, '2019-12-31');
    await shop.sandbox.processAll();
    await shop.run(`DELETE FROM dw.visits WHERE sold_at < '2019-12-25'`);
    await heldBack(shop);
    expect(shop.layout('Visits')).toEqual({ 'Year 2019': 300 });
  },
);

test('adopted partitions whose errors cancel out are reloaded once that shows', async () => {
  const groups = [group('Visits', { replaces: [], adopts: [adopting(2024), adopting(2025)] })];
  const shop = await startShop({ spec: withPartitions([year(2024), year(2025)]), groups });
  await shop.fill('dw.visits', 30, 10, '2024-12-31');
  await shop.fill('dw.visits', 30, 10, '2025-12-31');
  await shop.visit(['2024-05-05', 2, 900]);
  await shop.sandbox.processAll();
  await shop.run(`UPDATE dw.visits SET sold_at = '2025-05-05' WHERE product_key = 2`);
  await shop.refresh({ asOf });
  await shop.visit('2025-12-31');
  await shop.refresh({ asOf });
  await shop.expectEqual('Visits');
});

describe('a year that only the cube still has', () => {
  async function kept(settings: object) {
    const groups = [group('Visits', { replaces: [], ...settings })];
    const shop = await startShop({ spec: withPartitions([year(2019)]), groups });
    await shop.fill('dw.visits', 30, 10, '2019-12-31');
    await shop.sandbox.processAll();
    await shop.run('DELETE FROM dw.visits');
    await shop.fill('dw.visits', 5, 10);
    await shop.refresh({ asOf });
    return shop;
  }

  test('fails its group once another tool has emptied it, until that is confirmed', async () => {
    const shop = await kept({ adopts: [adopting(2019, { frozen: true })] });
    const refusal = await shop.request({ objectType: 'partition', objectName: 'year 2019' });
    expect(refusal).toEqual({ returnCode: 2, message: expect.stringContaining('is frozen') });
    await shop.sandbox.processAll();
    for (let pass = 0; pass < 2; pass++) {
      expect((await shop.attempt({ asOf })).failure?.message).toContain('Restore the database from a backup');
    }
    await shop.refresh({ asOf, confirmDrop: true });
    await shop.refresh({ asOf });
    await shop.expectEqual('Visits');
  });

  test.skipIf(TABULAR)('is not emptied under ignores by the ProcessFull of a dimension', async () => {
    const shop = await kept({ ignores: ['Year 2019'] });
    expect(await shop.request(PRODUCT_IN_FULL)).toEqual({ returnCode: 1, message: expect.stringContaining('2019') });
    expect(shop.layout('Visits')['Year 2019']).toBe(300);
  });
});

test('an ignored partition that the ProcessFull of a dimension reloads is no difference', async () => {
  const spec = withPartitions([{ name: 'Legacy', query: 'SELECT * FROM dw.orders' }]);
  const shop = await startShop({ spec, groups: [group('Visits', { replaces: [], ignores: ['Legacy'] })] });
  await shop.fill('dw.orders', 2, 10);
  await shop.sandbox.processAll();
  await shop.fill('dw.visits', 3, 10);
  await shop.refresh({ asOf });
  await shop.fill('dw.orders', 1, 1);
  expect(await shop.request(PRODUCT_IN_FULL)).toMatchObject({ returnCode: 0 });
  await shop.refresh({ audit: true });
  expect(shop.cube('Visits').rows).toBe(TABULAR ? 50 : 51);
});
