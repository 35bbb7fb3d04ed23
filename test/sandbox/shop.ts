import { onTestFinished } from 'vitest';
import { descendants, parseXml } from '../../src/common/xml.ts';
import { buildModel, type ModelSpec } from '../../src/sandbox/model-builder.ts';
import { startSandbox, type SandboxOptions } from '../../src/sandbox/sandbox.ts';
import type { Warehouse } from '../../src/warehouse/db.ts';
import { openWarehouse } from '../../src/warehouse/open.ts';
import { raw } from '../../src/warehouse/sql.ts';

const XMLA = 'urn:schemas-microsoft-com:xml-analysis';
const ENGINE = 'http://schemas.microsoft.com/analysisservices/2003/engine';
export const DATABASE = '<DatabaseID>Shop1</DatabaseID>';
export const GROUP = `${DATABASE}<CubeID>Sales</CubeID><MeasureGroupID>Fact Orders</MeasureGroupID>`;

export const day = (n: number) => `SELECT * FROM dbo.orders WHERE day_key = ${n}`;

export const SPEC: ModelSpec = {
  database: 'Shop',
  id: 'Shop1',
  dimensions: [
    { name: 'Product', table: 'dbo.products', key: 'product_key', attributes: ['colour'] },
    { name: 'Date', table: 'dbo.days', key: 'day_key', attributes: ['week'] },
  ],
  cubes: [
    {
      name: 'Sales',
      measureGroups: [
        {
          name: 'Orders',
          id: 'Fact Orders',
          table: 'dbo.orders',
          dimensions: { Product: 'product_key', Date: 'day_key' },
          measures: [
            { name: 'Rows', aggregate: 'Rows' },
            { name: 'Amount', aggregate: 'Sum', column: 'amount' },
            { name: 'Least', aggregate: 'Min', column: 'amount' },
            { name: 'Most', aggregate: 'Max', column: 'amount' },
            { name: 'Products', aggregate: 'DistinctCount', column: 'product_key' },
          ],
          partitions: [
            { name: 'One', query: day(1) },
            { name: 'Two', query: day(2) },
          ],
        },
        {
          name: 'Calendar',
          table: 'dbo.days',
          dimensions: { Date: 'day_key' },
          measures: [{ name: 'Days', aggregate: 'Rows' }],
        },
      ],
    },
  ],
};

export const MODEL = buildModel(SPEC);

const TABLES = [
  'CREATE TABLE dbo.products (product_key int, colour varchar(20))',
  'CREATE TABLE dbo.days (day_key int, week varchar(20))',
  'CREATE TABLE dbo.orders (day_key int, product_key int, amount decimal(18, 2))',
  "INSERT INTO dbo.products VALUES (1, 'red'), (2, 'blue'), (7, 'red')",
  "INSERT INTO dbo.days VALUES (1, 'W1'), (2, 'W1'), (3, 'W2')",
  'INSERT INTO dbo.orders VALUES (1, 1, 10), (1, 2, 20), (1, 2, 30), (2, 2, 5), (2, 7, 40), (3, 1, 100)',
];

const escape = (text: string) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
export const ref = (id: string) => `${GROUP}<PartitionID>${escape(id)}</PartitionID>`;
export const dimension = (id: string) => `${DATABASE}<DimensionID>${id}</DimensionID>`;
export const source = (query: string) =>
  `<Source xsi:type="QueryBinding"><DataSourceID>Warehouse</DataSourceID><QueryDefinition>${escape(query)}</QueryDefinition></Source>`;
const definition = (id: string, query: string, more: string) =>
  `<ObjectDefinition><Partition><ID>${escape(id)}</ID><Name>${escape(id)}</Name>${source(query)}${more}</Partition></ObjectDefinition>`;
export const create = (id: string, query: string, more = '') =>
  `<Create><ParentObject>${GROUP}</ParentObject>${definition(id, query, more)}</Create>`;
export const alter = (id: string, query: string, more = '') =>
  `<Alter ObjectExpansion="ObjectProperties"><Object>${ref(id)}</Object>${definition(id, query, more)}</Alter>`;
