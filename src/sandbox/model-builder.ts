import { groupBy, unique } from '../common/collections.ts';
import { badInput } from '../common/failure.ts';
import { suggest } from '../common/text.ts';
import { element, fields, writeXml, type XmlElement } from '../common/xml.ts';
import { ENGINE, XSD, XSI } from './namespaces.ts';
import { xmlName } from './xmla/soap.ts';

interface Named {
  name: string;
  id?: string;
}

interface DimensionSpec extends Named {
  /** `schema.table` */
  table: string;
  key: string;
  attributes?: string[];
}

export interface MeasureGroupSpec extends Named {
  table: string;
  /** The fact column for each dimension, by the dimension's name. */
  dimensions: Record<string, string>;
  measures: { name: string; aggregate: 'Rows' | 'Sum' | 'Count' | 'Min' | 'Max' | 'DistinctCount'; column?: string }[];
  /** By default one partition, bound to the table and named like the group. */
  partitions?: (Named & { query?: string })[];
}

export interface ModelSpec {
  database: string;
  id?: string;
  /** How a real server reaches the tables, in OLE DB's words. The simulator reads its own warehouse. */
  connectionString?: string;
  dimensions: DimensionSpec[];
  cubes: (Named & { measureGroups: MeasureGroupSpec[] })[];
}

export const SOURCE = 'Warehouse';
const VIEW = 'Warehouse View';
const LOCAL = 'Provider=MSOLEDBSQL.1;Data Source=localhost;Integrated Security=SSPI';
/** In characters. A longer name fails its dimension's processing. */
const TEXT_SIZE = 255;

/** The text of an .asdatabase, laid out as Visual Studio builds one. */
export function buildModel(spec: ModelSpec): string {
  const dataSource = [
    ...identity({ name: SOURCE }),
    element('ConnectionString', writeConnectionString(spec)),
    element('ImpersonationInfo', fields({ ImpersonationMode: 'ImpersonateServiceAccount' })),
  ];
  const database = [
    ...identity({ name: spec.database, id: spec.id }),
    ...fields({ Language: 1033, Collation: 'Latin1_General_CI_AS' }),
    element('Dimensions', spec.dimensions.map(dimension)),
    element(
      'Cubes',
      spec.cubes.map((each) => cube(each, spec.dimensions)),
    ),
    element('DataSources', [typed('DataSource', 'RelationalDataSource', dataSource)]),
    element('DataSourceViews', [dataSourceView(spec)]),
  ];
  return `${writeXml(element('Database', database, { 'xmlns:xsd': XSD, 'xmlns:xsi': XSI, xmlns: ENGINE }), '')}\n`;
}

export function writeConnectionString(spec: ModelSpec): string {
  return spec.connectionString ?? `${LOCAL};Initial Catalog=${spec.database}`;
}

const chooseId = (object: Named): string => object.id ?? object.name;
const identity = (object: Named): XmlElement[] => fields({ ID: chooseId(object), Name: object.name });
const typed = (tag: string, type: string, content: XmlElement[]): XmlElement =>
  element(tag, content, { 'xsi:type': type });

const tableId = (table: string): string => xmlName(table.replace('.', '_'));

function dataItem(tag: string, dataType: string, table: string, column: string | undefined): XmlElement {
  const binding = fields({ TableID: tableId(table), ColumnID: column && xmlName(column) });
  return element(tag, [
    element('DataType', dataType),
    dataType === 'WChar' && element('DataSize', TEXT_SIZE),
    typed('Source', column ? 'ColumnBinding' : 'RowBinding', binding),
  ]);
}

function keyColumns(table: string, column: string, dataType = 'Integer'): XmlElement {
  return element('KeyColumns', [dataItem('KeyColumn', dataType, table, column)]);
}

function dimension(spec: DimensionSpec): XmlElement {
  const others = (spec.attributes ?? []).filter((name) => name !== spec.key);
  const relationships = others.map((name) =>
    element('AttributeRelationship', fields({ AttributeID: name, Name: name })),
  );
  return element('Dimension', [
    ...identity(spec),
    typed('Source', 'DataSourceViewBinding', fields({ DataSourceViewID: VIEW })),
    ...fields({ StorageMode: 'Molap', UnknownMemberName: 'Unknown' }),
    element('Attributes', [
      element('Attribute', [
        ...identity({ name: spec.key }),
        element('Usage', 'Key'),
        keyColumns(spec.table, spec.key),
        others.length > 0 && element('AttributeRelationships', relationships),
      ]),
      ...others.map((name) => element('Attribute', [...identity({ name }), keyColumns(spec.table, name, 'WChar')])),
    ]),
  ]);
}

function cube(spec: ModelSpec['cubes'][number], dimensions: DimensionSpec[]): XmlElement {
  const used = dimensions.filter(({ name }) => spec.measureGroups.some((group) => name in group.dimensions));
  const cubeDimension = (each: DimensionSpec): XmlElement => {
    const attributes = unique([each.key, ...(each.attributes ?? [])]);
    return element('Dimension', [
      ...identity(each),
      element('DimensionID', chooseId(each)),
      element(
        'Attributes',
        attributes.map((AttributeID) => element('Attribute', fields({ AttributeID }))),
      ),
    ]);
  };
  return element('Cube', [
    ...identity(spec),
    element('Dimensions', used.map(cubeDimension)),
    element(
      'MeasureGroups',
      spec.measureGroups.map((group) => measureGroup(group, dimensions)),
    ),
    element('Source', fields({ DataSourceViewID: VIEW })),
    element('MdxScripts', [
      element('MdxScript', [
        ...identity({ name: 'MdxScript' }),
        element('Commands', [element('Command', fields({ Text: 'CALCULATE;' }))]),
      ]),
    ]),
  ]);
}

