import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { redact } from '../../src/common/secrets.ts';
import { loadConfig, parseConfig } from '../../src/config/load.ts';

const SAMPLE = readFileSync(new URL('sample.yaml', import.meta.url), 'utf8');
const ENV = { WAREHOUSE: 'Server=db;User Id=etl;Password=Tr0ub4dor', OLAP_PASSWORD: 'p#ss: "${x}' };

function edited(from: string, to: string) {
  expect(SAMPLE).toContain(from);
  return SAMPLE.replace(from, () => to);
}

function refusal(text: string, env: Record<string, string> = ENV): string {
  try {
    parseConfig(text, env, 'shop.yaml');
  } catch (error) {
    expect(error).toMatchObject({ kind: 'BadInput' });
    return (error as Error).message;
  }
  throw new Error('the config was accepted');
}

describe('a good config', () => {
  it('is read with its defaults and its environment', () => {
    const common = { timeZone: 'Europe/Madrid', verify: true, replaces: [], ignores: [], adopts: [] };
    const [shop] = parseConfig(SAMPLE, ENV).databases;
    expect(shop).toMatchObject({ name: 'Shop', schedule: '*/15 * * * *', audit: '30 3 * * *' });
    expect(shop!.server.password).toBe(ENV.OLAP_PASSWORD);
    expect(shop!.measureGroups.map(({ active }) => active)).toEqual([undefined, false, undefined]);
    expect(shop!.measureGroups.map(({ settings }) => settings)).toEqual([
      {
        ...common,
        table: 'dbo.Orders',
        staging: 'stage.Orders',
        query: 'SELECT * FROM {{table}}\nWHERE {{filter}}',
        replaces: ['Orders'],
        adopts: [{ name: 'Orders 2019', from: Date.UTC(2019, 0), to: Date.UTC(2020, 0) }],
        partitions: {
          kind: 'rolling',
          by: 'SoldAt',
          grain: 'month',
          recent: { day: 35, hour: 2 },
          retention: { amount: 36, unit: 'month' },
        },
      },
      { ...common, partitions: { kind: 'listed' } },
      { ...common, partitions: { kind: 'single' }, table: 'dbo.Visits', lookback: { amount: 1, unit: 'month' } },
    ]);
  });

  it.each([
    ['a BOM and CRLF', `\ufeff${SAMPLE.replaceAll('\n', '\r\n')}`],
    ['capitals in words', edited('grain: month', 'grain: Month').replace('basic', 'BASIC').replace('listed', 'Listed')],
    ['a zone in lower case', edited('Europe/Madrid', 'europe/madrid')],
    ['other spellings of periods', edited('36 months', '36 Month').replace('day: 35', 'Days: "35"')],
    ['one name for a list', edited('[Orders]', 'Orders')],
    ['other spellings of dates', edited('from: 2019-01-01, to: 2019-12-31', 'from: 20190101, to: 2019')],
    ['spaces in a placeholder', edited('{{filter}}', '{{ Filter }}')],
    ['a key left blank', edited('    timeZone:', '    audit:\n    timeZone:')],
    ['a merged mapping', edited('{ cube: Sales, name: Visits', '{ <<: { cube: Sales }, name: Visits')],
  ])('loads alike with %s', (_, text) => {
    expect(parseConfig(text, ENV)).toEqual(parseConfig(SAMPLE, ENV));
  });

  it('has no audit when it is off, or when there is no schedule', () => {
    expect(
      parseConfig(edited('    timeZone:', '    audit: off\n    timeZone:'), ENV).databases[0]!.audit,
    ).toBeUndefined();
    expect(parseConfig(edited("schedule: '*/15 * * * *'", ''), ENV).databases[0]!.audit).toBeUndefined();
  });

  it('keeps a password of digits as typed, and secret', () => {
    const config = parseConfig(edited("'${OLAP_PASSWORD}'", '0070070'), ENV);
    expect(config.databases[0]!.server.password).toBe('0070070');
    expect(redact('refused 0070070')).toBe('refused ***');
  });
});

