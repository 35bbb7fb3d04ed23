import { describe, expect, it } from 'vitest';
import { withCancellation } from '../../src/common/cancellation.ts';
import { sharedRead } from '../../src/olap/shared-read.ts';
import { type Call, executed, metadata, root, rowset } from './mock-server.ts';
import { database, measureGroup, partition, shop, TWO_DAYS } from './shop.ts';

const answering = (when: (call: Call) => unknown, answer: string) =>
  shop({ override: (call) => (when(call) ? answer : undefined) });
const catalogs = (call: Call) => call.what === 'DBSCHEMA_CATALOGS';
const definitions = (call: Call) => call.restrictions.DatabaseID;

it('finds a group by name before ID, and asks for it by ID', async () => {
  const { olap, calls } = await shop();
  const group = await olap.readGroup('r&d', 'sales');
  expect(group).toMatchObject({ id: 'Fact Sales 1', name: 'Sales', cubeId: 'Cube 1', cube: 'R&D' });
  expect(group.partitions[0]).toMatchObject({ id: 'P1', name: 'Monday', processed: true, query: 'SELECT 1' });
  expect(calls.at(-1)!.restrictions).toMatchObject({
    DatabaseID: 'Shop 1',
    CubeID: 'Cube 1',
    MeasureGroupID: group.id,
  });
  expect((await olap.readGroup('Cube 1', 'Fact Sales 1')).name).toBe('Sales');
});

it('reads a known group with one request', async () => {
  const { olap, calls } = await shop();
  await olap.readModel();
  calls.length = 0;
  await olap.readGroup('R&D', 'Sales');
  expect(calls).toHaveLength(1);
});

it('follows a group whose ID a deployment changed', async () => {
  let deployed = false;
  const redeployed = metadata(database(measureGroup('New', 'Sales', TWO_DAYS)));
  const { olap } = await shop({
    override: (call) =>
      deployed && definitions(call) ? (call.restrictions.CubeID ? rowset() : redeployed) : undefined,
  });
  await olap.readGroup('R&D', 'Sales');
  deployed = true;
  expect((await olap.readGroup('R&D', 'Sales')).id).toBe('New');
});

it('names a missing cube or group, with the nearest', async () => {
  const { olap } = await shop();
  await expect(olap.readGroup('RD', 'Sales')).rejects.toThrow('no cube "RD". Did you mean "R&D"?');
  await expect(olap.readGroup('R&D', 'Sails')).rejects.toThrow('no measure group "Sails". Did you mean "Sales"?');
});

it("knows the Standard edition's limit", async () => {
  const limitOf = async (edition: string) =>
    (await (await shop({ edition })).olap.readGroup('R&D', 'Sales')).capabilities.partitionLimit;
  expect([await limitOf('Standard64'), await limitOf('Developer64')]).toEqual([3, undefined]);
});

it('refuses a Tabular database from before TMSL', async () => {
  const row = '<CATALOG_NAME>Shop</CATALOG_NAME><TYPE>3</TYPE><COMPATIBILITY_LEVEL>1103</COMPATIBILITY_LEVEL>';
  const { olap } = await answering(catalogs, rowset(row));
  await expect(olap.readModel()).rejects.toThrow('"Shop" is Tabular at compatibility level 1103');
});

it('takes a partition with an unreadable mark for a stranger', async () => {
  const tag = '<Annotations><Annotation><Name>cubekeeper</Name><Value>{"from":</Value></Annotation></Annotations>';
  const { olap } = await shop({ partitions: partition('P', 'P', tag) });
  expect((await olap.readGroup('R&D', 'Sales')).partitions).toMatchObject([{ name: 'P', tag: undefined }]);
});

