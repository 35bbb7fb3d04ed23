import { findNamed } from '../../common/text.ts';
import { element, fields, type XmlElement } from '../../common/xml.ts';
import { CODES, serverError, unsupported } from '../xmla/errors.ts';
import { dataResult, xmlName } from '../xmla/soap.ts';
import { type Database, owesCalculation, type Table, together } from './objects.ts';

const TABLE = String.raw`('(?:[^']|'')+'|\w+)`;
const COLUMN = String.raw`\[((?:[^\]]|\]\])+)\]`;
const AGGREGATE = String.raw`(?:SUM\s*\(\s*${TABLE}?\s*${COLUMN}|COUNTROWS\s*\(\s*${TABLE})\s*\)`;
const CELL = new RegExp(String.raw`\s*"((?:[^"]|"")*)"\s*,\s*(${AGGREGATE})\s*(?:,(?!\s*$)|$)`, 'giy');
const WHOLE = new RegExp(String.raw`^\s*${AGGREGATE}\s*$`, 'i');

const queryError = (text: string): Error => serverError(CODES.query, text);

/** The names in a plain SUM or COUNTROWS. */
export function readAggregate(expression: string): { table?: string; column?: string } | undefined {
  const [matched, summed, column, counted] = WHOLE.exec(expression) ?? [];
  const table = (summed ?? counted)?.replace(/^'|'$/g, '').replaceAll("''", "'");
  return matched ? { table, column: column?.replaceAll(']]', ']') } : undefined;
}

export function runDax(text: string, database: Database): XmlElement {
  const list = /^\s*EVALUATE\s+ROW\s*\((.*)\)\s*$/is.exec(text)?.[1] ?? '';
  const cells = [...list.matchAll(CELL)];
  if (!list || cells.map(([cell]) => cell).join('') !== list) {
    throw unsupported('any DAX but EVALUATE ROW over SUM and COUNTROWS');
  }
  const names = cells.map(([, name]) => `[${name!.replaceAll('""', '"')}]`);
  const values = Object.fromEntries(cells.map((cell, i) => [xmlName(names[i]!), computeValue(database, cell[2]!)]));
  if (Object.keys(values).length < cells.length) throw queryError('ROW was given two columns of one name.');
  const columns = names.map((name) => element('xsd:element', [], { 'sql:field': name, name: xmlName(name) }));
  const type = element('xsd:complexType', [element('xsd:sequence', columns)], { name: 'row' });
  const schema = element('xsd:schema', [type], { 'xmlns:sql': 'urn:schemas-microsoft-com:xml-sql' });
  return dataResult('rowset', [schema, element('row', fields(values))]);
}

/** Over no rows, both functions give a blank. */
function computeValue(database: Database, expression: string): number | undefined {
  const { table: name = '', column } = readAggregate(expression)!;
  const table = findNamed(database.tables, name);
  if (!table) throw queryError(`Cannot find table '${name}'.`);
  if (table.partitions.some(({ source }) => source.type === 'calculated')) throw unsupported('calculated tables');
  if (owesCalculation(database, table)) {
    throw queryError(`The query referenced '${table.name}', which holds no data because it needs to be recalculated.`);
  }
  const { rows, sums } = together(table.partitions);
  return column === undefined ? rows || undefined : sums.get(summable(table, column));
}

function summable(table: Table, name: string): string {
  const column = findNamed(table.columns, name);
  if (!column) throw queryError(`Column '${name}' in table '${table.name}' cannot be found.`);
  if (column.type !== 'data') throw unsupported('sums of calculated columns');
  if (/^(string|boolean|binary)$/.test(column.dataType)) {
    throw queryError(`The function SUM cannot work with values of type ${column.dataType}.`);
  }
  return column.name;
}
