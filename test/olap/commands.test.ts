import { describe, expect, it } from 'vitest';
import { child, childElements, descendants, readText, writeXml, type XmlElement } from '../../src/common/xml.ts';
import type { Changes, Group, GroupChanges, Model } from '../../src/olap/olap.ts';
import { toAnnotation } from '../../src/olap/tag.ts';
import type { Drop } from '../../src/planning/plan.ts';
import { partition, put, shop, TWO_DAYS } from './shop.ts';

type Wanted = Partial<GroupChanges> & Partial<Changes>;

/** The Batch as the server receives it. */
async function sent(wanted: Wanted | ((group: Group, model: Model) => Wanted), partitions = TWO_DAYS) {
  const { olap, calls } = await shop({ partitions });
  const [model, group] = [await olap.readModel(), await olap.readGroup('R&D', 'Sales')];
  const { schemaOrder, dimensions = [], ...rest } = typeof wanted === 'function' ? wanted(group, model) : wanted;
  const groups = [{ group, template: group.partitions[0], puts: [], drops: [], process: [], ...rest }];
  await (await olap.openSession()).send(model, { dimensions, groups, schemaOrder });
  return calls.at(-1)!.command!;
}

function steps(batch: XmlElement): string[] {
  return batch.children.flatMap((each) => {
    if (each.name === 'Parallel') return steps(each);
    const ids = ['PartitionID', 'DimensionID', 'ID'].flatMap((name) => descendants(each, name).map((id) => id.text));
    return [readText(each, 'Type') ?? each.name, ...new Set(ids)].join(' ');
  });
}

const drop = (name: string, into?: string): Drop => ({ name, into, from: 0, to: 1, reason: 'test' });
const added = { query: 'SELECT * FROM batch', rows: 5 };
const append = (name: string) => put(name, { method: 'append', added });
const definitionIn = (batch: XmlElement, command: string) => child(batch, command, 'ObjectDefinition', 'Partition')!;

describe('a Batch', () => {
  it('is one transaction that addresses objects by ID', async () => {
    const batch = await sent({ drops: [drop('Monday')] });
    expect(batch.attributes.Transaction).toBe('true');
    expect(childElements(batch, 'Delete', 'Object').map((id) => id.text)).toEqual([
      'Shop 1',
      'Cube 1',
      'Fact Sales 1',
      'P1',
    ]);
  });

  it('binds each append on the Batch, and alters nothing for it', async () => {
    const batch = await sent({ puts: [append('Monday'), append('Tuesday')] });
    expect(steps(batch)).toEqual(['Bindings P1 P2', 'ProcessAdd P1', 'ProcessAdd P2']);
    expect(readText(batch, 'Bindings', 'Binding', 'Source', 'QueryDefinition')).toBe(added.query);
  });

  it('never binds a partition that it reloads', async () => {
    const batch = await sent((group) => ({
      puts: [append('Monday')],
      process: [{ partition: group.partitions[0], type: 'Full' }],
    }));
    expect(steps(batch)).toEqual(['ProcessFull P1']);
  });

  const roll = (_: Group, model: Model): Wanted => ({
    dimensions: [{ dimension: model.dimensions[0], type: 'Update' }],
    puts: [put('New'), put('Monday', { method: 'merge', added })],
    drops: [drop('Tuesday', 'Monday'), drop('P0')],
  });

  it('removes before it creates, and processes dimensions before facts', async () => {
    expect(steps(await sent(roll, TWO_DAYS + partition('P0')))).toEqual([
      'Bindings P1',
      'Delete P0',
      'Alter P1',
      'MergePartitions P2 P1',
      'Create New',
      'ProcessUpdate Dim User',
      'ProcessFull New',
      'ProcessAdd P1',
      'ProcessIndexes P1',
    ]);
  });

  it("in the schema's order, proves that an altered partition kept its data before it appends", async () => {
    const batch = await sent((...read) => ({ ...roll(...read), schemaOrder: true }), TWO_DAYS + partition('P0'));
    expect(steps(batch)).toEqual([
      'Bindings P1',
      'Create New',
      'Alter P1',
      'Delete P0',
      'ProcessUpdate Dim User',
      'ProcessIndexes P1',
      'ProcessFull New',
      'ProcessAdd P1',
      'ProcessIndexes P1',
      'MergePartitions P2 P1',
    ]);
  });

  it('deletes the last partition only once another exists', async () => {
    const batch = await sent({ puts: [put('A'), put('B')], drops: [drop('Monday'), drop('Tuesday')] });
    expect(steps(batch).slice(0, 4)).toEqual(['Delete P1', 'Create A', 'Delete P2', 'Create B']);
  });

  it('adopts without reading a row', async () => {
    expect(steps(await sent({ puts: [put('Monday', { method: 'adopt' })] }))).toEqual([
      'Alter P1',
      'ProcessIndexes P1',
    ]);
  });

  it("gives a new partition a free ID when its name is another's ID", async () => {
    const batch = await sent({ puts: [put('p1', { process: 'DataThenIndexes' })] });
    expect(steps(batch)).toEqual(['Create p1_2', 'ProcessData p1_2', 'ProcessIndexes p1_2']);
  });

  it.each<[string, Parameters<typeof sent>[0]]>([
    ['is gone', { puts: [append('Friday')] }],
    ['has no query', { puts: [put('Monday', { method: 'append' })] }],
    ['is unprocessed', { puts: [append('Empty')] }],
    ['loaded twice', { puts: [append('Monday'), append('monday')] }],
    ['would be lost', { drops: [drop('Tuesday', 'Monday')] }],
    ['both kept and removed', { puts: [append('Monday')], drops: [drop('Monday')] }],
    ['without a partition', { drops: [drop('Monday'), drop('Tuesday'), drop('Empty')] }],
    ['control character', { puts: [put('New', { query: 'SELECT \0' })] }],
    ['unknown storage mode', { puts: [put('New', { settings: { storageMode: 'Molab' } })] }],
    [
      'would empty',
      (_, model) => ({ puts: [append('Monday')], dimensions: [{ dimension: model.dimensions[0], type: 'Full' }] }),
    ],
  ])('is not sent, saying "%s"', async (words, wanted) => {
    await expect(sent(wanted, TWO_DAYS + partition('Empty', 'Empty', '', 'Unprocessed'))).rejects.toThrow(words);
  });
});

