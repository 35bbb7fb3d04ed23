import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { draftConfig } from '../../src/commands/init/draft.ts';
import { proposeAll } from '../../src/commands/init/proposal.ts';
import { parseConfig } from '../../src/config/load.ts';
import { readModelFile } from '../../src/olap/model-file.ts';
import { readBim } from '../../src/olap/tabular/bim.ts';
import { startRig } from '../support/rig.ts';
import { filesIn, read } from './corpus.ts';

function init(file: string) {
  const model = readModelFile(resolve(process.env.CUBEKEEPER_CORPUS!, 'tabular', file));
  const proposals = proposeAll(model);
  return { model, proposals, text: draftConfig(model.name, proposals, 'schema.json').text };
}

const because = (reason: string) => expect.stringContaining(reason);
const OUTCOMES: Record<string, object> = {
  'aw-1200-query-partitions.bim': {
    'Internet Sales': 'OrderDateKey, 6 adopted',
    'Product Inventory': 'DateKey, 6 adopted',
    'Reseller Sales': 'OrderDateKey, 6 adopted',
    'Sales Quota': 'DateKey, 0 adopted',
  },
  'aw-1400-m-partitions.bim': {
    FactInternetSales: 'OrderDate, 5 adopted',
    FactResellerSales: 'OrderDateKey, 0 adopted',
  },
  'aw-1400-m-template.bim': {
    FactInternetSales: 'OrderDateKey, 0 adopted',
    FactResellerSales: 'OrderDateKey, 0 adopted',
  },
  'contoso-1550-powerbi-inline-m.bim': {
    Sales: because('calls Table.TransformColumnTypes'),
    __measures: because('calls Table.TransformColumnTypes'),
  },
  'minimal-1500-structured-source.bim': { MyOnlyTable: 'no date, 0 adopted' },
  'mixed-1570-refresh-policy.bim': {
    Table: because('refresh policy'),
    CalcTable: because('calculated table'),
    CalculationGroup: because('calculation group'),
  },
};

test.each(filesIn('tabular'))('%s is drafted, or refused with its reason', (file) => {
  const { proposals, text } = init(file);
  const outcomes = proposals.map(({ group, obstacle, by, adopts }) => [
    group.name,
    obstacle ?? `${by?.name ?? 'no date'}, ${adopts.length} adopted`,
  ]);
  expect(Object.fromEntries(outcomes)).toEqual(OUTCOMES[file]);
  const config = parseConfig(text, { WAREHOUSE: 'postgres://localhost/dw', OLAP_URL: 'http://localhost/olap' });
  expect(config.databases[0]!.measureGroups).toHaveLength(proposals.filter((each) => !each.obstacle).length);
});

const TYPES: Record<string, string> = {
  int64: 'bigint',
  double: 'double',
  decimal: 'decimal(18, 2)',
  boolean: 'boolean',
};

/** Every table of the model, with one row a month for these years. */
function tablesOf(bim: string, firstYear: number, years: number): string[] {
  const month = `(date '${firstYear}-01-15' + n * interval '1 month')`;
  const statements = readBim(JSON.parse(bim), 'the model').tables.map(({ columns, partitions }) => {
    const [, name] = /(?:FROM \[dbo\]\.\[|Item=")(\w+)/.exec(partitions[0]!.source.text)!;
    const values = columns.map(({ sourceColumn, dataType }) => {
      const number = sourceColumn.endsWith('DateKey') ? `strftime(${month}, '%Y%m%d')` : 'n';
      return `${dataType === 'dateTime' ? month : `CAST(${number} AS ${TYPES[dataType] ?? 'varchar'})`} AS "${sourceColumn}"`;
    });
    return `CREATE TABLE dbo."${name}" AS SELECT ${values.join(', ')} FROM range(${years * 12}) AS s(n)`;
  });
  return ['CREATE SCHEMA dbo', ...statements];
}

test.each([
  // DuckDB does not read the schema.table.* of this model's own queries.
  [
    'aw-1200-query-partitions.bim',
    'Internet Sales',
    2005,
    6,
    [because('cannot run the query of "Internet Sales 2005"')],
  ],
  ['aw-1400-m-partitions.bim', 'FactInternetSales', 2010, 5, []],
])(
  'the yearly partitions of %s are adopted as drafted, without a reload',
  async (file, table, firstYear, years, warnings) => {
    const { model, text } = init(file);
    const bim = read('tabular', file);
    const rig = await startRig({
      database: model.name,
      model: bim,
      tables: () => tablesOf(bim, firstYear, years),
      groups: parse(text).databases[model.name].measureGroups.filter((each: { name: string }) => each.name === table),
      switches: { alterQueryUnprocesses: true },
    });
    await rig.sandbox.processAll();
    const layout = () => rig.partitions(table).map(({ name, rows, query }) => ({ name, rows, query }));
    const before = layout();
    expect(before.map(({ rows }) => rows)).toEqual(Array(years).fill(12));
    const olap = rig.services.olap(model.name);
    const stamps = async () => (await olap.readGroup('', table)).partitions.map(({ stamp }) => stamp);
    const loadedAt = await stamps();

    const asOf = `${firstYear + years - 1}-12-31`;
    expect(await rig.refresh({ asOf })).toMatchObject({ commits: 1, warnings });
    expect(await rig.refresh({ asOf, audit: true })).toMatchObject({ commits: 0, warnings: [] });
    expect([layout(), await stamps()]).toEqual([before, loadedAt]);
    expect((await olap.readGroup('', table)).partitions.every(({ tag }) => tag?.adopted)).toBe(true);
  },
);
