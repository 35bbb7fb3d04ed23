import { describe, expect, test } from 'vitest';
import { buildModel } from '../../src/sandbox/model-builder.ts';
import { DAILY, group, type Shop, shopSpec, startShop, unchecked } from '../support/shop.ts';

const asOf = '2026-03-10T12:00';

function watchBatches(shop: Shop) {
  const sent: string[] = [];
  shop.sandbox.hooks.intercept = ({ write, body }) => {
    if (write) sent.push(body);
  };
  return sent;
}

async function expectRefusal(shop: Shop, cause: RegExp) {
  const staged = await shop.totalsOf('stage.orders');
  const sent = watchBatches(shop);
  const { failure } = await shop.attempt({ asOf });
  expect(failure).toMatchObject({ kind: 'BadInput', message: expect.stringMatching(cause) });
  expect(sent).toEqual([]);
  expect(await shop.totalsOf('stage.orders')).toEqual(staged);
}

describe('corrections', () => {
  const groups = [group('Orders', { corrections: { sign: 'sign', negated: ['amount'] } })];
  /** Loads two sales, then moves the larger one to the next day with a new amount. */
  async function correct(...measures: { name: string; aggregate: 'Sum' | 'Rows' | 'Max'; column?: string }[]) {
    const spec = shopSpec((each) => ({
      measures: [...unchecked(each).measures, ...(each.name === 'Orders' ? measures : [])],
    }));
    const shop = await startShop({ spec, groups });
    await shop.stage(['2026-03-08', 1, 900], ['2026-03-08', 1, 10], ['2026-03-09', 1, 20]);
    const { warnings } = await shop.refresh({ asOf });
    await shop.run(`INSERT INTO stage.orders VALUES ('2026-03-08', 1, -900, -1), ('2026-03-09', 1, 90, 1)`);
    const [result] = (await shop.refresh({ asOf })).groups;
    return { shop, warnings, result, sums: () => shop.partitions('Orders').map((each) => each.sums) };
  }

  test('are appended across periods when every measure is a signed sum', async () => {
    const { warnings, result, sums } = await correct({ name: 'Sales', aggregate: 'Sum', column: 'sign' });
    expect(warnings).toEqual([]);
    expect(result).toMatchObject({ appended: 2, rebuilt: 0, rowsLoaded: 2 });
    expect(sums()).toEqual([
      { 'Orders Amount': 10, Sales: 1 },
      { 'Orders Amount': 110, Sales: 2 },
    ]);
  });

  test('are netted and rebuilt for other measures, which a warning names', async () => {
    const { shop, warnings, result, sums } = await correct(
      { name: 'Lines', aggregate: 'Rows' },
      { name: 'Largest', aggregate: 'Max', column: 'amount' },
    );
    expect(warnings).toEqual([expect.stringMatching(/cannot correct Lines.*Largest/)]);
    expect(result).toMatchObject({ appended: 0, rebuilt: 2 });
    expect(sums()).toEqual([
      { 'Orders Amount': 10, Lines: 1, Largest: 10 },
      { 'Orders Amount': 110, Lines: 2, Largest: 90 },
    ]);

    // The first reversal empties its day, and the second has no original.
    await shop.run(`INSERT INTO stage.orders VALUES ('2026-03-08', 1, -10, -1), ('2026-03-09', 1, -5, -1)`);
    await shop.refresh({ asOf, audit: true });
    expect(shop.cube('Orders')).toEqual({ rows: 3, amount: 105 });
  });
});

describe('Standard edition', () => {
  test('refuses a layout that keeps adding partitions', async () => {
    const shop = await startShop({ edition: 'Standard' });
    await shop.stage('2026-03-10');
    await expectRefusal(shop, /keeps adding partitions.*Standard edition allows 3.*grain: all/);
  });

  test.each([{}, { strictBatchOrder: true }])(
    'rolls over month ends within three partitions on %o',
    async (switches) => {
      const partitions = { by: 'sold_at', grain: 'all', recent: { month: 1 } };
      const shop = await startShop({ edition: 'Standard', switches, groups: [group('Orders', { partitions })] });
      await shop.stage('2025-06-01', null);
      // The simulator fails any command that makes a fourth, even inside a transaction.
      for (const [i, day] of ['2026-01-31', '2026-02-01', '2026-03-01', '2026-06-15'].entries()) {
        await shop.stage(`${day}T01:00`);
        const { warnings } = await shop.refresh({ asOf: `${day}T12:00` });
        expect(warnings.join()).not.toContain('Standard');
        expect(shop.layout('Orders')).toEqual({ '0000 settled': i + 1, [day.slice(0, 7)]: 1, later: 1 });
        await shop.expectEqual('Orders');
      }
    },
  );
});

