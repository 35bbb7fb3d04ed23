import { describe, expect, it } from 'vitest';
import { child, descendants, parseXml, readText, writeXml } from '../../src/common/xml.ts';
import { buildBatch } from '../../src/olap/multidimensional/batch.ts';
import { readDatabase } from '../../src/olap/multidimensional/model.ts';
import type { Changes, Group, GroupChanges, Model } from '../../src/olap/olap.ts';
import { put } from '../olap/shop.ts';
import { filesIn, read, schemaErrors } from './corpus.ts';

const [PARTITIONS, TABULAR, PACKT] = ['microsoft-wwi.partitions', 'negative-tabular-1103.xmla', 'packt-wwi.asdatabase'];
const xmlOf = (file: string) => parseXml(read('multidimensional', file));

it('has a test for every file', () => {
  expect(filesIn('multidimensional')).toEqual([PARTITIONS, TABULAR, PACKT]);
});

it(`${TABULAR} is refused as Tabular`, () => {
  const definition = child(xmlOf(TABULAR), 'ObjectDefinition', 'Database')!;
  expect(() => readDatabase(definition, '')).toThrow('Database "Test1103_Target" is Tabular');
});

function everyKindOfChange(model: Model): Changes[] {
  const added = { query: 'SELECT * FROM batch WHERE a < 1', rows: 1 };
  const changesOf = (group: Group): Partial<GroupChanges>[] => {
    const [first, ...others] = group.partitions;
    const drops = others.map(({ name }) => ({ name, from: 0, to: 1, reason: 'test', into: first.name }));
    const shortcuts = [
      { puts: [put(first.name, { method: 'append', added })] },
      { puts: [put(first.name, { method: 'merge', added })], drops },
    ];
    return [
      { puts: [put('New', { slice: '[Date].&[1]' }), ...group.partitions.map(({ name }) => put(name))] },
      { puts: [put('New', { settings: { table: { schema: 'dbo', name: 'T' }, estimatedRows: 5 } })] },
      { puts: [put('New')], drops: group.partitions.map(({ name }) => ({ name, from: 0, to: 1, reason: 'test' })) },
      ...(first.processed ? shortcuts : []),
    ];
  };
  const dimensions = model.dimensions.map((dimension) => ({ dimension, type: 'Update' as const }));
  return model.groups.flatMap((group) =>
    changesOf(group).map((each, i) => ({
      dimensions,
      groups: [{ group, template: group.partitions[0], puts: [], drops: [], process: [], ...each }],
      schemaOrder: i % 2 === 1,
    })),
  );
}

function expectValidCommands(model: Model): void {
  const batches = everyKindOfChange(model).map((changes) => writeXml(buildBatch(model, changes)!));
  expect(batches.length).toBeGreaterThan(10);
  expect(batches.flatMap((batch) => schemaErrors(batch))).toEqual([]);
}

describe(PACKT, () => {
  const { model } = readDatabase(xmlOf(PACKT), 'Developer64');
  const [sales, invoices, territories] = model.groups;

  it('has its groups and partitions read', () => {
    expect(model.groups.map((group) => group.name)).toEqual(['Sales', 'Invoice Sales', 'User Sales Territory']);
    expect(sales.partitions.map(({ id, name, processed }) => [id, name, processed])).toEqual([
      ['Sales', 'Sales 2013', true],
      ['Sales 2014', 'Sales 2014', true],
      ['Sales 2015', 'Sales 2015', true],
      ['Sales 2016 to Current', 'Sales 2016 to Current', true],
    ]);
    expect(sales.partitions[0].query).toMatch(/<= '12\/31\/2013'$/);
    expect([invoices.partitions, territories.partitions]).toMatchObject([
      [{ query: undefined }],
      [{ processed: false }],
    ]);
  });

  it('has its measures and dimensions read', () => {
    expect(sales.measures.filter((each) => !each.comparable)).toMatchObject([{ aggregate: 'AverageOfChildren' }]);
    expect(invoices.measures.at(-1)).toMatchObject({ name: 'Sales Count - Invoice Sales', column: 'Sales Count' });
    expect(territories.measures).toMatchObject([{ aggregate: 'Rows' }]);
    expect(model.dimensions.find((each) => each.name === 'Users')).toMatchObject({
      processed: false,
      sources: [{ table: { schema: 'Cube', name: 'Users' }, columns: ['User Key', 'User Login'] }],
      usedBy: [territories],
    });
  });

  it('gives valid commands', () => expectValidCommands(model));
});

describe(PARTITIONS, () => {
  // A project keeps a cube's partitions in a file of their own. This is the least database that can hold it.
  const cube = xmlOf(PARTITIONS);
  const database = parseXml(`<Database><Name>WWI</Name>
    <DataSources><DataSource><Name>DW</Name></DataSource></DataSources><Cubes>${writeXml(cube)}</Cubes></Database>`);
  const { model } = readDatabase(database, '');

  it('has its table-bound partitions read', () => {
    const names = descendants(cube, 'Partition').map((each) => readText(each, 'Name'));
    expect(names).toContain('Stock Holding');
    expect(model.groups.flatMap((group) => group.partitions)).toMatchObject(
      names.map((name) => ({ name, processed: false, query: undefined, tag: undefined })),
    );
  });

  it('gives valid commands', () => expectValidCommands(model));
});
