import { createHash } from 'node:crypto';
import { findNamed, fold } from '../../common/text.ts';
import { NEVER } from '../server.ts';
import type { Switches } from '../switches.ts';
import type { Cell } from '../xmla/soap.ts';
import { MODES } from './grammar.ts';
import type { Database, Partition, Table } from './objects.ts';

interface Rowset {
  columns: string[];
  rows(database: Database, switches: Switches): Cell[][];
}

const [READY, NO_DATA, CALCULATION_NEEDED] = [1, 3, 4];
const SOURCE_TYPES = ['query', 'calculated', 'none', 'm', 'entity', 'policyRange', 'calculationGroup', 'inferred'];
const COLUMN_TYPES = ['data', 'calculated', 'rowNumber', 'calculatedTableColumn'];
const CARDINALITIES = { one: 1, many: 2 };
const DATA_VIEWS = { full: 0, sample: 1, default: 3 };
const DATA_TYPES: Record<string, number> = {
  string: 2,
  int64: 6,
  double: 8,
  dateTime: 9,
  decimal: 10,
  boolean: 11,
  binary: 17,
};
const MODEL_ID = '1';

/** IDs take all 64 bits, as their type allows, so a client that reads them as numbers is caught. */
function assignId(...path: (string | number)[]): string {
  return String(
    createHash('sha256')
      .update(fold(path.join('\0')))
      .digest()
      .readBigUInt64BE(),
  );
}

const tableId = (name: string): string => assignId('table', name);
const columnId = (table: string, name: string): string => assignId('column', table, name);
const partitionId = ({ serial }: Partition): string => assignId('partition', serial);
const storageId = ({ serial }: Partition): string => assignId('storage', serial);

function rowset<T>(
  items: (database: Database) => T[],
  columns: Record<string, (item: T, database: Database, switches: Switches) => Cell>,
): Rowset {
  return {
    columns: Object.keys(columns),
    rows: (database, switches) =>
      items(database).map((item) => Object.values(columns).map((cell) => cell(item, database, switches))),
  };
}

function inTables<T>(items: (table: Table) => T[]): (database: Database) => (T & { table: Table })[] {
  return ({ tables }) => tables.flatMap((table) => items(table).map((item) => ({ ...item, table })));
}

const partitions = inTables((table) => table.partitions);

function annotations(database: Database): { id: string; type: number; name: string; value?: string }[] {
  return [
    { id: MODEL_ID, type: 1, owner: database },
    ...database.tables.map((owner) => ({ id: tableId(owner.name), type: 3, owner })),
    ...partitions(database).map((owner) => ({ id: partitionId(owner), type: 6, owner })),
  ].flatMap(({ id, type, owner }) => owner.annotations.map((each) => ({ ...each, id, type })));
}

