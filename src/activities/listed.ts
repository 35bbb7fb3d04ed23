// Listed partitions: from the rows that ETL typed to a plan.
import { failureIn, ifPossible } from '../common/classify.ts';
import { badInput } from '../common/failure.ts';
import { fold } from '../common/text.ts';
import type { Group } from '../olap/olap.ts';
import type { GroupLedger } from '../planning/ledger.ts';
import { type Counts, duePartitions, type ListedPartition, planListed } from '../planning/listed.ts';
import { FORBIDDEN_IN_NAMES, MAX_NAME_LENGTH } from '../planning/names.ts';
import { PARTITION_PROCESS_TYPES, type Unit } from '../planning/plan.ts';
import { processTypeOf } from '../planning/process-type.ts';
import type { InstalledGroup } from '../warehouse/control/groups.ts';
import { type ListedRow, readListed } from '../warehouse/control/listed.ts';
import type { StaleMark } from '../warehouse/control/stale.ts';
import type { Db } from '../warehouse/db.ts';
import { overQuery, unquote } from '../warehouse/query-text.ts';
import { raw } from '../warehouse/sql.ts';

export async function planListedGroup(
  db: Db,
  installed: InstalledGroup,
  { group, ledger, marks }: { group: Group; ledger: GroupLedger; marks: StaleMark[] },
): Promise<{ units: Unit[]; listed: ListedRow[] }> {
  const listed = await readListed(db, installed);
  const existing = new Set(group.partitions.map((partition) => fold(partition.name)));
  const seen = new Set<string>();
  const rows = listed.map((row) => {
    try {
      if (seen.has(fold(row.name))) throw badInput('it is listed twice. Delete one row.');
      seen.add(fold(row.name));
      return partitionOf(row, existing.has(fold(row.name)));
    } catch (error) {
      throw failureIn(`listed partition "${row.name}"`, error);
    }
  });
  const input = { rows, partitions: group.partitions, ledger, takeover: installed.settings, requests: marks };
  const due = duePartitions(input);
  const counts: Counts = new Map();
  for (const { row } of due.filter((each) => each.row.addQuery && each.row.query)) {
    const [total, added] = [await countRows(db, row.query), await countRows(db, row.addQuery!)];
    if (total !== undefined && added !== undefined) counts.set(row, { total, added });
  }
  return { units: planListed(input, due, counts), listed };
}

/** Unset where the query does not run in the warehouse: it may be for another data source. */
export async function countRows(db: Db, query: string): Promise<number | undefined> {
  const run = async (): Promise<number> => {
    const counting = overQuery(db.dialect, query, (from) => `SELECT ${db.dialect.countAll} AS n FROM ${from}`);
    return Number((await db.query<{ n: string }>(raw(counting)))[0]!.n);
  };
  return ifPossible(run());
}

function partitionOf(row: ListedRow, exists: boolean): ListedPartition {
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
  const [tableName, schema = 'dbo'] = (table?.match(/\[[^\]]*\]|"[^"]*"|[^.]+/g) ?? []).map(unquote).reverse();
  return {
    name,
    query: query ?? '',
    addQuery: given(row.add_query),
    processType: processTypeOf(given(row.process_type) ?? 'Full', PARTITION_PROCESS_TYPES),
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
