// Checks the rows that ETL typed into listed_partition, and reads each as a partition.
import { failureIn } from '../../common/classify.ts';
import { badInput } from '../../common/failure.ts';
import { fold } from '../../common/text.ts';
import type { ListedRow } from '../../ledger/listed.ts';
import type { Group } from '../../olap/olap.ts';
import { type Binding, bindingKey, type ListedPartition, toBinding } from '../../planning/listed.ts';
import { FORBIDDEN_IN_NAMES, MAX_NAME_LENGTH } from '../../planning/names.ts';
import { holdsNothing } from '../../planning/ownership.ts';
import { PARTITION_PROCESS_TYPES } from '../../planning/plan.ts';
import { parseProcessType } from '../../planning/process-type.ts';
import { splitTableName } from '../../sql/names.ts';
import type { Db } from '../../warehouse/db.ts';

/** One bad row stops the group, since the others may count on it. */
export function listedPartitions(listed: ListedRow[], group: Group): ListedPartition[] {
  const existing = new Set(group.partitions.map((partition) => fold(partition.name)));
  const seen = new Set<string>();
  const readers = new Map<string, string>();
  return listed.map((row) => {
    try {
      if (seen.has(fold(row.name))) throw badInput('it is listed twice. Delete one row.');
      seen.add(fold(row.name));
      const partition = parseListedRow(row, existing.has(fold(row.name)));
      if (partition.requiresDrop || partition.processType === 'Clear' || holdsNothing(partition)) return partition;
      const source = `${fold(partition.settings.dataSource ?? '')}/${bindingKey(toBinding(partition))}`;
      const twin = readers.get(source);
      if (twin) throw badInput(`it reads the same rows as "${twin}", which would count them twice. Change one.`);
      readers.set(source, partition.name);
      return partition;
    } catch (error) {
      throw failureIn(`listed partition "${row.name}"`, error);
    }
  });
}

function parseListedRow(row: ListedRow, exists: boolean): ListedPartition {
  const given = (value: string | null): string | undefined => value?.trim() || undefined;
  const name = row.name.trim();
  const [query, table] = [given(row.query), given(row.source_table)];
  if (!exists && (!name || name.length > MAX_NAME_LENGTH || name.search(FORBIDDEN_IN_NAMES) >= 0)) {
    throw badInput(`a name has 1 to ${MAX_NAME_LENGTH} characters, and none of .,;'\`:/\\*|?"&%$!+=()[]{}<>`);
  }
  if (!row.requires_drop && !query === !table) throw badInput('set either query or source_table.');
  if (query && /&(lt|gt);/.test(query.replace(/'[^']*'/g, ''))) {
    throw badInput('its query holds &lt; or &gt;. Store plain SQL: cubekeeper escapes it for XML.');
  }
  const [tableName, schema = 'dbo', database] = splitTableName(table ?? '').reverse();
  if (database !== undefined) throw badInput('source_table names a database. Write schema.table, and set data_source.');
  if (Number(row.estimated_rows) < 0) throw badInput('estimated_rows is negative. Give a row count, or NULL.');
  return {
    name,
    query: query ?? '',
    addQuery: given(row.add_query),
    processType: parseProcessType(given(row.process_type) ?? 'Full', PARTITION_PROCESS_TYPES),
    slice: given(row.slice),
    requiresProcess: row.requires_process,
    requiresDrop: row.requires_drop,
    settings: {
      table: tableName ? { schema, name: tableName } : undefined,
      dataSource: given(row.data_source),
      storageMode: given(row.storage_mode),
      aggregationDesign: given(row.aggregation_design),
      estimatedRows: row.estimated_rows === null ? undefined : Number(row.estimated_rows),
    },
  };
}

export function buildSelect({ dialect }: Db, { query = '', table }: Binding): string {
  return table ? `SELECT * FROM ${dialect.quote(table.schema)}.${dialect.quote(table.name)}` : query;
}
