import { describe, expect, test } from 'vitest';
import { adviseAnalysisServices } from '../../src/commands/advise/analysis-services.ts';
import { adviseMicroStrategy } from '../../src/commands/advise/microstrategy.ts';
import { parseConfig } from '../../src/config/load.ts';
import { SIZES } from '../../src/planning/sizing.ts';
import { profileColumn } from '../../src/warehouse/profile-column.ts';

const SAMPLE = 4383;
const day = (n) => new Date(Date.UTC(2022, 0, 1 + n)).toISOString().slice(0, 10);
const COLUMNS = {
  Returned: ['date', (i) => (i % 10 ? null : day(i % 1461))],
  Migrated: ['date', (i) => (i % 5 ? day(0) : day(i % 1461))],
  Expires: ['date', (i) => (i % 5 ? '9999-12-31' : day(i % 1461))],
  Born: ['date', (i) => day(-8000 - i)],
  UpdatedAt: ['datetime', (i) => `${day(i % 1461)} 10:00:00`],
  Sold: ['date', (i) => day(i % 1461)],
  ShipKey: ['integer', (i) => (i % 8 ? day(i % 1461).replaceAll('-', '') : -1)],
  Period: [
    'integer',
    (i) =>
      day(i % 1461)
        .slice(0, 7)
        .replace('-', ''),
  ],
  Store: ['integer', (i) => (i % 5 ? 1 : i)],
  Coupon: ['text', (i) => (i % 10 ? null : `c${i}`)],
  Channel: ['text', (i) => i % 2],
  Amount: ['decimal', (i) => `${i}.25`],
  Customer: ['integer', (i) => i % 4000],
  Id: ['integer', (i) => 20220000 + i],
  'a: #b, ${c}': ['text', (i) => i],
};
const DECOYS = ['Returned', 'Migrated', 'Expires', 'Store', 'Coupon', 'Channel'];

function profile(rows, names) {
  const columns = names.map((name) => {
    const [kind, valueOf] = COLUMNS[name];
    const sample = Array.from({ length: SAMPLE }, (_, i) => valueOf(i)?.toString() ?? null);
    return profileColumn({ name, kind, type: kind }, sample, rows);
  });
  return { table: 'dbo.Sales', rows, sampledRows: SAMPLE, estimated: true, columns };
}

const NONE = { joins: [], filtered: [] };
const ssas = (rows, names, hints = {}, server = {}) =>
  adviseAnalysisServices(profile(rows, names), { ...NONE, ...hints }, server);
const mstr = (rows, cores, names = ['Id'], hints = {}) =>
  adviseMicroStrategy(profile(rows, names), { ...NONE, ...hints }, cores);

function pasted({ config }) {
  const text = `warehouse: duckdb:x
databases:
  Shop:
    server: { url: 'http://localhost/olap' }
    measureGroups:
      - name: Sales
        table: dbo.Sales
        ${config}`;
  return parseConfig(text, {}).databases[0].measureGroups[0].settings.partitions;
}

describe('Analysis Services', () => {
  const MONTHLY = 48 * SIZES.idealRows;

  test('ranks the sound date above every decoy', () => {
    const advice = ssas(MONTHLY, [...DECOYS, 'Born', 'UpdatedAt', 'ShipKey', 'Id', 'Sold']);
    expect(pasted(advice)).toMatchObject({ by: 'Sold', grain: 'month' });
    expect(advice.keys.filter((key) => key.score === 0).map((key) => key.column)).toEqual(DECOYS.slice(0, 3));
    expect(advice.histogram.bars).toHaveLength(48);
  });

  test.each([
    [4, 'year'],
    [16, 'quarter'],
    [1461, 'day'],
  ])('cuts %i ideal partitions by %s', (n, grain) => {
    expect(ssas(n * SIZES.idealRows, ['Sold']).layouts[0]).toMatchObject({ grain, partitions: n });
  });

  test('prefers a date that queries filter on, unless it is unusable', () => {
    expect(pasted(ssas(MONTHLY, ['Sold', 'ShipKey'], { filtered: ['ShipKey'] })).by).toBe('ShipKey');
    expect(pasted(ssas(MONTHLY, ['Sold', 'Returned'], { filtered: ['Returned'] })).by).toBe('Sold');
  });

  test('never cuts a month key by day', () => {
    expect(pasted(ssas(MONTHLY * 30, ['Period']))).toMatchObject({ key: 'yyyymm', grain: 'month' });
  });

  test("keeps within the edition's limit", () => {
    expect(pasted(ssas(MONTHLY, ['Sold'], {}, { partitionLimit: 3 }))).toMatchObject({
      grain: 'all',
      recent: { month: 1 },
    });
    expect(ssas(MONTHLY, ['Id'], {}, { partitionLimit: 3 }).config).toBe('partitions: { hash: Id, count: 3 }');
    expect(ssas(MONTHLY, ['Sold'], {}, { partitionLimit: 1 }).verdict).toBe('one partition');
  });

  test('hashes where no date is useful, in config that loads', () => {
    const advice = ssas(8 * SIZES.idealRows, [...DECOYS, 'a: #b, ${c}']);
    expect(Object.values(pasted(advice))).toEqual(expect.arrayContaining(['a: #b, ${c}', 8]));
    expect(pasted(ssas(1e12, ['Id'])).count).toBeGreaterThan(8);
  });

  test('makes up no layout for a small table or one of decoys', () => {
    expect(ssas(SIZES.tinyRows, ['Sold']).verdict).toBe('one partition');
    const advice = ssas(MONTHLY, DECOYS);
    expect([advice.verdict, advice.config]).toEqual(['no usable key', undefined]);
  });
});

describe('MicroStrategy', () => {
  test('ranks the even key above decoys and amounts', () => {
    const advice = mstr(5e7, 16, [...DECOYS, 'Amount', 'Customer']);
    expect(advice).toMatchObject({ attribute: 'Customer', count: 8, automatic: 'Amount' });
    expect(advice.notes).toContain('A distinct count stays cheap only on Customer.');
    expect(mstr(5e7, 16, DECOYS).verdict).toBe('no usable key');
  });

  test('credits join keys and penalises filtered columns', () => {
    const best = (hints) => mstr(5e7, 16, ['Sold', 'Id'], hints).attribute;
    expect([best({}), best({ joins: ['Sold'] }), best({ filtered: ['Id'] })]).toEqual(['Id', 'Sold', 'Sold']);
  });

  test.each([
    [499_999, 16, 1, 1, 1],
    [500_000, 16, 1, 2, 2],
    [1e6, 32, 1, 4, 4],
    [1e8, 1, 1, 1, 1],
    [11e9, 8, 6, 8, 6],
  ])('%i rows on %i cores allow %i to %i partitions, and get %i', (rows, cores, least, most, count) => {
    expect(mstr(rows, cores)).toMatchObject({ range: { least, most }, count });
  });

  test('reports an impossible range', () => {
    expect(mstr(8e9 + 1, 4)).toMatchObject({ verdict: 'impossible', range: { least: 5, most: 4 } });
  });

  test('holds the fullest partition to the cap', () => {
    expect(mstr(7.9e9, 8, ['Period']).count).toBeGreaterThan(4);
    expect(mstr(7.9e9, 4, ['Period']).verdict).toBe('impossible');
  });

  test('splits automatically from a million rows', () => {
    expect([mstr(999_999, 8).automatic, mstr(1e6, 8).automatic]).toEqual([null, 'Id']);
  });
});
