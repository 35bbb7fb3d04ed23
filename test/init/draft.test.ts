import { describe, expect, it } from 'vitest';
import { draftConfig } from '../../src/commands/init/draft.ts';
import { propose } from '../../src/commands/init/proposal.ts';
import { parseXml } from '../../src/common/xml.ts';
import { parseConfig } from '../../src/config/load.ts';
import { readDatabase } from '../../src/olap/multidimensional/model.ts';
import { buildModel } from '../../src/sandbox/model-builder.ts';

const ENV = { WAREHOUSE: 'duckdb:x', OLAP_URL: 'http://localhost/pump' };
const where = (filter: string) => `SELECT o.amount, o.DateKey FROM dw.orders AS o WHERE ${filter}`;

function draft(queries: (string | undefined)[], { name = 'Orders', edition = '' } = {}) {
  const partitions = queries.map((query, i) => ({ name: `P${i}`, query }));
  const measures = [{ name: 'N', aggregate: 'Rows' as const }];
  const xml = buildModel({
    database: name,
    dimensions: [{ name: 'Date', table: 'dw.dates', key: 'DateKey' }],
    cubes: [
      {
        name: 'Sales',
        measureGroups: [{ name, table: 'dw.orders', dimensions: { Date: 'DateKey' }, measures, partitions }],
      },
    ],
  });
  const { model } = readDatabase(parseXml(xml), edition);
  const { text } = draftConfig(model.name, model.groups.map(propose), 'schema.json');
  const database = parseConfig(text, ENV).databases[0]!;
  return { text, database, settings: database.measureGroups[0]?.settings };
}

describe('the draft', () => {
  it.each([
    [`o.DateKey <= '12/31/2013'`, undefined, '2014-01-01'],
    [`[o].[DateKey] BETWEEN '1/1/2014' AND '31.12.2014'`, '2014-01-01', '2015-01-01'],
    ['(DateKey > 20131231) AND (DateKey < 20140201);', '2014-01-01', '2014-02-01'],
    [`DateKey >= '2014-03-04' and DateKey <= '2014-03-05 23:59:59.997'`, '2014-03-04', '2014-03-06'],
    ['DateKey = 201402', '2014-02-01', '2014-03-01'],
  ])('adopts %s', (filter, from, to) => {
    expect(draft([where(filter)]).settings).toMatchObject({ table: 'dw.orders', partitions: { by: 'DateKey' } });
    expect(draft([where(filter)]).settings!.adopts).toEqual([
      { name: 'P0', from: from && Date.parse(from), to: Date.parse(to) },
    ]);
  });

  it.each([
    `DateKey < '1/2/2014'`,
    `DateKey < '12/31/13'`,
    `DateKey < '2014-01-01 12:00'`,
    'DateKey < 20140101 OR DateKey IS NULL',
    'NOT DateKey < 20140101',
    'DateKey <> 20140101',
    'DateKey < 20140101 + 5',
    'YEAR(DateKey) = 2014',
    'DateKey <= 915',
    'DateKey >= 20140101',
  ])('replaces rather than guess at %s', (filter) => {
    expect(draft([where(filter)]).settings).toMatchObject({ adopts: [], replaces: ['P0'] });
  });

  it('adopts nothing that overlaps, or that Standard edition has no room for', () => {
    expect(draft([where('DateKey <= 20140101'), where('DateKey = 20140101')]).settings!.replaces).toEqual(['P0', 'P1']);
    const { settings } = draft([where('DateKey < 20140101')], { edition: 'Standard64' });
    expect(settings).toMatchObject({ replaces: ['P0'], partitions: { grain: 'all' } });
  });

  it.each([
    [[where('DateKey < 20140101 AND deleted = 0')], 'DateKey, deleted'],
    [[where('customer < 20140101')], 'other than one date column'],
    [['SELECT * FROM dw.orders o JOIN dw.x ON 1=1'], 'more than a plain SELECT'],
    [['SELECT * FROM dw.a', 'SELECT * FROM dw.b'], 'several tables: dw.a, dw.b'],
  ])('comments out %j, whose rows it would change', (queries, reason) => {
    expect(draft(queries)).toMatchObject({ settings: undefined, text: expect.stringContaining(reason) });
  });

  it('keeps the expressions that a query selects', () => {
    const { settings } = draft(['SELECT [dw].[orders].[DateKey], a * 2 AS amount FROM [dw].[orders]']);
    expect(settings!.query).toBe('SELECT [orders].[DateKey], a * 2 AS amount FROM {{table}} WHERE {{filter}}');
  });

  it('keeps odd names as text', () => {
    const name = 'a: #"b" ${HOME}\n- é';
    expect(draft([undefined], { name }).database).toMatchObject({ name, measureGroups: [{ name }] });
  });
});