function measureGroup(spec: MeasureGroupSpec, dimensions: DimensionSpec[]): XmlElement {
  const measures = spec.measures.map(({ name, aggregate, column }) => {
    if (aggregate !== 'Rows' && !column) throw badInput(`The ${aggregate} measure "${name}" needs a column.`);
    const dataType = ['Sum', 'Min', 'Max'].includes(aggregate) ? 'Double' : 'Integer';
    return element('Measure', [
      ...identity({ name }),
      // Sum is the default, and real files leave it out.
      aggregate !== 'Sum' && element('AggregateFunction', aggregate === 'Rows' ? 'Count' : aggregate),
      element('DataType', dataType),
      dataItem('Source', dataType, spec.table, aggregate === 'Rows' ? undefined : column),
    ]);
  });
  const usages = Object.entries(spec.dimensions).map(([name, column]) => {
    const used = dimensions.find((each) => each.name === name);
    const known = dimensions.map((each) => each.name);
    if (!used) throw badInput(`Measure group "${spec.name}" has no dimension "${name}". ${suggest(name, known)}`);
    const granularity = [
      element('AttributeID', used.key),
      keyColumns(spec.table, column),
      element('Type', 'Granularity'),
    ];
    return typed('Dimension', 'RegularMeasureGroupDimension', [
      element('CubeDimensionID', chooseId(used)),
      element('Attributes', [element('Attribute', granularity)]),
    ]);
  });
  const storage = fields({ StorageMode: 'Molap', ProcessingMode: 'Regular' });
  const partitions = (spec.partitions ?? [{ name: spec.name }]).map((partition) =>
    element('Partition', [
      ...identity(partition),
      partition.query === undefined
        ? typed('Source', 'DsvTableBinding', fields({ DataSourceViewID: VIEW, TableID: tableId(spec.table) }))
        : typed('Source', 'QueryBinding', fields({ DataSourceID: SOURCE, QueryDefinition: partition.query })),
      ...storage,
    ]),
  );
  return element('MeasureGroup', [
    ...identity(spec),
    element('Measures', measures),
    ...storage,
    element('Dimensions', usages),
    element('Partitions', partitions),
  ]);
}

function dataSourceView(spec: ModelSpec): XmlElement {
  const of = (table: string, type: string, names: (string | undefined)[]): ViewColumn[] =>
    names.flatMap((name) => (name ? [{ table, type, name }] : []));
  const columns = [
    ...spec.dimensions.flatMap(({ table, key, attributes }) => [
      ...of(table, 'xs:int', [key]),
      ...of(table, 'xs:string', attributes ?? []),
    ]),
    ...spec.cubes
      .flatMap((each) => each.measureGroups)
      .flatMap(({ table, dimensions, measures }) => [
        ...of(table, 'xs:int', Object.values(dimensions)),
        ...of(
          table,
          'xs:decimal',
          measures.map((measure) => measure.column),
        ),
      ]),
  ];
  const tables = [...groupBy(columns, (column) => column.table)].map(([table, own]) => viewTable(table, own));
  const choice = element('xs:choice', tables, { minOccurs: '0', maxOccurs: 'unbounded' });
  const dataSet = element('xs:element', [element('xs:complexType', [choice])], {
    name: xmlName(VIEW),
    'msdata:IsDataSet': 'true',
  });
  const schema = element('xs:schema', [dataSet], {
    id: xmlName(VIEW),
    xmlns: '',
    'xmlns:xs': XSD,
    'xmlns:msdata': 'urn:schemas-microsoft-com:xml-msdata',
    'xmlns:msprop': 'urn:schemas-microsoft-com:xml-msprop',
  });
  return element('DataSourceView', [
    ...identity({ name: VIEW }),
    element('DataSourceID', SOURCE),
    element('Schema', [schema]),
  ]);
}

interface ViewColumn {
  table: string;
  name: string;
  type: string;
}

function viewTable(table: string, columns: ViewColumn[]): XmlElement {
  const dot = table.indexOf('.');
  const tableName = table.slice(dot + 1);
  const sequence = [...groupBy(columns, (column) => column.name)].map(([name, [first]]) =>
    element('xs:element', [], {
      name: xmlName(name),
      'msprop:DbColumnName': name,
      'msprop:FriendlyName': name,
      type: first!.type,
      minOccurs: '0',
    }),
  );
  return element('xs:element', [element('xs:complexType', [element('xs:sequence', sequence)])], {
    name: tableId(table),
    'msprop:FriendlyName': tableName,
    ...(dot > 0 && { 'msprop:DbSchemaName': table.slice(0, dot) }),
    'msprop:DbTableName': tableName,
    'msprop:TableType': 'Table',
  });
}
