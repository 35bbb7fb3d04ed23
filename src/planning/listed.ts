// The planner for partitions that ETL lists by name. It knows no ranges, so it trusts the list not to overlap.
import { fold } from '../common/text.ts';
import { combine, type Fingerprint, sameFingerprint } from './fingerprint.ts';
import { type GroupLedger, isGivenUp } from './ledger.ts';
import { holdsNothing, named, refuseStrangers, type Takeover } from './ownership.ts';
import {
  type ChangeSet,
  type Contents,
  fuse,
  type ObservedPartition,
  type PartitionProcessType,
  type PartitionSettings,
  type Put,
} from './plan.ts';
import { EVERYTHING } from './ranges.ts';
import { sameTotals, type Totals } from './totals.ts';

const LISTED = 'listed';

/** What a partition reads. Neither is set for a binding of another kind. */
export interface Binding {
  query?: string;
  table?: PartitionSettings['table'];
}

export interface BoundPartition extends ObservedPartition {
  /** With a binding to the data source view followed to its table or named query. */
  binding?: Binding;
}

export interface ListedContents extends Contents {
  /** The fingerprint was read from the partition's query, so an append can rest on it. */
  measured?: boolean;
  /** What `add_query` returned before the last append. */
  added?: Fingerprint & { query: string };
}

export interface ListedPartition {
  name: string;
  /** Empty for a table binding. */
  query: string;
  /** The new rows, for the process type Add. */
  addQuery?: string;
  processType: PartitionProcessType;
  slice?: string;
  settings: PartitionSettings;
  requiresProcess: boolean;
  requiresDrop: boolean;
}

interface ListedInput {
  rows: ListedPartition[];
  partitions: ObservedPartition[];
  ledger: GroupLedger;
  takeover: Pick<Takeover, 'replaces' | 'ignores'>;
  /** A request without a partition is for all of them. */
  requests: { partition?: string; processType?: PartitionProcessType; reason?: string }[];
}

export interface Due {
  row: ListedPartition;
  partition?: ObservedPartition;
  type: PartitionProcessType;
  reason: string;
  alone: boolean;
}

/** What the partition's query returns, and where it has an `add_query`, the fingerprints of both. */
export type Readings = Map<ListedPartition, { totals?: Totals; total?: Fingerprint; added?: Fingerprint }>;

const byName = <T extends { name: string }>(items: T[]): Map<string, T> =>
  new Map(items.map((item) => [fold(item.name), item]));

export const toBinding = ({ query, settings: { table } }: ListedPartition): Binding => (table ? { table } : { query });

/** The same for two bindings that read the same. */
export function bindingKey({ query = '', table }: Binding = {}): string {
  return table ? `${fold(table.schema)}.${fold(table.name)}` : query.replaceAll('\r', '').trim();
}

export const redefines = (row: ListedPartition, { binding }: BoundPartition): boolean =>
  bindingKey(toBinding(row)) !== bindingKey(binding);

/** The partitions to create or process, and how. */
export function duePartitions({ rows, partitions, ledger, requests }: ListedInput): Due[] {
  const observed = byName(partitions);
  const left = new Map(
    ledger.changeSets.flatMap((changeSet) => changeSet.puts.map((put) => [fold(put.tag.name), { put, changeSet }])),
  );
  return rows.flatMap((row): Due[] => {
    if (row.requiresDrop) return [];
    const partition = observed.get(fold(row.name));
    const earlier = left.get(fold(row.name));
    const asked = requests.filter((each) => each.reason ?? fold(each.partition ?? '') === fold(row.name));
    const types = [
      ...asked.map((each) => each.processType ?? 'Full'),
      ...(row.requiresProcess ? [row.processType] : []),
    ];
    // Whatever cannot be built upon is loaded whole, in the row's own manner.
    const load = row.processType === 'Data' || row.processType === 'Clear' ? row.processType : 'Full';
    const alone = earlier !== undefined && (earlier.changeSet.alone || isGivenUp(earlier.changeSet));
    const due = (type: PartitionProcessType, reason: string): Due[] => [{ row, partition, type, reason, alone }];
    if (!partition) return due(load, 'new partition');
    if (redefines(row, partition)) return due(load, 'its source changed');
    if (!partition.processed && load !== 'Clear') return due(load, 'unprocessed');
    if (earlier)
      return due(
        earlier.put.process === 'Indexes' && types.length === 0 ? 'Indexes' : load,
        'left from an earlier pass',
      );
    if (types.length === 0) return [];
    const type = types.every((each) => each === types[0]) ? types[0]! : 'Full';
    // ProcessDefault would leave a processed partition as it is.
    return due(type === 'Default' ? 'Full' : type, row.requiresProcess ? 'flagged' : 'requested');
  });
}