describe('new partitions', () => {
  test("copy the template's settings, but never its slice", async () => {
    const partitions = [{ name: 'Pattern', query: 'SELECT * FROM dw.orders WHERE 1 = 0' }, { name: 'Orders' }];
    const settings = ['<ProcessingPriority>7</ProcessingPriority>', '<StorageLocation>E:\\Cubes</StorageLocation>'];
    const model = buildModel(shopSpec(({ name }) => (name === 'Orders' ? { partitions } : {}))).replace(
      '</Partition>',
      `${settings.join('')}<Slice>[Product].[product_key].&amp;[2]</Slice></Partition>`,
    );
    const shop = await startShop({ model, groups: [group('Orders', { template: 'Pattern', prefix: 'Day' })] });
    const sent = watchBatches(shop);
    await shop.stage('2026-03-09');
    await shop.refresh({ asOf });
    for (const setting of settings) expect(sent.join().match(/<Create\b.*<\/Create>/s)![0]).toContain(setting);
    expect(shop.partitions('Orders')).toMatchObject([
      { name: 'Day 2026-03-09', rows: 1, slice: null },
      { name: 'Pattern', rows: 0 },
    ]);
  });

  test('get a slice that covers their range, also after a merge', async () => {
    // Product keys stand for days of the month here, so the simulator checks each slice against the rows.
    const slice = { day: '[Product].[product_key].&[{d}]' };
    const partitions = { by: 'sold_at', grain: 'month', recent: { day: 1 } };
    const shop = await startShop({ groups: [group('Orders', { partitions, slice })] });
    const member = (day: number) => `[Product].[product_key].&[${day}]`;
    await shop.stage(['2026-02-01', 1], ['2026-02-02', 2]);
    await shop.refresh({ asOf: '2026-02-02T12:00' });
    expect(shop.partitions('Orders')[1]).toMatchObject({ name: 'Orders 2026-02-02', slice: member(2) });
    await shop.stage(['2026-02-03', 3]);
    expect((await shop.refresh({ asOf: '2026-02-03T12:00' })).groups).toMatchObject([{ merged: 1 }]);
    expect(shop.partitions('Orders')).toMatchObject([
      { rows: 2, slice: `{${Array.from({ length: 28 }, (_, i) => member(i + 1)).join(', ')}}` },
      { rows: 1, slice: member(3) },
    ]);
  });

  test('are indexed separately from the stated size on', async () => {
    const shop = await startShop({ groups: [group('Orders', { indexSeparatelyFrom: 2 })] });
    const sent = watchBatches(shop);
    await shop.stage('2026-03-08', '2026-03-09', '2026-03-09');
    await shop.refresh({ asOf });
    const typesFor = (day: string) =>
      [...sent.join().matchAll(/<Process\b.*?<\/Process>/gs)]
        .filter(([command]) => command.includes(day))
        .map(([command]) => /<Type>(\w+)/.exec(command)![1]);
    expect(typesFor('03-08')).toEqual(['ProcessFull']);
    expect(typesFor('03-09')).toEqual(['ProcessData', 'ProcessIndexes']);
    expect(shop.partitions('Orders')).toMatchObject([{ indexed: true }, { indexed: true }]);
    await shop.expectEqual('Orders');
  });
});

describe('bad input', () => {
  test('a query without a filter and an unusable column are refused, and the installed settings stay', async () => {
    const shop = await startShop();
    await shop.stage('2026-03-10');
    await shop.run('ALTER TABLE dw.orders ADD COLUMN note varchar(10)');
    const apply = (settings: object) => shop.apply([group('Orders', settings)]);
    await expect(apply({ query: 'SELECT * FROM {{table}}' })).rejects.toThrow('{{filter}}');
    await expect(apply({ partitions: { ...DAILY, by: 'note' } })).rejects.toThrow(/"note".*varchar/i);
    expect(await apply({})).toMatchObject({ groups: [{ change: 'unchanged' }] });

    await shop.run('ALTER TABLE dw.orders ALTER COLUMN sold_at TYPE varchar(30)');
    await expectRefusal(shop, /"sold_at".*varchar/i);
  });

  test('a calendar filled from a mistyped year is refused at the partition limit', async () => {
    const shop = await startShop();
    await shop.run(
      `INSERT INTO stage.orders SELECT day, 1, 1, 1
       FROM generate_series(timestamp '1996-01-01', timestamp '2026-01-01', interval '1 day') AS days(day)`,
    );
    await expectRefusal(shop, /needs 10,?959 partitions, past the limit of 10,?000.*mistyped dates/);
  });
});