describe('a definition', () => {
  const template = partition(
    'T',
    'Template',
    `<Annotations><Annotation><Name>Owner</Name><Value>R&amp;D</Value></Annotation></Annotations>
    <Slice>[Date].[Year].&amp;[2013]</Slice><EstimatedRows>9</EstimatedRows><ProcessingPriority>4</ProcessingPriority>
    <StorageMode>Holap</StorageMode><AggregationDesignID>Design 1</AggregationDesignID>
    <ddl300:StringStoresCompatibilityLevel>1100</ddl300:StringStoresCompatibilityLevel>`,
  );

  it("clones the template's settings, known or not, and never its slice or state", async () => {
    const clone = definitionIn(await sent({ puts: [put('New')] }, template), 'Create');
    expect(Object.fromEntries(clone.children.map((each) => [each.tag, each.text.trim()]))).toEqual({
      ID: 'New',
      Name: 'New',
      Annotations: '',
      Source: '',
      ProcessingPriority: '4',
      StorageMode: 'Holap',
      AggregationDesignID: 'Design 1',
      'ddl300:StringStoresCompatibilityLevel': '1100',
    });
    expect(clone.scope['xmlns:ddl300']).toMatch(/engine\/300$/);
    expect(descendants(clone, 'Value').map((each) => each.text)).toEqual([
      'R&D',
      JSON.stringify(toAnnotation(put('New').tag)),
    ]);
  });

  it('is altered as a whole, and only when it differs', async () => {
    const wanted = { puts: [put('Template', { slice: '[Date].&[1]' })] };
    const altered = definitionIn(await sent(wanted, template), 'Alter');
    const values = ['ID', 'Slice', 'EstimatedRows', 'ProcessingPriority'].map((name) => readText(altered, name));
    expect(values).toEqual(['T', '[Date].&[1]', '9', '4']);
    expect(steps(await sent(wanted, writeXml(altered)))).toEqual(['ProcessFull T']);
  });

  it('carries special characters unchanged', async () => {
    const query = `SELECT '<a>&amp;"]]>$&', N'売上 😀'\r\n\tFROM [R&D] WHERE x < 1`;
    const batch = await sent({ puts: [put('New', { query }), { ...append('Monday'), added: { query, rows: 1 } }] });
    expect(descendants(batch, 'QueryDefinition').map((each) => each.text)).toEqual([query, query]);
  });

  it("takes a listed partition's own settings, by name", async () => {
    const table = { schema: 'dbo', name: 'Budget' };
    const settings = { table, dataSource: 'warehouse', storageMode: 'rolap', aggregationDesign: 'usual' };
    const made = definitionIn(await sent({ puts: [put('New', { settings })] }), 'Create');
    expect(childElements(made, 'Source').map((each) => each.text)).toEqual(['DW', 'dbo', 'Budget']);
    expect([readText(made, 'StorageMode'), readText(made, 'AggregationDesignID')]).toEqual(['Rolap', 'Design 1']);
  });

  it('is never cloned from a writeback partition', async () => {
    await expect(sent({ puts: [put('New')] }, partition('W', 'W', '<Type>Writeback</Type>'))).rejects.toThrow(
      'writeback',
    );
  });
});