export function planListed(input: ListedInput, due: Due[], readings: Readings): ChangeSet[] {
  const { rows, partitions, takeover } = input;
  const listed = byName(rows);
  const unlisted = partitions.filter((partition) => !listed.has(fold(partition.name)));
  const [replaces, ignores] = [named(unlisted, takeover.replaces), named(unlisted, takeover.ignores)];
  const accounted = (each: ObservedPartition): boolean =>
    replaces.has(each) ||
    ignores.has(each) ||
    holdsNothing(each) ||
    (each.tag?.keyId === LISTED && each.tag.name === each.name);
  refuseStrangers(
    unlisted.filter((partition) => !accounted(partition)),
    'Run "cubekeeper import", or list each under replaces or ignores in the config.',
  );

  // Until its check, a load may have read other rows than its record says.
  const unchecked = byName(input.ledger.unverified.filter((each) => !each.steady));
  const records = byName(
    input.ledger.records.map((record) => (unchecked.has(fold(record.name)) ? { ...record, measured: false } : record)),
  );
  const loads = due.map((each) => ({
    due: each,
    changeSet: { puts: [putFor(each, readings, records)], drops: [], alone: each.alone },
  }));
  const survives = rows.some((row) => !row.requiresDrop);
  const drops = partitions.flatMap((partition) => {
    const reason = listed.get(fold(partition.name))?.requiresDrop
      ? 'requires_drop'
      : replaces.has(partition) && survives && 'replaced';
    return reason ? [{ ...EVERYTHING, name: partition.name, reason }] : [];
  });
  // Rows may be moving between the partitions that come, go or change, so those commit together.
  const redefined = loads.filter(({ due: { row, partition } }) => partition && redefines(row, partition));
  const differing = loads.flatMap((load) => {
    const [before, now] = [records.get(fold(load.due.row.name))?.totals, readings.get(load.due.row)?.totals];
    return before && now && !sameTotals(before, now) ? [{ load, lostRows: now.rows <= before.rows }] : [];
  });
  const exchanging = differing.some(({ lostRows }) => lostRows) ? differing.map(({ load }) => load) : [];
  if (drops.length + redefined.length + exchanging.length === 0) return loads.map(({ changeSet }) => changeSet);
  const moving = new Set([...redefined, ...exchanging, ...loads.filter((each) => !each.due.partition)]);
  const together = fuse([...[...moving].map(({ changeSet }) => changeSet), { puts: [], drops, alone: false }]);
  return [together, ...loads.filter((each) => !moving.has(each)).map(({ changeSet }) => changeSet)];
}

function putFor({ row, partition, type, reason }: Due, readings: Readings, records: Map<string, ListedContents>): Put {
  const { totals, total, added } = readings.get(row) ?? {};
  const record = records.get(fold(row.name));
  const read = { rows: totals?.rows ?? 0, checksum: '0', ...total, totals, measured: Boolean(total) };
  const contents: ListedContents = { ...(type === 'Indexes' && record ? record : read), appends: 0, appendedRows: 0 };
  const put: Put = {
    tag: { ...EVERYTHING, name: row.name, label: row.name, keyId: LISTED, layout: LISTED },
    query: row.query,
    slice: row.slice,
    settings: row.settings,
    method: 'rebuild',
    reason,
    process: type === 'Data' || type === 'Indexes' || type === 'Clear' ? type : undefined,
    contents,
  };
  // An append alters no definition, so it would leave new rows under the old slice.
  if (type !== 'Add' || !total || !added?.rows || row.slice !== partition?.slice) return put;
  // Counts alone would pass an add_query that repeats as many old rows as there are new ones.
  if (!record?.measured || !sameFingerprint(combine([record, added]), total)) return put;
  const query = row.addQuery!;
  const appended: ListedContents = { ...contents, added: { ...added, query } };
  return { ...put, method: 'append', contents: appended, added: { query, rows: added.rows } };
}
