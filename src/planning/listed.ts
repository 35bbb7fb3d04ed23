// The planner for partitions that ETL lists by name. It knows no ranges, so it trusts the list not to overlap.
import { fold } from '../common/text.ts';
import type { GroupLedger } from './ledger.ts';
import { holdsNothing, named, refuseStrangers, type Takeover } from './ownership.ts';
import {
  fuse,
  type ObservedPartition,
  type PartitionProcessType,
  type PartitionSettings,
  type Put,
  type Unit,
} from './plan.ts';
import { EVERYTHING } from './ranges.ts';

export const LISTED = 'listed';
/** In place of a checksum: the record's row count was read from the partition's query, so an append can be checked. */
export const COUNTED = '1';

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

export interface ListedInput {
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

/** Rows of the partition's query, and of its `add_query`. */
export type Counts = Map<ListedPartition, { total: number; added: number }>;

const byName = <T extends { name: string }>(items: T[]): Map<string, T> =>
  new Map(items.map((item) => [fold(item.name), item]));
const plain = (query = ''): string => query.replaceAll('\r', '').trim();
const redefines = (row: ListedPartition, partition: ObservedPartition): boolean =>
  plain(row.query) !== plain(partition.query);

/** The partitions to create or process, and how. */
export function duePartitions({ rows, partitions, ledger, requests }: ListedInput): Due[] {
  const observed = byName(partitions);
  const left = new Map(ledger.units.flatMap((unit) => unit.puts.map((put) => [fold(put.mark.name), { put, unit }])));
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
    const alone = earlier !== undefined && (earlier.unit.alone || earlier.unit.failure !== undefined);
    const due = (type: PartitionProcessType, reason: string): Due[] => [{ row, partition, type, reason, alone }];
    if (!partition) return due(load, 'new partition');
    if (redefines(row, partition)) return due(load, 'its query changed');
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

export function planListed(input: ListedInput, due: Due[], counts: Counts): Unit[] {
  const { rows, partitions, takeover } = input;
  const listed = byName(rows);
  const unlisted = partitions.filter((partition) => !listed.has(fold(partition.name)));
  const [replaces, ignores] = [named(unlisted, takeover.replaces), named(unlisted, takeover.ignores)];
  const accounted = (each: ObservedPartition): boolean =>
    replaces.has(each) ||
    ignores.has(each) ||
    holdsNothing(each) ||
    (each.mark?.axis === LISTED && each.mark.name === each.name);
  refuseStrangers(
    unlisted.filter((partition) => !accounted(partition)),
    'Run "cubekeeper import", or list each under replaces or ignores in the config.',
  );

  const records = byName(input.ledger.records);
  const loads = due.map((each) => ({
    due: each,
    unit: { puts: [putFor(each, counts, records)], drops: [], alone: each.alone },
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
  if (drops.length + redefined.length === 0) return loads.map(({ unit }) => unit);
  const moving = new Set([...redefined, ...loads.filter((each) => !each.due.partition)]);
  const together = fuse([...[...moving].map(({ unit }) => unit), { puts: [], drops, alone: false }]);
  return [together, ...loads.filter((each) => !moving.has(each)).map(({ unit }) => unit)];
}

function putFor({ row, type, reason }: Due, counts: Counts, records: Map<string, Put['contents']>): Put {
  const counted = type === 'Indexes' || type === 'Clear' ? undefined : counts.get(row);
  const record = records.get(fold(row.name));
  const rows = counted?.total ?? (type === 'Clear' ? 0 : (row.settings.estimatedRows ?? 0));
  const put: Put = {
    mark: { ...EVERYTHING, name: row.name, label: row.name, axis: LISTED, layout: LISTED },
    query: row.query,
    slice: row.slice,
    settings: row.settings,
    method: 'rebuild',
    reason,
    process: type === 'Data' || type === 'Indexes' || type === 'Clear' ? type : undefined,
    contents: { rows, checksum: counted ? COUNTED : '0', appends: 0, appendedRows: 0 },
  };
  // An append is safe only if the new rows are exactly what the partition lacks.
  const lacksOnlyThose =
    counted && record?.checksum === COUNTED && counted.added > 0 && record.rows + counted.added === counted.total;
  if (type !== 'Add' || !lacksOnlyThose) return put;
  return { ...put, method: 'append', added: { query: row.addQuery!, rows: counted.added } };
}
