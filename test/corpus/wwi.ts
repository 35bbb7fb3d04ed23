// Made-up tables for the Wide World Importers model, with the columns that its data source view lists.
import { attribute, descendants, parseXml, type XmlElement } from '../../src/common/xml.ts';
import { read } from './corpus.ts';

export const WWI = { database: 'WideWorldImportersMD', cube: 'Wide World Importers' };
export const wwiModel = () => read('multidimensional', 'packt-wwi.asdatabase');

/** Keys run from 1 to this in every dimension, and key n has the date of the nth month from January 2013. */
const MEMBERS = 60;
const FACTS = ['Sales', 'Invoice Sales'];
const TYPES: Record<string, string> = {
  'xs:int': 'integer',
  'xs:long': 'bigint',
  'xs:decimal': 'decimal(18, 2)',
  'xs:dateTime': 'date',
  'xs:boolean': 'boolean',
};

const property = (node: XmlElement, name: string) => node.attributes[`msprop:${name}`];
const typeOf = (column: XmlElement) => TYPES[attribute(column, 'type') ?? ''] ?? 'varchar(50)';

/** Each table's columns, as names and SQL types. */
function viewTables(): Map<string, string[][]> {
  const tables = descendants(parseXml(wwiModel()), 'choice')[0]!.children;
  return new Map(
    tables.map((table) => [
      property(table, 'DbTableName')!,
      descendants(table, 'sequence')[0]!.children.map((each) => [property(each, 'DbColumnName')!, typeOf(each)]),
    ]),
  );
}

function insert(table: string, columns: string[][], first: number, last: number): string {
  const values = columns.map(([, type]) => {
    if (type === 'date') return `date '2012-12-15' + n * interval '1 month'`;
    return type === 'boolean' ? 'true' : `CAST(n AS ${type})`;
  });
  return `INSERT INTO "Cube"."${table}" SELECT ${values.join(', ')} FROM generate_series(${first}, ${last}) AS s(n)`;
}

/** Statements for DuckDB or PostgreSQL. The facts have one row a month, for this many months. */
export function wwiTables(months: number): string[] {
  const tables = viewTables();
  // The view reads this table through a named query, and so lists the query's columns.
  tables.set('Invoice', [
    ['WWI Invoice ID', 'integer'],
    ['Invoice Date Key', 'date'],
  ]);
  return [
    'CREATE SCHEMA "Cube"',
    ...[...tables].flatMap(([table, columns]) => [
      `CREATE TABLE "Cube"."${table}" (${columns.map(([name, type]) => `"${name}" ${type}`).join(', ')})`,
      insert(table, columns, 1, FACTS.includes(table) ? months : MEMBERS),
    ]),
  ];
}

/** One more sale in each of these months, counted from January 2013. */
export const wwiSales = (first: number, last: number) => insert('Sales', viewTables().get('Sales')!, first, last);
