// Nothing is destroyed unasked.
import { describe, expect, onTestFinished, test } from 'vitest';
import { installConfig } from '../../src/commands/apply.ts';
import { previewPass } from '../../src/commands/plan.ts';
import { compareGroups } from '../../src/commands/verify.ts';
import { parseConfig } from '../../src/config/load.ts';
import { buildBim } from '../../src/sandbox/bim-builder.ts';
import { buildModel } from '../../src/sandbox/model-builder.ts';
import { startSandbox } from '../../src/sandbox/sandbox.ts';
import { openServices } from '../../src/services/services.ts';
import { group, type Shop, shopSpec, startShop, TABULAR } from '../support/shop.ts';

const asOf = '2026-03-10T12:00';
const heldBack = async (shop: Shop, input: object = {}) =>
  expect((await shop.attempt({ asOf, ...input })).failure?.message).toContain('--confirm-drop');

describe('a table that ETL empties and reloads', () => {
  async function loaded(name: 'Orders' | 'Visits', settings: object = {}) {
    const table = name === 'Orders' ? 'dw.orders' : 'dw.visits';
    const shop = await startShop({ groups: [group(name, settings)] });
    await shop.fill(table, 10, 20);
    await shop.refresh({ asOf });
    await shop.run(`CREATE TABLE dw.kept AS SELECT * FROM ${table}`);
    const refill = (where = 'true') =>
      shop.run(`DELETE FROM ${table}; INSERT INTO ${table} SELECT * FROM dw.kept WHERE ${where}`);
    return { ...shop, refill };
  }

  test.each([
    ['Visits', { lookback: '1 day' }, {}],
    ['Visits', { partitions: undefined }, {}],
    ['Orders', {}, { audit: true }],
  ] as const)(
    'leaves %s with %o as it is, and passes go on by themselves afterwards',
    async (name, settings, input) => {
      const shop = await loaded(name, settings);
      const { commits } = shop.sandbox.state();
      await shop.refill('false');
      await heldBack(shop, input);
      await shop.refill(`sold_at >= '2026-03-06'`);
      await heldBack(shop);
      expect(await shop.status()).toMatchObject([{ state: 'failing' }]);
      expect(shop.sandbox.state().commits).toBe(commits);
      await shop.run(`UPDATE dw.kept SET amount = 3 WHERE sold_at = '2026-03-01'`);
      await shop.refill();
      await shop.refresh({ asOf });
      await shop.expectEqual(name);
    },
  );

  test('takes the rows out of the cube once that is confirmed', async () => {
    const shop = await loaded('Orders');
    await shop.refill(`sold_at >= '2026-03-06'`);
    await heldBack(shop, { audit: true });
    await shop.refresh({ asOf, confirmDrop: true });
    await shop.expectEqual('Orders');
  });

  test('between the plan and the load commits nothing', async () => {
    const shop = await loaded('Visits', { partitions: undefined });
    await shop.visit('2026-03-10');
    shop.onNextWrite(() => shop.refill('false'));
    await heldBack(shop);
    expect(shop.cube('Visits').rows).toBe(200);
  });

  test('is not reloaded by a ProcessFull of the database', async () => {
    const shop = await loaded('Visits');
    await shop.refill('false');
    const answer = await shop.request({ objectType: 'database', objectName: 'Shop', processType: 'Full' });
    expect(answer).toEqual({ returnCode: 1, message: expect.stringContaining('--confirm-drop') });
    expect(shop.cube('Visits').rows).toBe(200);
  });

  test('does not empty a listed partition', async () => {
    const shop = await startShop({ groups: [group('Visits', { table: undefined, partitions: 'listed' })] });
    await shop.visit('2026-03-10');
    await shop.run(`INSERT INTO cubekeeper.listed_partition (database_name, cube_name, measure_group_name, partition_name, query)
      VALUES ('Shop', '${TABULAR ? '' : 'Sales'}', 'Visits', 'All', 'SELECT * FROM dw.visits')`);
    await shop.refresh();
    await shop.run('DELETE FROM dw.visits');
    await heldBack(shop, { audit: true });
    expect(shop.cube('Visits').rows).toBe(1);
    await shop.visit('2026-03-10', '2026-03-10');
    await shop.refresh();
    await shop.expectEqual('Visits');
  });

  test('does not empty a cube that is being taken over', async () => {
    const shop = await startShop({ groups: [group('Visits')] });
    await shop.fill('dw.visits', 10, 20);
    await shop.sandbox.processAll();
    await shop.run(`DELETE FROM dw.visits WHERE sold_at < '2026-03-06'`);
    await heldBack(shop);
    expect(shop.layout('Visits')).toEqual({ Visits: 200 });
  });

  test.each(['before the pass', 'during the load'])("does not take a dimension's members %s", async (when) => {
    const shop = await loaded('Visits');
    await shop.run(`INSERT INTO dw.products VALUES (4, 'c'); CREATE TABLE dw.members AS SELECT * FROM dw.products`);
    if (when === 'before the pass') await shop.run('DELETE FROM dw.products');
    else shop.onNextWrite(() => shop.run('DELETE FROM dw.products'));
    await heldBack(shop);
    expect(shop.sandbox.state().dimensions).toMatchObject([{ members: 3 }]);
    await shop.run('INSERT INTO dw.products SELECT * FROM dw.members');
    await shop.refresh({ asOf });
    expect(shop.sandbox.state().dimensions).toMatchObject([{ members: 4 }]);
  });
});

