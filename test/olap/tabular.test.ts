import fc from 'fast-check';
import { expect, it, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { installConfig } from '../../src/commands/apply.ts';
import { checkBatchCopy } from '../../src/commands/doctor/batch-copy.ts';
import { checkGroup } from '../../src/commands/doctor/group.ts';
import { parseConfig } from '../../src/config/load.ts';
import { connectOlap } from '../../src/olap/connect.ts';
import type { GroupChanges } from '../../src/olap/olap.ts';
import { nativeQuery, readM } from '../../src/olap/tabular/m-query.ts';
import { type SandboxOptions, startSandbox } from '../../src/sandbox/sandbox.ts';
import { openServices } from '../../src/services/services.ts';
import { raw } from '../../src/warehouse/sql.ts';
import { WAREHOUSES } from '../support/warehouses.ts';
import { mockServer, rowset } from './mock-server.ts';
import { put } from './shop.ts';

const TABLE = `R&D's "sales"`;
const days = (filter: string) => `SELECT * FROM dbo.Orders WHERE Day ${filter}`;
const query = (text: string) => ({ type: 'query', query: text, dataSource: 'DW' });
const m = (expression: string) => ({ type: 'm', expression });
const ORDERS = 'Sql.Database("host", "dw"){[Schema="dbo",Item="Orders"]}[Data]';

async function server(partitions: object[], table: object = {}, options: Partial<SandboxOptions> = {}) {
  const { warehouse, url, drop } = await WAREHOUSES[0]!.create();
  onTestFinished(drop);
  await warehouse.run(raw('CREATE SCHEMA dbo'));
  await warehouse.run(
    raw('CREATE TABLE dbo.Orders AS SELECT * FROM (VALUES (1, 10), (2, 20), (3, 40)) AS v(Day, Net)'),
  );
  const columns = [{ name: 'Net [EUR]', dataType: 'decimal', sourceColumn: 'Net' }];
  const measures = [{ name: 'Net', expression: `SUM ( 'R&D''s "sales"'[Net [EUR]]] )` }];
  const model = { dataSources: [{ name: 'DW' }], tables: [{ name: TABLE, columns, measures, partitions, ...table }] };
  const bim = JSON.stringify({ name: 'Shop', compatibilityLevel: 1500, model });
  const sandbox = await startSandbox({ model: bim, warehouse, switches: { alterQueryUnprocesses: true }, ...options });
  onTestFinished(() => sandbox.close());
  const olap = connectOlap({ url: sandbox.url, auth: 'anonymous' }, 'shop');
  const group = () => olap.readGroup('', TABLE);
  async function send(changes: Partial<GroupChanges>) {
    const all = { group: await group(), template: undefined, puts: [], drops: [], process: [], ...changes };
    const session = await olap.openSession();
    await session.send(await olap.readModel(), { dimensions: [], groups: [all] }).finally(() => session.close());
  }
  const rows = () => Object.fromEntries(sandbox.state().partitions.map((each) => [each.name, each.rows]));
  const totals = async () => olap.totals(await group(), (await group()).measures);
  return { sandbox, warehouse, url, olap, group, send, rows, totals };
}

const drop = (name: string, into?: string) => ({ name, into, from: 0, to: 1, reason: 'test' });
const shared = { dataSources: ['DW'], expressions: new Map([['Db', 'Sql.Database(Host, "dw")']]) };

it('gives back any SQL that it wrapped in M', () => {
  const managed = fc.constantFrom(
    '"',
    '#',
    '(',
    '#(lf)',
    ')',
    '\r',
    '\n',
    '\t',
    '\\',
    '//',
    '\u0001',
    '\u2028',
    'é',
    ' in ',
  );
  const check = (sql: string) => readM(nativeQuery('#"DW"', sql), shared).query === sql;
  fc.assert(fc.property(fc.string({ unit: managed }), check), { seed: 1 });
});

it.each([
  [
    'Sql.Database("h", "d", [Query="SELECT 1", CommandTimeout=#duration(0, 2, 0, 0)])',
    'Sql.Database("h", "d", [CommandTimeout=#duration(0, 2, 0, 0)])',
    'SELECT 1',
  ],
  [
    'let S = Db, T = S{[Schema="a",Item="b]"]}[Data] /* all */ in Table.RemoveColumns(T, {"x"})',
    '#"Db"',
    'SELECT * FROM [a].[b]]]',
  ],
  [
    `Table.SelectRows(DW{[Schema="a",Item="b"]}[Data], each [Sold At] < #date(2026, 2, 1))`,
    '#"DW"',
    `SELECT * FROM [a].[b] WHERE ([Sold At] < '2026-02-01T00:00:00')`,
  ],
  [`Table.SelectRows(DW{[Schema="a",Item="b"]}[Data], each [x] <> 1)`, '#"DW"', undefined],
])('follows %s to its database and its SQL', (text, database, sql) => {
  const reading = readM(text, shared);
  expect([reading.database, reading.query]).toEqual([database, sql]);
});

it('carries awkward SQL through M, JSON and XML, and offers no append', async () => {
  const { send, group, rows } = await server([{ name: 'All', source: m(ORDERS) }]);
  const sql = `${days('< 3')}\r\n\tAND length('"#(lf)\\ <&> ]]>') = 15`;
  await send({ puts: [put('New', { query: sql })], drops: [drop('All')] });
  expect(rows()).toEqual({ New: 2 });
  expect(await group()).toMatchObject({ partitions: [{ query: sql }], capabilities: { append: false } });
});

it('merges and appends in one transaction, and leaves a query that reloads the same rows', async () => {
  const { sandbox, warehouse, send, rows, totals } = await server([{ name: 'All', source: query(days('> 0')) }]);
  await send({ puts: [put('A', { query: days('= 1') }), put('B', { query: days('= 2') })], drops: [drop('All')] });
  const merge = put('A', { method: 'merge', query: days('<= 3'), added: { query: days('= 3'), rows: 1 } });
  // A reload would show this.
  await warehouse.run(raw('UPDATE dbo.Orders SET Net = 0 WHERE Day < 3'));
  await send({ puts: [merge], drops: [drop('B', 'A')] });
  expect([rows(), await totals()]).toEqual([{ A: 3 }, [3, 70]]);
  await sandbox.processAll();
  expect(rows()).toEqual({ A: 3 });
  await expect(send({ drops: [drop('A')] })).rejects.toThrow('left without a partition');
});

it("lets an adopted partition's source stand for our query only until it is edited", async () => {
  const { sandbox, send, group } = await server([{ name: 'Old', source: query(days('= 1')) }]);
  await sandbox.processAll();
  const { stamp } = (await group()).partitions[0]!;
  await send({ puts: [put('Old', { method: 'adopt', query: 'ours' })] });
  expect((await group()).partitions).toMatchObject([{ query: 'ours', processed: true, stamp }]);
  const object = { database: 'Shop', table: TABLE, partition: 'Old' };
  const alter = JSON.stringify({ alter: { object, partition: { name: 'Old', source: query(days('= 2')) } } });
  await sandbox.execute(`<Statement><![CDATA[${alter}]]></Statement>`);
  expect((await group()).partitions).toMatchObject([{ query: days('= 2'), tag: { name: 'Old' } }]);
});

it('changes the one partition of Standard edition in place', async () => {
  const { send, rows } = await server([{ name: 'All', source: query(days('> 0')) }], {}, { edition: 'Standard' });
  await send({ puts: [put('New', { query: days('> 1') })], drops: [drop('All')] });
  expect(rows()).toEqual({ New: 2 });
});

it.each([
  ['refresh policy', { source: m(ORDERS) }, { refreshPolicy: { policyType: 'basic' } }],
  ['DirectQuery mode', { mode: 'directQuery', source: m(ORDERS) }, {}],
  ['Dual mode', { mode: 'dual', source: m(ORDERS) }, {}],
  ['calculated table', { source: { type: 'calculated', expression: '{1}' } }, {}],
  ['calls Table.AddColumn', { source: m(`Table.AddColumn(${ORDERS}, "One", each 1)`) }, {}],
])('refuses a table by name: %s', async (reason, partition, table) => {
  const { group } = await server([{ name: 'All', ...partition }], table);
  const message = expect.stringMatching(new RegExp(`${TABLE}.*${reason}`));
  await expect(group()).rejects.toMatchObject({ kind: 'BadInput', message });
});

it('takes empty rowsets for too few rights', async () => {
  const catalog = '<CATALOG_NAME>Shop</CATALOG_NAME><TYPE>3</TYPE><COMPATIBILITY_LEVEL>1500</COMPATIBILITY_LEVEL>';
  const { url } = await mockServer((call) => (call.what === 'DBSCHEMA_CATALOGS' ? rowset(catalog) : rowset()));
  await expect(connectOlap({ url, auth: 'anonymous' }, 'Shop').readModel()).rejects.toThrow('administrator');
});

it("passes doctor's checks, whose trial load leaves nothing behind", async () => {
  const { sandbox, warehouse, url, olap, rows } = await server([{ name: 'All', source: query(days('> 0')) }]);
  await warehouse.run(raw('CREATE TABLE dbo.Staged AS SELECT * FROM dbo.Orders WHERE 1=0'));
  const measureGroups = [{ name: TABLE, table: 'dbo.Orders', staging: 'dbo.Staged', replaces: ['All'] }];
  const databases = { Shop: { server: { url: sandbox.url }, measureGroups } };
  const config = parseConfig(stringify({ warehouse: url, databases }), {});
  await installConfig(await openServices(config, warehouse));
  const entry = config.databases[0]!.measureGroups[0]!;
  const checks = [...(await checkGroup(entry, olap, warehouse)), await checkBatchCopy(olap, warehouse, entry)];
  expect(checks.filter(({ status }) => status !== 'passed')).toMatchObject([{ check: 'sizes', status: 'not checked' }]);
  expect(rows()).toEqual({ All: 0 });
});
