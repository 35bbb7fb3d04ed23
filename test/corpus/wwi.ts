// Made-up tables for the Wide World Importers model, with the columns that its data source view lists.
import { attribute, descendants, parseXml, type XmlElement } from '../../src/common/xml.ts';
import type { Db } from '../../src/warehouse/db.ts';
import type { Dialect } from '../../src/warehouse/dialect.ts';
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
const nameOf = (dialect: Dialect, table: string) => `${dialect.quote('Cube')}.${dialect.quote(table)}`;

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

/** The value that row n has in a column of this type. */
function valueOf(type: string, n: number): string {
  if (type === 'date') return `'${new Date(Date.UTC(2013, n - 1, 15)).toISOString().slice(0, 10)}'`;
  if (type === 'boolean') return `'1'`;
  return type.startsWith('varchar') ? `'${n}'` : String(n);
}

function insert(dialect: Dialect, table: string, columns: string[][], first: number, last: number): string {
  const rows = [];
  for (let n = first; n <= last; n++) rows.push(`(${columns.map(([, type]) => valueOf(type!, n)).join(', ')})`);
  return `INSERT INTO ${nameOf(dialect, table)} VALUES ${rows.join(', ')}`;
}

/** The statements that make and fill the tables. The facts have one row a month, for this many months. */
export function wwiTables({ dialect }: Db, months: number): string[] {
  const tables = viewTables();
  // The view reads this table through a named query, and so lists the query's columns.
  tables.set('Invoice', [
    ['WWI Invoice ID', 'integer'],
    ['Invoice Date Key', 'date'],
  ]);
  const define = ([name, type]: string[]) =>
    `${dialect.quote(name!)} ${type === 'boolean' ? dialect.types.boolean : type}`;
  return [
    `CREATE SCHEMA ${dialect.quote('Cube')}`,
    ...[...tables].flatMap(([table, columns]) => [
      `CREATE TABLE ${nameOf(dialect, table)} (${columns.map(define).join(', ')})`,
      insert(dialect, table, columns, 1, FACTS.includes(table) ? months : MEMBERS),
    ]),
  ];
}

/** One more sale in each of these months, counted from January 2013. */
export const wwiSales = ({ dialect }: Db, first: number, last: number) =>
  insert(dialect, 'Sales', viewTables().get('Sales')!, first, last);