export const ROWSETS: Record<string, Rowset> = {
  TMSCHEMA_MODEL: rowset((database) => [database], {
    ID: () => MODEL_ID,
    Name: () => 'Model',
    DefaultMode: ({ defaultMode }) => MODES.indexOf(defaultMode),
    Culture: ({ culture }) => culture,
    ModifiedTime: ({ modified }) => modified,
  }),
  TMSCHEMA_TABLES: rowset(({ tables }) => tables, {
    ID: ({ name }) => tableId(name),
    ModelID: () => MODEL_ID,
    Name: ({ name }) => name,
    DataCategory: ({ dataCategory }) => dataCategory,
    IsHidden: ({ isHidden }) => String(isHidden),
    SystemFlags: () => 0,
    RefreshPolicyID: ({ name, refreshPolicy }) => refreshPolicy && assignId('policy', name),
    CalculationGroupID: ({ name, calculationGroup }) => calculationGroup && assignId('group', name),
  }),
  TMSCHEMA_COLUMNS: rowset(
    inTables((table) => table.columns),
    {
      ID: ({ table, name }) => columnId(table.name, name),
      TableID: ({ table }) => tableId(table.name),
      ExplicitName: ({ name }) => name,
      ExplicitDataType: ({ dataType }) => DATA_TYPES[dataType] ?? 1,
      IsKey: ({ isKey }) => String(isKey),
      State: ({ table, type }) => (type === 'calculated' && table.owed ? CALCULATION_NEEDED : READY),
      Type: ({ type }) => COLUMN_TYPES.indexOf(type) + 1,
      SourceColumn: ({ sourceColumn }) => sourceColumn,
      Expression: ({ expression }) => expression,
    },
  ),
  TMSCHEMA_MEASURES: rowset(
    inTables((table) => table.measures),
    {
      ID: ({ name }) => assignId('measure', name),
      TableID: ({ table }) => tableId(table.name),
      Name: ({ name }) => name,
      Expression: ({ expression }) => expression,
      State: () => READY,
    },
  ),
  TMSCHEMA_PARTITIONS: rowset(partitions, {
    ID: partitionId,
    TableID: ({ table }) => tableId(table.name),
    Name: ({ name }) => name,
    Description: ({ description }) => description,
    DataSourceID: ({ source }) => (source.type === 'query' ? assignId('source', source.dataSource!) : undefined),
    QueryDefinition: ({ source }) =>
      'expression' in source ? source.expression : 'query' in source ? source.query : undefined,
    // Ready does not show that a calculation is owed.
    State: ({ data }) => (data ? READY : NO_DATA),
    Type: ({ source }) => SOURCE_TYPES.indexOf(source.type) + 1,
    PartitionStorageID: storageId,
    Mode: ({ mode }) => MODES.indexOf(mode),
    DataView: ({ dataView }) => DATA_VIEWS[dataView],
    ModifiedTime: ({ modified }) => modified,
    RefreshedTime: ({ refreshed }, { modified }, switches) =>
      (refreshed && switches.stampsMoveWithDatabase ? modified : refreshed) ?? NEVER,
    SystemFlags: () => 0,
  }),
  TMSCHEMA_SEGMENT_MAP_STORAGES: rowset(partitions, {
    ID: ({ serial }) => assignId('map', serial),
    PartitionStorageID: storageId,
    RecordCount: ({ data }) => data?.rows ?? 0,
  }),
  TMSCHEMA_ANNOTATIONS: rowset(annotations, {
    ID: ({ id, name }) => assignId('annotation', id, name),
    ObjectID: ({ id }) => id,
    ObjectType: ({ type }) => type,
    Name: ({ name }) => name,
    Value: ({ value }) => value,
  }),
  TMSCHEMA_RELATIONSHIPS: rowset(({ relationships }) => relationships, {
    ID: ({ name }) => assignId('relationship', name),
    ModelID: () => MODEL_ID,
    Name: ({ name }) => name,
    IsActive: ({ isActive }) => String(isActive),
    FromTableID: ({ fromTable }) => tableId(fromTable),
    FromColumnID: ({ fromTable, fromColumn }) => columnId(fromTable, fromColumn),
    FromCardinality: ({ fromCardinality }) => CARDINALITIES[fromCardinality],
    ToTableID: ({ toTable }) => tableId(toTable),
    ToColumnID: ({ toTable, toColumn }) => columnId(toTable, toColumn),
    ToCardinality: ({ toCardinality }) => CARDINALITIES[toCardinality],
    State: ({ fromTable, toTable }, { tables }) =>
      [fromTable, toTable].some((end) => findNamed(tables, end)?.owed) ? CALCULATION_NEEDED : READY,
  }),
  TMSCHEMA_DATA_SOURCES: rowset(({ dataSources }) => dataSources, {
    ID: ({ name }) => assignId('source', name),
    ModelID: () => MODEL_ID,
    Name: ({ name }) => name,
    Type: ({ type }) => (type === 'provider' ? 1 : 2),
    ConnectionString: ({ connectionString }) => connectionString,
    ConnectionDetails: ({ connectionDetails }) => JSON.stringify(connectionDetails),
  }),
  TMSCHEMA_EXPRESSIONS: rowset(({ expressions }) => expressions, {
    ID: ({ name }) => assignId('expression', name),
    ModelID: () => MODEL_ID,
    Name: ({ name }) => name,
    Kind: () => 0,
    Expression: ({ expression }) => expression,
  }),
  TMSCHEMA_REFRESH_POLICIES: rowset(({ tables }) => tables.filter((table) => table.refreshPolicy), {
    ID: ({ name }) => assignId('policy', name),
    TableID: ({ name }) => tableId(name),
    PolicyType: () => 0,
    SourceExpression: ({ refreshPolicy }) => refreshPolicy?.sourceExpression,
  }),
};
