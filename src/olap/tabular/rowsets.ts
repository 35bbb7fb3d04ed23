// Reads a database from the TMSCHEMA rowsets. They cannot be joined on the server.
import { groupBy, sum } from '../../common/collections.ts';
import { Failure } from '../../common/failure.ts';
import type { XmlaClient } from '../xmla/client.ts';
import type { DatabaseDefinition, PartitionDefinition, Relationship } from './definition.ts';

/** A null cell is left out. IDs are 64-bit, and stay text. */
type Row = Partial<Record<string, string>>;
type Names = Partial<Record<string, string>>;
type Rowsets = (name: string) => Promise<Row[]>;

const SOURCE_TYPES: Names = {
  1: 'query',
  2: 'calculated',
  3: 'none',
  4: 'm',
  5: 'entity',
  6: 'policyRange',
  7: 'calculationGroup',
};
const MODES: Names = { 0: 'import', 1: 'directQuery', 2: 'default', 3: 'push', 4: 'dual', 5: 'directLake' };
const DATA_VIEWS: Names = { 0: 'full', 1: 'sample' };
const DATA_TYPES: Names = { 6: 'int64', 8: 'double', 9: 'dateTime', 10: 'decimal' };
const [READY, DATA_COLUMN, ONE, OF_PARTITION] = ['1', '1', '1', '6'];
const ATTEMPTS = 3;

export function openRowsets(client: XmlaClient, database: string): Rowsets {
  return async (name) => {
    const properties = { Catalog: database };
    const rows = await client.discover(`TMSCHEMA_${name}`, { DatabaseName: database }, { properties });
    return rows.map((row) => Object.fromEntries(row.children.map((cell) => [cell.name, cell.text])));
  };
}

export async function readDefinition(read: Rowsets, name: string): Promise<DatabaseDefinition> {
  let partitions = await read('PARTITIONS');
  // Each rowset is its own request. A commit between two requests would show partitions without their tags.
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const definition = await readAround(partitions, read, name);
    const before = signRows(partitions);
    partitions = await read('PARTITIONS');
    if (signRows(partitions) === before) return definition;
  }
  throw new Failure('Busy', `The partitions of "${name}" kept changing while they were read.`);
}

const signRows = (partitions: Row[]): string =>
  JSON.stringify(partitions.map((row) => [row.ID, row.Name, row.ModifiedTime, row.RefreshedTime].join()).sort());

async function readAround(partitions: Row[], read: Rowsets, name: string): Promise<DatabaseDefinition> {
  const [[model], tables, columns, measures, annotations, relationships, dataSources, expressions] = await Promise.all([
    read('MODEL'),
    read('TABLES'),
    read('COLUMNS'),
    read('MEASURES'),
    read('ANNOTATIONS'),
    read('RELATIONSHIPS'),
    read('DATA_SOURCES'),
    // A server too old to support M has no such rowset.
    partitions.some((row) => SOURCE_TYPES[row.Type!] === 'm') ? read('EXPRESSIONS') : [],
  ]);
  if (!model || tables.length === 0 || partitions.length === 0) throw nothingShown(`no tables in "${name}"`);

  const nameOf = (row: Row): string => row.Name ?? row.ExplicitName ?? row.InferredName ?? '';
  const namesOf = (rows: Row[]): Map<string | undefined, string> => new Map(rows.map((row) => [row.ID, nameOf(row)]));
  const [tableNames, columnNames, sourceNames] = [namesOf(tables), namesOf(columns), namesOf(dataSources)];
  const under = (rows: Row[], parent: string): ((owner: Row) => Row[]) => {
    const children = groupBy(rows, (row) => row[parent]);
    return (owner) => children.get(owner.ID) ?? [];
  };
  const columnsOf = under(
    columns.filter((row) => row.Type === DATA_COLUMN),
    'TableID',
  );
  const annotationsOf = under(
    annotations.filter((row) => row.ObjectType === OF_PARTITION),
    'ObjectID',
  );
  const [measuresOf, partitionsOf] = [under(measures, 'TableID'), under(partitions, 'TableID')];

  const partitionOf = (row: Row): PartitionDefinition => {
    const modeOf = (code = '0'): string => MODES[code] ?? `number ${code}`;
    const mode = modeOf(row.Mode ?? '2');
    return {
      name: nameOf(row),
      description: row.Description || undefined,
      mode: mode === 'default' ? undefined : mode,
      effectiveMode: mode === 'default' ? modeOf(model.DefaultMode) : mode,
      dataView: DATA_VIEWS[row.DataView!],
      source: {
        type: SOURCE_TYPES[row.Type!] ?? `number ${row.Type}`,
        text: row.QueryDefinition ?? '',
        dataSource: sourceNames.get(row.DataSourceID),
      },
      annotations: annotationsOf(row).map((each) => ({ name: nameOf(each), value: each.Value ?? '' })),
      ready: row.State === READY,
      refreshed: row.RefreshedTime ?? '',
    };
  };
  const endOf = (row: Row, end: 'From' | 'To'): Relationship['from'] => ({
    table: tableNames.get(row[`${end}TableID`]) ?? '',
    column: columnNames.get(row[`${end}ColumnID`]) ?? '',
    one: row[`${end}Cardinality`] === ONE,
  });
  return {
    name,
    dataSources: [...sourceNames.values()],
    expressions: new Map(expressions.map((row) => [nameOf(row), row.Expression ?? ''])),
    tables: tables.map((table) => ({
      name: nameOf(table),
      refreshPolicy: (table.RefreshPolicyID || '0') !== '0',
      columns: columnsOf(table).map((row) => ({
        name: nameOf(row),
        sourceColumn: row.SourceColumn || nameOf(row),
        dataType: DATA_TYPES[row.ExplicitDataType!] ?? DATA_TYPES[row.InferredDataType!] ?? '',
      })),
      measures: measuresOf(table).map((row) => ({ name: nameOf(row), expression: row.Expression ?? '' })),
      partitions: partitionsOf(table).map(partitionOf),
    })),
    relationships: relationships.map((row) => ({
      from: endOf(row, 'From'),
      to: endOf(row, 'To'),
      active: row.IsActive !== 'false',
    })),
  };
}

/** Of a whole table, or of one of its partitions. */
export async function countRows(read: Rowsets, table: string, partition?: string): Promise<number> {
  const [tables, all, storages] = await Promise.all([read('TABLES'), read('PARTITIONS'), read('SEGMENT_MAP_STORAGES')]);
  const id = tables.find((row) => row.Name === table)?.ID;
  const partitions = all.filter((row) => row.TableID === id && (partition === undefined || row.Name === partition));
  if (partitions.length === 0) throw nothingShown(`no partitions in table "${table}"`);
  const counts = new Map(storages.map((row) => [row.PartitionStorageID, Number(row.RecordCount ?? 0)]));
  return sum(partitions, (row) => {
    const rows = counts.get(row.PartitionStorageID);
    if (rows === undefined && row.State === READY) throw nothingShown(`no row count for partition "${row.Name}"`);
    return rows ?? 0;
  });
}

export function nothingShown(what: string): Failure {
  const fix = 'Check that it is deployed, and that the account is an administrator of the database.';
  return new Failure('Failed', `The server shows ${what}. ${fix}`);
}
