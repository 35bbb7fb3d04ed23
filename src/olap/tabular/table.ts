// Reads a Tabular table as a `Group`, the counterpart of a measure group.
import { unique } from '../../common/collections.ts';
import { badInput } from '../../common/failure.ts';
import { sameName } from '../../common/text.ts';
import { DATE_KEY } from '../names.ts';
import { nativeKind } from '../native.ts';
import type { DateColumn, Group } from '../olap.ts';
import { findSums } from './dax.ts';
import type { DatabaseDefinition, TableDefinition } from './definition.ts';
import { observePartition, storedOf } from './partition.ts';

const MODES: Partial<Record<string, string>> = { directQuery: 'DirectQuery', dual: 'Dual', directLake: 'Direct Lake' };

const LOADING_SOURCES = ['query', 'm', 'policyRange'];

/** `refusal` says why the table's partitions must not be changed, if they must not. */
const nativeTable = nativeKind<{ refusal: string | undefined }>('Tabular table');

export function ensureManageable(group: Group): void {
  const why = nativeTable.find(group)?.refusal;
  if (why) throw badInput(`Table "${group.name}" cannot be kept, because ${why}. Remove it from the config.`);
}

/** Why the table's partitions are not plain imports, which may be refreshed at any time. */
export function whyNotImported({ refreshPolicy, partitions }: TableDefinition): string | undefined {
  const types = partitions.map(({ source }) => source.type);
  if (refreshPolicy || types.includes('policyRange'))
    return 'it has a refresh policy, under which the server makes and drops its partitions';
  if (types.includes('calculated')) return 'it is a calculated table, which reads no source';
  if (types.includes('calculationGroup')) return 'it is a calculation group, which reads no source';
  const mode = partitions.map((each) => each.effectiveMode).find((each) => each !== 'import');
  if (mode) return `it is in ${MODES[mode] ?? mode} mode, and only Import tables have partitions to load`;
  const other = partitions.find(({ source }) => source.type !== 'query' && source.type !== 'm');
  return other && `the source of partition "${other.name}" is of type ${other.source.type}, and not a query or M`;
}

export function readTableAsGroup(table: TableDefinition, database: DatabaseDefinition, partitionLimit?: number): Group {
  const partitions = table.partitions.map((each) => observePartition(each, database));
  const stored = partitions.map(storedOf);
  const reshaping = stored.find(({ reading }) => reading.obstacle);
  const refusal =
    whyNotImported(table) ??
    (reshaping &&
      `the M of partition "${reshaping.name}" ${reshaping.reading.obstacle}, so SQL in its place might give other ` +
        'columns or values (a view in the warehouse can do that work)');
  const scattered = unique(stored.map(({ reading }) => reading.database)).length > 1;
  return {
    id: table.name,
    name: table.name,
    cubeId: '',
    cube: '',
    partitions,
    measures: [
      { name: 'Rows', aggregate: 'Rows', comparable: true },
      ...findSums(table, database).map(({ name, column }) => ({
        name,
        aggregate: 'Sum',
        column: column.sourceColumn,
        dataType: column.dataType === 'decimal' ? 'Currency' : 'Double',
        comparable: true,
      })),
    ],
    capabilities: {
      partitionLimit,
      // It is not known whether `add` heeds an M override. If it did not, it would load the whole partition again.
      append: stored.every(({ source }) => source.type === 'query'),
      // A merge creates a temporary partition, which an edition's limit has no room for.
      merge: partitionLimit === undefined,
      boundToDimensions: false,
      loads: table.partitions.some(
        (each) => each.effectiveMode === 'import' && LOADING_SOURCES.includes(each.source.type),
      ),
    },
    links: [],
    sourceHints: {
      table: stored[0]?.reading.table,
      query: stored[0]?.reading.query,
      dateColumns: listDateColumns(table, database),
      calculations: [],
      obstacle:
        refusal ?? (scattered ? 'its partitions read several data sources, and a config has one warehouse' : undefined),
    },
    native: nativeTable.wrap({ refusal }),
  };
}

/** The table's date columns. Keys of active relationships come first, then those of inactive ones. */
function listDateColumns(table: TableDefinition, { relationships }: DatabaseDefinition): DateColumn[] {
  const own = relationships.filter(({ from }) => sameName(from.table, table.name));
  const keys = [...own.filter((each) => each.active), ...own].flatMap(({ from }) =>
    table.columns.filter(({ name }) => sameName(name, from.column)),
  );
  return unique([...keys, ...table.columns]).flatMap(({ sourceColumn: name, dataType }) => {
    const integer = dataType === 'int64' && DATE_KEY.test(name);
    return integer || dataType === 'dateTime' ? [{ name, integer }] : [];
  });
}