export const drop = (object: string) => `<Delete><Object>${object}</Object></Delete>`;
export const process = (object: string, type: string, more = '') =>
  `<Process><Object>${object}</Object><Type>Process${type}</Type>${more}</Process>`;
export const bindings = (id: string, query: string) =>
  `<Bindings><Binding>${ref(id)}${source(query)}</Binding></Bindings>`;
export const add = (id: string, query: string) => process(ref(id), 'Add', bindings(id, query));
export const merge = (from: string, into: string) =>
  `<MergePartitions><Sources><Source>${ref(from)}</Source></Sources><Target>${ref(into)}</Target></MergePartitions>`;
export const batch = (...commands: string[]) => `<Batch Transaction="true">${commands.join('')}</Batch>`;

export function gate() {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}

interface Call {
  header?: string;
  signal?: AbortSignal;
  headers?: Record<string, string>;
}

export const sessionHeader = (id: string, name = 'Session') => `<${name} xmlns="${XMLA}" SessionId="${id}"/>`;

function clientOf(url: string) {
  async function post(body: string, { signal, headers }: Call = {}) {
    const response = await fetch(url, {
      method: 'POST',
      body,
      signal,
      headers: { 'content-type': 'text/xml', ...headers },
    });
    const text = await response.text();
    const xml = response.headers.get('content-type') === 'text/xml' ? parseXml(text) : undefined;
    const said = (name: string) =>
      descendants(xml, name)
        .map((each) => each.attributes.Description)
        .join(' ');
    const values = (name: string) => descendants(xml, name).map((each) => each.text);
    return { status: response.status, text, xml, values, errors: said('Error'), warnings: said('Warning') };
  }
  const call = (method: string, content: string, options: Call = {}) =>
    post(
      `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
        <s:Header>${options.header ?? ''}</s:Header>
        <s:Body><${method} xmlns="${XMLA}">${content}<Properties><PropertyList/></Properties></${method}></s:Body>
      </s:Envelope>`,
      options,
    );
  const send = (command: string, options?: Call) =>
    call(
      'Execute',
      `<Command>${command.replace(/^<(?!Statement)\w+(?!\w| xmlns)/, `$& xmlns="${ENGINE}"`)}</Command>`,
      options,
    );
  const discover = (type: string, restrictions = '', options?: Call) =>
    call(
      'Discover',
      `<RequestType>${type}</RequestType><Restrictions><RestrictionList>${restrictions}</RestrictionList></Restrictions>`,
      options,
    );
  async function begin() {
    const { xml } = await send('<Statement/>', { header: `<BeginSession xmlns="${XMLA}"/>` });
    const id = descendants(xml, 'Session')[0]!.attributes.SessionId!;
    return { id, header: sessionHeader(id) };
  }
  return { post, send, discover, begin };
}

/** A processed cube: partition One has 3 rows, Two has 2, and one row of day 3 is in neither. */
export async function openShop(options: Partial<SandboxOptions> = {}) {
  const warehouse: Warehouse = options.warehouse ?? (await openWarehouse('duckdb::memory:'));
  const sql = (text: string) => warehouse.run(raw(text));
  for (const statement of [warehouse.dialect.createSchema('dbo'), ...TABLES]) await sql(statement);
  const sandbox = await startSandbox({ model: MODEL, ...options, warehouse });
  onTestFinished(() => sandbox.close().finally(() => warehouse.close()));
  await sandbox.processAll();
  const client = clientOf(sandbox.url);
  const orders = () => sandbox.state().partitions.filter((each) => each.measureGroup === 'Orders');
  return {
    ...client,
    sandbox,
    sql,
    partition: (name: string) => orders().find((each) => each.name === name)!,
    rows: () => Object.fromEntries(orders().map((each) => [each.name, each.processed ? each.rows : 'unprocessed'])),
    stamp: async (id: string) => (await client.discover('DISCOVER_XML_METADATA', ref(id))).values('LastProcessed')[0],
    sessions: async () => (await client.discover('DISCOVER_SESSIONS')).values('SESSION_ID'),
    totals: (...names: string[]) =>
      client.send(
        `<Statement>SELECT {${names.map((name) => `[Measures].[${name}]`).join(', ')}} ON 0 FROM [Sales]</Statement>`,
      ),
  };
}
