// Listed partitions: from the rows that ETL typed to a plan.
import { failureIn, ifPossible } from '../../common/classify.ts';
import { sum } from '../../common/collections.ts';
import { badInput } from '../../common/failure.ts';
import { fold } from '../../common/text.ts';
import type { Pass } from '../../contracts/passes.ts';
import { type ListedRow, readListed } from '../../ledger/listed.ts';
import type { Group } from '../../olap/olap.ts';
import { type Fingerprint, sameFingerprint } from '../../planning/fingerprint.ts';
import {
  type Binding,
  bindingKey,
  duePartitions,
  type ListedContents,
  type ListedPartition,
  planListed,
  type Readings,
  redefines,
  toBinding,
} from '../../planning/listed.ts';
import { describeLoss, HeldBack, isUnusualLoss } from '../../planning/loss.ts';
import { FORBIDDEN_IN_NAMES, MAX_NAME_LENGTH } from '../../planning/names.ts';
import { holdsNothing } from '../../planning/ownership.ts';
import { type ChangeSet, PARTITION_PROCESS_TYPES, type StaleRange } from '../../planning/plan.ts';
import { parseProcessType } from '../../planning/process-type.ts';
import type { Db } from '../../warehouse/db.ts';
import { overQuery } from '../../warehouse/query-text.ts';
import { fingerprintFrom, type HashTotals, rowHash, selectHashTotals } from '../../warehouse/row-hash.ts';
import { raw } from '../../warehouse/sql.ts';
import { splitTableName } from '../../warehouse/tables.ts';
import { totalBinding } from '../check/measures.ts';
import type { GroupSnapshot } from '../group-snapshot.ts';

export async function planListedGroup(
  db: Db,
  { installed, group, ledger, staleRanges, names }: GroupSnapshot,
  stale: StaleRange[],
  { confirmDrop }: Pick<Pass, 'confirmDrop'>,
): Promise<{ changeSets: ChangeSet[]; listed: ListedRow[] }> {
  const listed = await readListed(db, await names());
  const rows = listedPartitions(listed, group);
  const input = {
    rows,
    partitions: group.partitions,
    ledger,
    takeover: installed.settings,
    requests: [...staleRanges, ...stale],
  };
  const due = duePartitions(input);
  const readings: Readings = new Map();
  for (const { row, type } of due) {
    // In another data source the same query may return other rows than it does in the warehouse.
    if (row.settings.dataSource || type === 'Indexes' || type === 'Clear') continue;
    const totals = await totalBinding(db, group, toBinding(row));
    const total = row.addQuery ? await fingerprintOf(db, buildSelect(db, toBinding(row))) : undefined;
    const added = total && type === 'Add' ? await fingerprintOf(db, row.addQuery!) : undefined;
    readings.set(row, { totals, total, added });
  }
  // Dropping, clearing or redefining a partition asks for its rows to go. Reloading it does not.
  const reloaded = due.filter(({ row, partition }) => partition?.processed && !redefines(row, partition));
  const held = new Map(ledger.records.map(({ name, totals }) => [fold(name), totals?.rows]));
  const before = sum(group.partitions, ({ name, processed }) => (processed && held.get(fold(name))) || 0);
  const lost = sum(
    reloaded,
    ({ row }) => (held.get(fold(row.name)) ?? NaN) - (readings.get(row)?.totals?.rows ?? NaN) || 0,
  );
  const gained = sum(due, ({ row, partition }) => (partition ? 0 : (readings.get(row)?.totals?.rows ?? 0)));
  const after = before - lost + gained;
  if (!confirmDrop && isUnusualLoss(before, after)) throw new HeldBack(describeLoss(before, after));
  return { changeSets: planListed(input, due, readings), listed };
}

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

export function buildSelect({ dialect }: Db, { query = '', table }: Binding): string {
  return table ? `SELECT * FROM ${dialect.quote(table.schema)}.${dialect.quote(table.name)}` : query;
}

/** Whether the queries still return what they did before the load, which then read just that. */
export async function readAsRecorded(db: Db, binding: Binding, record: ListedContents): Promise<boolean> {
  const returns = async (query: string, expected: Fingerprint): Promise<boolean> => {
    const now = await fingerprintOf(db, query);
    return now !== undefined && sameFingerprint(now, expected);
  };
  const { added } = record;
  return (await returns(buildSelect(db, binding), record)) && (!added || (await returns(added.query, added)));
}

function fingerprintOf(db: Db, query: string): Promise<Fingerprint | undefined> {
  const run = async (): Promise<Fingerprint> => {
    const totals = selectHashTotals(db.dialect, rowHash(db.dialect, await db.columns(query)));
    const statement = overQuery(db.dialect, query, (from) => `SELECT ${totals} FROM ${from}`);
    return fingerprintFrom((await db.query<HashTotals>(raw(statement)))[0]!);
  };
  return ifPossible(run());
}

/** Unset where the query does not run in the warehouse: it may be for another data source. */
export async function countRows(db: Db, query: string): Promise<number | undefined> {
  const run = async (): Promise<number> => {
    const counting = overQuery(db.dialect, query, (from) => `SELECT ${db.dialect.countAll} AS n FROM ${from}`);
    return Number((await db.query<{ n: string }>(raw(counting)))[0]!.n);
  };
  return ifPossible(run());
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