describe('an adopted year that the warehouse has purged', () => {
  const year = (n: number) => ({
    name: `Year ${n}`,
    query: `SELECT * FROM dw.orders WHERE sold_at >= '${n}-01-01' AND sold_at < '${n + 1}-01-01'`,
  });
  const adopting = (first: object = {}) => [
    group('Orders', {
      replaces: [],
      adopts: [
        { name: 'Year 2019', from: '2019', to: '2019', ...first },
        { name: 'Year 2025', from: '2025', to: '2025' },
      ],
    }),
  ];
  async function liveShop(options: object = {}) {
    const spec = shopSpec(({ name }) => (name === 'Orders' ? { partitions: [year(2019), year(2025)] } : {}));
    const shop = await startShop({ spec, groups: adopting(), ...options });
    await shop.fill('dw.orders', 30, 1, '2019-12-31');
    await shop.fill('dw.orders', 100, 10, '2025-12-31');
    await shop.sandbox.processAll();
    return { ...shop, purge: (before = '2020-01-01') => shop.run(`DELETE FROM dw.orders WHERE sold_at < '${before}'`) };
  }

  test.each([
    ['in whole', '2020-01-01', 0],
    ['in part', '2019-12-20', 0],
    ['in whole, while the cube is behind in other rows', '2020-01-01', 50],
    ['in part, while the cube is behind in other rows', '2019-12-20', 50],
  ])('%s is kept until that is confirmed', async (_, before, newRows) => {
    const shop = await liveShop();
    await shop.purge(before);
    if (newRows) await shop.fill('dw.orders', 1, newRows, '2025-12-31');
    else
      expect((await previewPass(shop.services, { asOf })).databases[0]!.groups[0]!.problem?.message).toContain(
        'frozen: true',
      );
    for (const input of [{}, { audit: true }]) await heldBack(shop, input);
    expect(shop.layout('Orders')['Year 2019']).toBe(30);
    await shop.refresh({ asOf, confirmDrop: true });
    await shop.expectEqual('Orders');
  });

  test('after its adoption is kept too, however small a part of the group it is', async () => {
    const shop = await liveShop();
    await shop.refresh({ asOf });
    await shop.purge();
    await heldBack(shop, { audit: true });
    await shop.apply(adopting({ frozen: true }));
    expect(await shop.rowsLoadedBy(() => shop.refresh({ asOf, audit: true }))).toBe(0);
    expect(shop.layout('Orders')).toEqual({ 'Year 2019': 30, 'Year 2025': 1000 });
  });

  test('is kept for good when frozen, and the checks allow for it', async () => {
    const shop = await liveShop({ groups: adopting({ frozen: true }), switches: { alterQueryUnprocesses: true } });
    await shop.purge('2019-12-20');
    await shop.stage('2026-03-10', '2019-06-01');
    expect((await shop.refresh({ asOf })).warnings.join()).toContain('within the frozen "Year 2019"');
    await shop.refresh({ asOf, audit: true, confirmDrop: true });
    expect(
      await shop.request({ objectType: 'measure group', objectName: 'Orders', processType: 'Full' }),
    ).toMatchObject({ returnCode: 0 });
    expect(await shop.request({ objectType: 'dimension', objectName: 'Product', processType: 'Full' })).toMatchObject({
      returnCode: TABULAR ? 0 : 2,
    });
    expect(shop.layout('Orders')).toEqual({ 'Year 2019': 30, 'Year 2025': 1000, '2026-03-10': 1 });
    expect(await compareGroups(shop.services, {})).toMatchObject([{ status: 'equal' }]);
    await shop.run(`DELETE FROM dw.orders WHERE sold_at = '2026-03-10'`);
    expect(await compareGroups(shop.services, {})).toMatchObject([{ status: 'different' }]);

    await shop.sandbox.redeploy();
    expect((await shop.attempt({ asOf })).failure?.message).toMatch(/frozen partition "Year 2019".*backup/);
  });
});

