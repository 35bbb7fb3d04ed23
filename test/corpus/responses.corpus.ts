import { expect, it } from 'vitest';
import { element } from '../../src/common/xml.ts';
import { readTotals } from '../../src/olap/multidimensional/mdx.ts';
import { parseEndpoint } from '../../src/olap/transports/endpoint.ts';
import { httpTransport } from '../../src/olap/transports/http.ts';
import { findCatalog } from '../../src/olap/xmla/catalog.ts';
import { xmlaClient } from '../../src/olap/xmla/client.ts';
import { readRows } from '../../src/olap/xmla/responses.ts';
import { executed, mockServer } from '../olap/mock-server.ts';
import { filesIn, read } from './corpus.ts';

/** Serves the files in turn. A bare `return` gets the envelope that it was cut from. */
async function clientOf(...files: string[]) {
  const { url } = await mockServer(() => {
    const text = read('responses', files.shift()!);
    return text.startsWith('<return') ? executed('').replace('<return></return>', () => text) : text;
  });
  return xmlaClient(httpTransport(parseEndpoint({ url, auth: 'anonymous' })));
}
const execute = async (file: string) => (await clientOf(file)).execute(element('Statement'));

const DISCOVERED_ROWS = {
  'capture-dbschema-catalogs-tabular.xml': 1,
  'capture-discover-schema-rowsets-tabular.xml': 127,
  'ssas2008r2-properties.xml': 120,
  'ssas2008r2-schema-rowsets.xml': 61,
  'ssas2022-catalogs.xml': 1,
  'ssas2022-schema-rowsets.xml': 77,
  'ssas2022-xml-metadata-server.xml': 1,
};
const EXECUTED_ROWS = {
  'capture-tmschema-partitions-empty.xml': 0,
  'capture-tmschema-tables-empty.xml': 0,
  'ssas2022-execute-rowset-cubes.xml': 1,
  'ssas2022-execute-rowset-empty.xml': 0,
  'ssas2022-execute-rowset-measuregroups.xml': 1,
};
const REFUSALS = {
  'inband-error-and-warning.handedited.xml': /^The JSON DDL \.\.\.$/,
  'inband-error.handedited.xml': /^The JSON DDL \.\.\.$/,
  'ssas2022-fault-metadata-manager.xml': /^Errors in the metadata manager.*2\.0 or later\.$/,
  'ssas2022-fault-not-admin.xml': /'AWTabular'\. Make the account an administrator/,
};
const [WARNING, CELL] = ['inband-warning.handedited.xml', 'ssas2008r2-mdx-one-cell.xml'];

it('has an expected result for every file', () => {
  const known = [...Object.keys({ ...DISCOVERED_ROWS, ...EXECUTED_ROWS, ...REFUSALS }), WARNING, CELL];
  expect(known.sort()).toEqual(filesIn('responses'));
});

it.each(Object.entries(DISCOVERED_ROWS))('%s lists %i rows', async (file, rows) => {
  expect(await (await clientOf(file)).discover('ANY')).toHaveLength(rows);
});

it.each(Object.entries(EXECUTED_ROWS))('%s gives %i rows', async (file, rows) => {
  expect(readRows(await execute(file))).toHaveLength(rows);
});

it.each(Object.entries(REFUSALS))('%s is a permanent refusal', async (file, words) => {
  await expect(execute(file)).rejects.toMatchObject({
    kind: 'Failed',
    ground: 'other',
    message: expect.stringMatching(words),
  });
});

it(`${WARNING} is a success with a warning`, async () => {
  expect((await execute(WARNING)).warnings).toEqual(['Server: Operation completed with 17 problems logged.']);
});

it(`${CELL} gives its total`, async () => {
  const measure = { name: 'Sales', aggregate: 'Sum', comparable: true };
  expect(readTotals((await execute(CELL)).result, [measure])).toEqual([109809274.20300156]);
});

it.each([
  ['ssas2022-catalogs.xml', 'AWMultidim', false],
  ['capture-dbschema-catalogs-tabular.xml', 'AWTabular', true],
])('%s tells the kind of %s', async (file, name, tabular) => {
  const client = await clientOf(file, 'ssas2022-xml-metadata-server.xml');
  expect(await findCatalog(client, name)).toEqual({
    id: name,
    name,
    tabular,
    level: expect.any(Number),
    edition: 'Developer64',
  });
});
