import { fold } from '../../common/text.ts';
import { attribute, child, childElements, readText, type XmlElement } from '../../common/xml.ts';
import { quoteInBrackets } from '../../sql/names.ts';
import { metadataError } from '../xmla/errors.ts';
import { readType } from './grammar.ts';
import { lookUp, type Node, setting, under, type View, type ViewTable } from './objects.ts';

/** A column that a key or a measure is bound to. */
export interface Item {
  tableId: string;
  column: string;
  nullProcessing: string;
  /** What a null becomes unless it is preserved. */
  blank: string;
}

const BLANKS: Record<string, string> = { WChar: '', Date: '1899-12-30T00:00:00', Boolean: 'false' };

/** A view is an XML schema, so it spells a space `_x0020_`. */
const decode = (id = ''): string =>
  id.replace(/_x([\da-f]{4})_/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
const foldId = (id: string | undefined): string => fold(decode(id));

function selectFrom(schema: string | undefined, table: string, calculations: string[]): string {
  const name = (schema ? [schema, table] : [table]).map(quoteInBrackets).join('.');
  return `SELECT ${['*', ...calculations].join(', ')} FROM ${name}`;
}

function findViewTable(table: XmlElement): ViewTable {
  const columns = new Map<string, string>();
  const calculations: string[] = [];
  for (const column of childElements(table, 'complexType', 'sequence')) {
    const name = attribute(column, 'DbColumnName') ?? decode(column.attributes.name);
    const expression = attribute(column, 'ComputedColumnExpression');
    columns.set(foldId(column.attributes.name), name);
    if (expression) calculations.push(`(${expression}\n) AS ${quoteInBrackets(name)}`);
  }
  const name = attribute(table, 'DbTableName') ?? decode(table.attributes.name);
  const query = attribute(table, 'QueryDefinition') || selectFrom(attribute(table, 'DbSchemaName'), name, calculations);
  return { query, columns, calculations };
}

/** The view that a cube or a dimension is built on. */
export function viewBehind(database: Node, object: Node, id = setting(object.xml, 'Source', 'DataSourceViewID')): View {
  const node = lookUp(database, 'DataSourceView', id ?? under(database, 'DataSourceView')[0]?.id);
  if (!node.view) {
    const tables = childElements(node.xml, 'Schema', 'schema', 'element', 'complexType', 'choice');
    node.view = new Map(tables.map((table) => [foldId(table.attributes.name), findViewTable(table)]));
  }
  return node.view;
}

export function tableIn(view: View, id: string | undefined): ViewTable {
  const table = view.get(foldId(id));
  if (!table) throw metadataError(`The data source view has no table '${id ?? ''}'.`);
  return table;
}

/** Gives `undefined` unless the data item is bound to a column. */
export function readItem(view: View, item: XmlElement | undefined): Item | undefined {
  const source = child(item, 'Source');
  if (readType(source) !== 'ColumnBinding') return undefined;
  const [tableId = '', id] = [setting(source, 'TableID'), setting(source, 'ColumnID')];
  return {
    tableId,
    column: view.get(foldId(tableId))?.columns.get(foldId(id)) ?? decode(id),
    nullProcessing: setting(item, 'NullProcessing') ?? 'Automatic',
    blank: BLANKS[setting(item, 'DataType') ?? ''] ?? '0',
  };
}

/** Gives `undefined` unless every part of the attribute's key is a column. */
export function readKeyItems(view: View, attributeXml: XmlElement | undefined): Item[] | undefined {
  const items = childElements(attributeXml, 'KeyColumns').map((each) => readItem(view, each));
  return items.length > 0 && items.every((each) => each !== undefined) ? items : undefined;
}

/** The query that a partition's binding stands for. Without a binding it reads the measure group's fact table. */
export function buildQuery(database: Node, cube: Node, group: Node, source: XmlElement | undefined): string {
  if (readType(source) === 'QueryBinding') return readText(source, 'QueryDefinition')!;
  const view = viewBehind(database, cube, setting(source, 'DataSourceViewID'));
  const factTable = setting(group.xml, 'Measures', 'Measure', 'Source', 'Source', 'TableID');
  if (readType(source) !== 'TableBinding') return tableIn(view, setting(source, 'TableID') ?? factTable).query;
  const calculations = view.get(foldId(factTable))?.calculations ?? [];
  return selectFrom(setting(source, 'DbSchemaName'), readText(source, 'DbTableName')!, calculations);
}