describe('a bad config', () => {
  const visits = 'table: dbo.Visits';
  it.each([
    ['grain: month', 'grain: monthly', /^shop.yaml:18: .*partitions.grain is "monthly".*one of .*month/],
    ['staging:', 'stagging:', /:12: .*stagging is not a known key. Did you mean "staging"/],
    ['Europe/Madrid', 'Romance Standard Time', /:6: .*timeZone is "Romance Standard Time".*IANA/],
    ['*/15 * * * *', '0 25 * * *', /:7: .*The hour takes 0 to 23/],
    ['*/15 * * * *', 'hourly', /five cron fields/],
    ["'*/15 * * * *'", '*/15 * * * *', /:7: .*Put quotes/],
    ["'${OLAP_PASSWORD}'", '${OLAP_PASSWORD}', /:5: .*Put quotes/],
    ['day: 35', 'week: 5', /recent.week does not nest in month/],
    ['day: 35', 'year: 1', /recent.year does not nest in month/],
    ['day: 35', 'day: 0', /recent.day is "0".*from 1/],
    ['by: SoldAt,', 'by: SoldAt, key: yyyymmdd,', /cannot be cut by hour/],
    ['by: SoldAt,', '', /partitions.by is missing/],
    ['36 months', '36', /retention is "36".*number and a unit/],
    ['WHERE {{filter}}', '', /:13: .*needs \{\{filter\}\}/],
    [`${visits}, `, '', /:20: .*table is missing/],
    ['stage.Orders', '"[DBO].[orders]"', /:12: .*must be a table of its own/],
    ['stage.Orders', 'Visits', /which is the table of Sales\/Visits on line 20/],
    [visits, `${visits}, staging: Stage.orders`, /:20: .*feeds one table/],
    ['partitions: listed', 'partitions: listed, table: t', /:19: .*table does not go with listed/],
    [visits, `${visits}, staging: s, fingerprint: "SELECT {{filter}}"`, /fingerprint does not go with staging/],
    ['name: Visits', 'name: ORDERS', /:20: .*repeats Sales\/Orders on line 9/],
    ['name: Visits', 'name: Visits, name: Other', /:20: the key name is repeated/],
    ['2019-01-01', '01/02/2019', /:17: .*from is "01\/02\/2019".*ambiguous/],
    ['2019-01-01', '2021', /ends before it starts/],
    ['replaces: [Orders]', 'replaces: [orders 2019]', /which replaces lists too/],
    [' user: etl,', '', /server.user is missing/],
  ])('is refused when %s becomes %s', (from, to, message) => {
    expect(refusal(edited(from, to))).toMatch(message);
  });

  it('is refused when two databases share a staging table', () => {
    const other =
      '  Other: { server: { url: "http://x" }, measureGroups: [{ name: A, table: Orders, staging: stage.Orders }] }';
    expect(refusal(SAMPLE + other)).toMatch(/:21: .*another database/);
  });

  it('lists all its problems in order, with missing variables by name', () => {
    const text = edited('Europe/Madrid', '${ZONE}')
      .replace('lookback', 'lookbak')
      .replace('stage.Orders', 'dbo.Orders');
    expect(refusal(text, { OLAP_PASSWORD: 'swordfish' }).split('\n')).toEqual([
      'shop.yaml has 4 problems:',
      expect.stringMatching(/:2: .*variable WAREHOUSE/),
      expect.stringMatching(/:6: .*variable ZONE/),
      expect.stringMatching(/:12: .*staging/),
      expect.stringMatching(/:20: .*"lookback"/),
    ]);
  });

  it.each([
    ["password: '${OLAP_PASSWORD}'", 'password:hunter22'],
    ["password: '${OLAP_PASSWORD}'", 'pasword: hunter22'],
    ["'${OLAP_PASSWORD}'", '*hunter22'],
    ["'${OLAP_PASSWORD}'", '!hunter22'],
    ['https://olap', 'https://etl:hunter22@olap'],
    ['${WAREHOUSE}', '[hunter22]'],
  ])('shows no secret when %s becomes %s', (from, to) => {
    expect(refusal(edited(from, to))).not.toContain('hunter22');
  });

  it('names what pasting from a web page or a chat leaves behind', () => {
    expect(refusal(edited('warehouse: ', 'warehouse:\u00a0'))).toMatch(/shop.yaml:2: .*no-break space/);
    expect(refusal(edited('    timeZone', '\u00a0\u00a0  timeZone'))).toMatch(/shop.yaml:6: .*no-break space/);
    expect(refusal('```yaml\n' + SAMPLE + '```\n')).toMatch(/shop.yaml:1: .*code fence/);
  });

  it('is refused when it is absent, empty, huge, deep or an alias bomb', () => {
    const bomb = Array.from({ length: 12 }, (_, i) => `k${i + 1}: &k${i + 1} [${`*k${i},`.repeat(9)}]`);
    expect(() => loadConfig('absent.yaml')).toThrow(/no config file absent.yaml/);
    expect(refusal('# nothing\n')).toMatch(/the file is empty/);
    expect(refusal('#'.repeat(6e6))).toMatch(/larger than 5 MB/);
    expect(refusal('['.repeat(20_000) + ']'.repeat(20_000))).toMatch(/shop.yaml:1/);
    expect(refusal(['k0: &k0 x', ...bomb].join('\n'))).toMatch(/aliases/);
  });
});
