import { isDeepStrictEqual } from 'node:util';
import { badInput } from '../../common/failure.ts';
import { findNamed, suggest } from '../../common/text.ts';
import { child, element, fields, readText, writeXml, type XmlElement } from '../../common/xml.ts';
import type { Put } from '../../planning/plan.ts';
import type { Named } from '../xmla/catalog.ts';
import type { DataSources } from './model.ts';
import { annotationsWith, type Definition, readTag } from './partition.ts';
import { bindingType } from './views.ts';

const SET_BY_SERVER = new Set([
  'CreatedTimestamp',
  'LastSchemaUpdate',
  'LastProcessed',
  'State',
  'EstimatedSize',
  'CurrentStorageMode',
  'CurrentStringStoresCompatibilityLevel',
]);
const STORAGE_MODES = ['Molap', 'Rolap', 'Holap'].map((name) => ({ id: name, name }));

/** A new partition with every setting of the template, including those that cubekeeper does not know. */
export function cloned(template: Definition | undefined, id: string, put: Put, sources: DataSources): XmlElement {
  const { xml, designs } = template ?? { xml: element('Partition'), designs: [] };
  if (readText(xml, 'Type') === 'Writeback') {
    throw badInput(
      `Partition "${readText(xml, 'Name')}" is for writeback and cannot be cloned. Name another as template.`,
    );
  }
  const inherited = xml.children.filter((each) => !['ID', 'Name', 'EstimatedRows'].includes(each.name));
  const children = [...fields({ ID: id, Name: put.tag.name }), ...inherited];
  return redefined({ xml: { ...xml, children }, designs }, put, sources);
}

/** The definition with the put applied. It is complete, because Alter resets whatever is left out. */
export function redefined({ xml, designs }: Definition, put: Put, sources: DataSources): XmlElement {
  const { table, storageMode, aggregationDesign, estimatedRows } = put.settings ?? {};
  const dataSource = chooseDataSource(xml, put, sources);
  const stated = [
    annotationsWith(xml, put.tag),
    table
      ? binding('TableBinding', { DataSourceID: dataSource, DbSchemaName: table.schema, DbTableName: table.name })
      : queryBinding(dataSource, put.query),
    ...fields({
      StorageMode: storageMode ? resolveId(STORAGE_MODES, storageMode, 'storage mode', put) : undefined,
      Slice: put.slice || undefined,
      EstimatedRows: estimatedRows,
      AggregationDesignID: aggregationDesign
        ? resolveId(designs, aggregationDesign, 'aggregation design', put)
        : undefined,
    }),
  ];
  const replaced = new Set(['Slice', ...stated.map((each) => each.name)]);
  const kept = xml.children.filter(({ name }) => !replaced.has(name) && !SET_BY_SERVER.has(name));
  return withNamespaces(withoutDesignerIds({ ...xml, children: [...kept, ...stated] }));
}

/** Whether two definitions agree in all that a put can state. */
export function sameDefinition(a: XmlElement, b: XmlElement): boolean {
  const essentials = (xml: XmlElement): unknown[] => [
    readTag(xml),
    bindingType(child(xml, 'Source')),
    ...['DataSourceID', 'QueryDefinition', 'DbSchemaName', 'DbTableName'].map((name) => readText(xml, 'Source', name)),
    ...['Slice', 'StorageMode', 'EstimatedRows', 'AggregationDesignID'].map((name) => readText(xml, name) || undefined),
  ];
  return isDeepStrictEqual(essentials(a), essentials(b));
}

export function queryBinding(dataSource: string, query: string): XmlElement {
  return binding('QueryBinding', { DataSourceID: dataSource, QueryDefinition: query });
}

function binding(type: string, values: Record<string, string>): XmlElement {
  return element('Source', fields(values), { 'xsi:type': type });
}

export function chooseDataSource(xml: XmlElement, put: Put, { all, ofView }: DataSources): string {
  if (put.settings?.dataSource) return resolveId(all, put.settings.dataSource, 'data source', put);
  const id =
    readText(xml, 'Source', 'DataSourceID') ||
    ofView.get(readText(xml, 'Source', 'DataSourceViewID') ?? '') ||
    (all.length === 1 ? all[0]!.id : undefined);
  if (id) return id;
  throw badInput(
    `Cannot tell which data source partition "${put.tag.name}" reads. Name a template that is bound to one.`,
  );
}

function resolveId(known: Named[], wanted: string, what: string, put: Put): string {
  const found = findNamed(known, wanted);
  if (found) return found.id;
  const names = known.map((each) => each.name);
  throw badInput(`Partition "${put.tag.name}" asks for an unknown ${what}, "${wanted}". ${suggest(wanted, names)}`);
}

/** Visual Studio gives each object of a project file a design-time ID, which a command must not carry. */
function withoutDesignerIds(xml: XmlElement): XmlElement {
  const attributes = Object.entries(xml.attributes).filter(([key]) => !key.endsWith(':design-time-name'));
  return { ...xml, attributes: Object.fromEntries(attributes), children: xml.children.map(withoutDesignerIds) };
}

/** Declares on the partition the namespace prefixes that it uses. The server declares them on an ancestor. */
function withNamespaces(xml: XmlElement): XmlElement {
  const text = writeXml(xml);
  const used = Object.entries(xml.scope).filter(
    ([key]) => key !== 'xmlns' && text.includes(`${key.slice('xmlns:'.length)}:`),
  );
  return { ...xml, attributes: { ...Object.fromEntries(used), ...xml.attributes } };
}
