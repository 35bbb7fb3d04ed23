import { groupBy, unique } from '../../common/collections.ts';
import { attribute, child, childElements, descendants, readText, type XmlElement } from '../../common/xml.ts';
import type { Binding } from '../../planning/listed.ts';
import type { SourceTable } from '../../planning/source-table.ts';
import type { SourceHints } from '../olap.ts';

interface ViewTable {
  source: Omit<SourceTable, 'columns'>;
  /** Each column's name in the warehouse. A named calculation has none. */
  columns: Map<string, string | undefined>;
  /** The columns that join it to other tables. */
  foreignKeys: string[];
  /** The IDs of its date and datetime columns. */
  dates: string[];
  calculations: SourceHints['calculations'];
}

/** The tables of a data source view, by ID. */
export type View = Map<string, ViewTable>;

/** A view is an XML schema, so its IDs spell a space `_x0020_`. */
function decode(id = ''): string {
  return id.replace(/_x([\da-f]{4})_/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
}

export function bindingType(source: XmlElement | undefined): string | undefined {
  return attribute(source, 'type')?.replace(/^.*:/, '');
}

export function readView(definition: XmlElement): View {
  const dataSet = child(definition, 'Schema', 'schema', 'element');
  const xpath = (node: XmlElement | undefined): string => decode(attribute(node, 'xpath')?.replace(/^.*[/:]/, ''));
  const joins = groupBy(descendants(dataSet, 'keyref'), (key) => xpath(child(key, 'selector')));
  const view: View = new Map();
  for (const table of childElements(dataSet, 'complexType', 'choice')) {
    const id = decode(attribute(table, 'name'));
    const query = attribute(table, 'QueryDefinition');
    const name = attribute(table, 'DbTableName') ?? id;
    const nodes = childElements(table, 'complexType', 'sequence');
    const idOf = (column: XmlElement): string => decode(attribute(column, 'name'));
    const columns = nodes.map((column) => {
      const columnId = idOf(column);
      const computed = attribute(column, 'ComputedColumnExpression') !== undefined;
      return [columnId, computed ? undefined : (attribute(column, 'DbColumnName') ?? columnId)] as const;
    });
    view.set(id, {
      source: query ? { query } : { table: { schema: attribute(table, 'DbSchemaName') || undefined, name } },
      columns: new Map(columns),
      foreignKeys: (joins.get(id) ?? []).flatMap((key) => descendants(key, 'field').map(xpath)),
      dates: nodes.filter((column) => /:date(Time)?$/.test(attribute(column, 'type') ?? '')).map(idOf),
      calculations: nodes.flatMap((column) => {
        const expression = attribute(column, 'ComputedColumnExpression');
        return expression ? [{ name: attribute(column, 'DbColumnName') ?? idOf(column), expression }] : [];
      }),
    });
  }
  return view;
}

export function findViewTable(binding: XmlElement | undefined, view: View | undefined): ViewTable | undefined {
  return view?.get(decode(readText(binding, 'TableID')));
}

/** The query or table behind a partition's source. */
export function followBinding(source: XmlElement | undefined, view: View | undefined): Binding | undefined {
  const type = bindingType(source);
  if (type === 'QueryBinding') return { query: readText(source, 'QueryDefinition') };
  const name = readText(source, 'DbTableName');
  const { table, query }: ViewTable['source'] = name
    ? { table: { schema: readText(source, 'DbSchemaName'), name } }
    : (findViewTable(source, view)?.source ?? {});
  if (table) return { table: { schema: table.schema || 'dbo', name: table.name } };
  return query ? { query } : undefined;
}

/** The warehouse column behind a binding, if it is a plain one. */
export function findBoundColumn(binding: XmlElement | undefined, view: View | undefined): string | undefined {
  if (bindingType(binding) !== 'ColumnBinding') return undefined;
  const id = decode(readText(binding, 'ColumnID'));
  const columns = findViewTable(binding, view)?.columns;
  return columns?.has(id) ? columns.get(id) : id;
}

/** What a dimension's attributes read, or `undefined` if any of it is not a plain column. */
export function listDimensionSources(dimension: XmlElement, view: View | undefined): SourceTable[] | undefined {
  return sourcesBehind(descendants(child(dimension, 'Attributes'), 'Source'), view);
}

/** The key columns of a dimension and of one attribute. In a snowflake, any of its tables may join the two. */
export function listLinkSources(
  dimension: XmlElement,
  attributeId: string,
  view: View | undefined,
): SourceTable[] | undefined {
  const attributes = childElements(dimension, 'Attributes');
  const ends = attributes.filter((each) => readText(each, 'Usage') === 'Key' || readText(each, 'ID') === attributeId);
  const keysOf = (some: XmlElement[]): XmlElement[] =>
    some.flatMap((each) => descendants(child(each, 'KeyColumns'), 'Source'));
  const direct = sourcesBehind(keysOf(ends), view);
  return direct?.length === 1 ? direct : sourcesBehind(keysOf(attributes), view);
}

function sourcesBehind(bindings: XmlElement[], view: View | undefined): SourceTable[] | undefined {
  const tables = groupBy(bindings, (binding) => findViewTable(binding, view));
  const sources: SourceTable[] = [];
  for (const [table, used] of tables) {
    if (!table) return undefined;
    // In a snowflake, a member moves when only the column that joins two tables changes.
    const joins = tables.size > 1 ? table.foreignKeys.map((id) => table.columns.get(id)) : [];
    const columns = unique([...used.map((binding) => findBoundColumn(binding, view)), ...joins]);
    if (!columns.every((column) => column !== undefined)) return undefined;
    sources.push({ ...table.source, columns });
  }
  return sources.length > 0 ? sources : undefined;
}