describe('a second config', () => {
  async function otherConfig(shop: Shop, edit: (yaml: string) => string, taskQueue = shop.taskQueue) {
    const services = await openServices(parseConfig(edit(shop.yaml), {}), shop.warehouse);
    return { ...services, queue: { namespace: 'default', taskQueue } };
  }

  test('for another server or task queue is refused, until it moves the database on purpose', async () => {
    const shop = await startShop({ groups: [group('Orders'), group('Visits')] });
    await shop.stage('2026-03-10');
    await shop.refresh({ asOf });
    const other = await startSandbox({
      warehouse: shop.warehouse,
      model: (TABULAR ? buildBim : buildModel)(shopSpec()),
    });
    onTestFinished(() => other.close());
    const elsewhere = await otherConfig(
      shop,
      (yaml) => yaml.replace(shop.sandbox.url, other.url).replaceAll('day', 'year'),
      'test',
    );
    await expect(installConfig(elsewhere)).rejects.toThrow(/belongs to the server 127.*--move/);
    await expect(previewPass(elsewhere, {})).rejects.toThrow('belongs to');
    await expect(installConfig(await otherConfig(shop, (yaml) => yaml, 'test'))).rejects.toThrow(
      'belongs to the task queue',
    );
    expect(await shop.refresh({ asOf })).toMatchObject({ commits: 0, groups: [{}, {}] });

    await installConfig(elsewhere, { move: true });
    expect((await shop.attempt({ asOf })).failure).toMatchObject({
      kind: 'BadInput',
      message: expect.stringContaining('belongs to'),
    });
    expect((await previewPass(elsewhere, {})).databases[0]!.groups[0]!.changes).not.toEqual([]);
  });

  test('that renames the database leaves no notes behind for the old name', async () => {
    const shop = await startShop();
    const model = (TABULAR ? buildBim : buildModel)({ ...shopSpec(), database: 'Old' });
    const old = await startSandbox({ warehouse: shop.warehouse, model });
    onTestFinished(() => old.close());
    await installConfig(
      await otherConfig(shop, (yaml) => yaml.replace('Shop:', 'Old:').replace(shop.sandbox.url, old.url)),
    );
    expect((await installConfig(await otherConfig(shop, (yaml) => yaml))).groups).toMatchObject([
      { database: 'Shop', change: 'added' },
      { database: 'Old', change: 'removed' },
    ]);
    await shop.stage('2026-03-10');
    await shop.refresh({ asOf });
    expect(await shop.query('SELECT * FROM cubekeeper.stale_range')).toEqual([]);
  });
});
