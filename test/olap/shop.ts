// A small database whose names and IDs differ, and a server that shows it.
import { connectOlap } from '../../src/olap/connect.ts';
import type { Put } from '../../src/planning/plan.ts';
import { executed, type Handler, metadata, mockServer, root, rowset } from './mock-server.ts';

export const partition = (id: string, name = id, settings = '', state = 'Processed'): string => `
  <Partition><ID>${id}</ID><Name>${name}</Name><State>${state}</State><LastProcessed>2026-01-01T10:00:00.5</LastProcessed>
    <Source xsi:type="QueryBinding"><DataSourceID>DW</DataSourceID><QueryDefinition>SELECT 1</QueryDefinition></Source>
    ${settings}
  </Partition>`;

export const measureGroup = (id: string, name: string, partitions: string): string => `
  <MeasureGroup><ID>${id}</ID><Name>${name}</Name>
    <Measures>
      <Measure><Name>Rows</Name><AggregateFunction>Count</AggregateFunction>
        <Source><Source xsi:type="RowBinding"><TableID>Orders</TableID></Source></Source></Measure>
      <Measure><Name>Net [EUR]</Name>
        <Source><Source xsi:type="ColumnBinding"><TableID>Orders</TableID><ColumnID>Net</ColumnID></Source></Source></Measure>
    </Measures>
    <Dimensions><Dimension><CubeDimensionID>Buyer</CubeDimensionID></Dimension></Dimensions>
    <Partitions>${partitions}</Partitions>
    <AggregationDesigns><AggregationDesign><ID>Design 1</ID><Name>Usual</Name></AggregationDesign></AggregationDesigns>
  </MeasureGroup>`;

export const database = (groups: string, script = 'CALCULATE;'): string => `
  <Database><ID>Shop 1</ID><Name>Shop</Name>
    <DataSources><DataSource><ID>DW</ID><Name>Warehouse</Name></DataSource></DataSources>
    <Dimensions><Dimension><ID>Dim User</ID><Name>Users</Name><State>Processed</State></Dimension></Dimensions>
    <Cubes><Cube><ID>Cube 1</ID><Name>R&amp;D</Name>
      <Dimensions><Dimension><ID>Buyer</ID><DimensionID>Dim User</DimensionID></Dimension></Dimensions>
      <MeasureGroups>${groups}</MeasureGroups>
      <MdxScripts><MdxScript><Commands><Command><Text>${script}</Text></Command></Commands></MdxScript></MdxScripts>
    </Cube></Cubes>
  </Database>`;

export const TWO_DAYS = partition('P1', 'Monday') + partition('P2', 'Tuesday');

interface Options {
  partitions?: string;
  edition?: string;
  /** Answers first. What it leaves unanswered gets the usual answer. */
  override?: Handler;
}

/** The group named Sales has the ID `Fact Sales 1`, and another has the ID `Sales`. */
export async function shop({ partitions = TWO_DAYS, edition = 'Enterprise64', override }: Options = {}) {
  const groups = {
    Sales: measureGroup('Sales', 'Old sales', partition('Old')),
    'Fact Sales 1': measureGroup('Fact Sales 1', 'Sales', partitions),
  };
  const server = await mockServer((call, response) => {
    const answer = override?.(call, response);
    if (answer !== undefined || response.headersSent || response.destroyed) return answer;
    const { DatabaseID, MeasureGroupID } = call.restrictions;
    if (call.sessionHeader === 'BeginSession') return executed(root(), '<Session SessionId="OURS"/>');
    if (call.command) return executed();
    if (call.what === 'DBSCHEMA_CATALOGS') return rowset('<CATALOG_NAME>Shop</CATALOG_NAME>');
    if (call.what === 'DISCOVER_SESSIONS') return rowset('<SESSION_ID>OURS</SESSION_ID>');
    if (MeasureGroupID) return metadata(groups[MeasureGroupID]);
    if (DatabaseID) return DatabaseID === 'Shop 1' ? metadata(database(Object.values(groups).join(''))) : rowset();
    const stub = '<Database><ID>Shop 1</ID><Name>Shop</Name></Database>';
    return metadata(`<Server><Edition>${edition}</Edition><Databases>${stub}</Databases></Server>`);
  });
  return { ...server, olap: connectOlap({ url: server.url, auth: 'anonymous' }, 'shop') };
}

export function put(name: string, more: Partial<Put> = {}): Put {
  return {
    tag: { name, from: 0, to: 10, keyId: 'SoldAt', layout: 'day', label: name },
    query: 'SELECT * FROM Orders',
    contents: { rows: 1, checksum: '1', appends: 0, appendedRows: 0 },
    method: 'rebuild',
    reason: 'test',
    ...more,
  };
}