it.each([
  ['CALCULATE; -- SCOPE\nCREATE MEMBER CURRENTCUBE.[Measures].[a;b] AS 1;', true, true],
  ['CALCULATE; SCOPE([Measures].[Rows]); THIS = 0; END SCOPE;', false, true],
  [
    'SCOPE({[Measures].[Net [EUR]]]}, [Date].[Year].Members); SCOPE([A].[B]); THIS = 0; END SCOPE; END SCOPE;',
    true,
    false,
  ],
  ['([measures].[rows], [Date].[Year].&amp;[2026]) = [Measures].[Net [EUR]]];', false, true],
  ['SCOPE([Measures].[Rows]); END SCOPE; SCOPE([Date].[Year].Members); THIS = 0; END SCOPE;', false, false],
  ['SCOPE(Measures.AllMembers); THIS = 0; END SCOPE;', false, false],
  ['SCOPE([Measures].[A] : [Measures].[Z]); THIS = 0; END SCOPE;', false, false],
  ['SCOPE(Except([Measures].Members, [Measures].[Rows])); THIS = 0; END SCOPE;', false, false],
  ['ALTER CUBE CURRENTCUBE UPDATE DIMENSION [Date], DEFAULT_MEMBER = [Date].[2026];', false, false],
])('tells whether totals under the script %j can be compared', async (script, rows, net) => {
  const { olap } = await answering(definitions, metadata(database(measureGroup('G', 'G', TWO_DAYS), script)));
  expect((await olap.readModel()).groups[0].measures).toEqual([
    { name: 'Rows', aggregate: 'Rows', comparable: rows },
    { name: 'Net [EUR]', aggregate: 'Sum', column: 'Net', comparable: net },
  ]);
});

describe('too few rights never read as a group without partitions', () => {
  const stub = metadata('<MeasureGroup><ID>Fact Sales 1</ID><Name>Sales</Name></MeasureGroup>');

  it.each([
    ['no databases', catalogs, rowset(), 'that this account may see'],
    ['no definition', definitions, rowset(), 'administrator'],
    ['no cubes', definitions, metadata('<Database><Name>Shop</Name><Cubes/></Database>'), 'administrator'],
    ['a stub of the group', (call: Call) => call.restrictions.MeasureGroupID, stub, 'administrator'],
  ])('%s', async (_, when, answer, words) => {
    await expect((await answering(when, answer)).olap.readGroup('R&D', 'Sales')).rejects.toThrow(words);
  });
});

describe('totals', () => {
  async function totalsOf(content: string) {
    const { olap, calls } = await answering((call) => call.command, executed(root(content, 'mddataset')));
    const group = await olap.readGroup('R&D', 'Sales');
    return { totals: await olap.totals(group, group.measures), call: calls.at(-1)! };
  }

  it('quotes names, keeps large counts, and reads an absent cell as 0', async () => {
    const { totals, call } = await totalsOf('<CellData><Cell CellOrdinal="1"><Value>3.E9</Value></Cell></CellData>');
    expect(totals).toEqual([0, 3_000_000_000]);
    expect(call.command!.text).toBe('SELECT {[Measures].[Rows], [Measures].[Net [EUR]]]} ON 0 FROM [R&D]');
    expect(call.properties.Catalog).toBe('Shop');
  });

  it('never takes a missing result for 0', async () => {
    await expect(totalsOf('')).rejects.toThrow('without any cells');
  });
});

describe('a shared read', () => {
  it('serves many callers, but never with a result from before the call', async () => {
    let reads = 0;
    const shared = sharedRead(async () => ++reads);
    expect(await Promise.all([shared.cached(), shared.cached(), shared.fresh(), shared.fresh()])).toEqual([1, 1, 2, 2]);
  });

  it('outlives the cancellation of the caller that began it', async () => {
    const first = new AbortController();
    const { olap } = await shop({ override: () => first.abort(new Error('cancelled')) });
    const cancelled = withCancellation(first.signal, () => olap.readGroup('R&D', 'Sales'));
    const other = olap.readGroup('R&D', 'Sales');
    await expect(cancelled).rejects.toThrow('cancelled');
    expect((await other).name).toBe('Sales');
  });
});
