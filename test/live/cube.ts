// A scratch database on the server, seen only through XMLA.
import { randomBytes } from 'node:crypto';
import { onTestFinished } from 'vitest';
import { descendants, element, fields, parseXml, readText, type XmlElement } from '../../src/common/xml.ts';
import { readTotals } from '../../src/olap/multidimensional/mdx.ts';
import type { Measure } from '../../src/olap/olap.ts';
import { parseEndpoint } from '../../src/olap/transports/endpoint.ts';
import { httpTransport } from '../../src/olap/transports/http.ts';
import { xmlaClient } from '../../src/olap/xmla/client.ts';
import { type CallOptions, ENGINE } from '../../src/olap/xmla/envelope.ts';
import { buildModel, type MeasureGroupSpec } from '../../src/sandbox/model-builder.ts';
import { XSI } from '../../src/sandbox/namespaces.ts';
import { shopSpec } from '../support/shop.ts';
import type { Site } from './site.ts';

export const inEngine = (command: XmlElement): XmlElement => ({
  ...command,
  attributes: { xmlns: ENGINE, 'xmlns:xsi': XSI, ...command.attributes },
});

/** Deploys the shop's model, unprocessed, under a random name. It is deleted when the test ends. */
export async function deployCube(site: Site, partitions?: MeasureGroupSpec['partitions']) {
  const name = `cubekeeper_live_${randomBytes(6).toString('hex')}`;
  const shop = shopSpec((group) => (group.name === 'Orders' ? { partitions } : {}));
  const model = buildModel({ ...shop, database: name, id: name, connectionString: site.connectionString });
  const transport = httpTransport(parseEndpoint(site.server));
  const client = xmlaClient(transport);
  const properties = { Catalog: name };
  const database = element('Object', fields({ DatabaseID: name }));

  // First, because a Create whose answer is lost may still have worked.
  onTestFinished(async () => {
    const catalogs = await client.discover('DBSCHEMA_CATALOGS', { CATALOG_NAME: name });
    if (catalogs.length > 0) await client.execute(inEngine(element('Delete', [database])));
  });
  await client.execute(inEngine(element('Create', [element('ObjectDefinition', [parseXml(model)])])));

  const send = (command: XmlElement, session?: CallOptions['session']) =>
    client.execute(inEngine(command), { properties, session });
  const group = { DatabaseID: name, CubeID: 'Cube 1', MeasureGroupID: 'Fact Orders 1' };
  return {
    name,
    group,
    client,
    transport,
    send,
    processAll: () => send(element('Process', [database, element('Type', 'ProcessFull')])),

    async totals(of = 'Orders') {
      const measures = [{ name: `${of} Count` }, { name: `${of} Amount` }] as Measure[];
      const mdx = `SELECT {[Measures].[${of} Count], [Measures].[${of} Amount]} ON 0 FROM [Sales]`;
      const { result } = await client.execute(element('Statement', mdx), { properties });
      const [rows, amount] = readTotals(result, measures);
      return { rows: rows!, amount: amount! };
    },

    /** The partitions of Orders, by name. */
    async partitions() {
      const [row] = await client.discover('DISCOVER_XML_METADATA', { ...group, ObjectExpansion: 'ExpandFull' });
      const states = descendants(row, 'Partition').map((xml) => {
        const state = { processed: readText(xml, 'State') === 'Processed', stamp: readText(xml, 'LastProcessed') };
        return [
          readText(xml, 'Name')!,
          { ...state, note: readText(xml, 'Annotations', 'Annotation', 'Value') },
        ] as const;
      });
      return Object.fromEntries(states);
    },
  };
}

export type Cube = Awaited<ReturnType<typeof deployCube>>;
