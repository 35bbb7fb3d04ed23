// What a plan is made of. A put is a partition that must exist, a drop one that must not.
import { sum } from '../common/collections.ts';
import type { Fingerprint } from './fingerprint.ts';
import type { Range } from './ranges.ts';

/** The annotation that makes a partition cubekeeper's, and says what it holds. */
export interface PartitionTag extends Range {
  /** A copy made by hand carries the original's name, and so is not ours. */
  name: string;
  keyId: string;
  layout: string;
  label: string;
  /** Its range was stated by the user and stays as it is. */
  adopted?: boolean;
}

/** An object's definition in the server's own terms. Only src/olap looks inside it. */
export interface Native {
  kind: string;
  definition: unknown;
  /** Leaves it out of all JSON: the ledger, digests, workflow payloads and `--json`. */
  toJSON(): undefined;
}

/** A partition as the server shows it. */
export interface ObservedPartition {
  id: string;
  name: string;
  processed: boolean;
  /** The server's last-processed time. Only ever compared for equality. */
  stamp: string;
  /** The SQL behind it, where it has any. */
  query?: string;
  slice?: string;
  tag?: PartitionTag;
  /** Partitions merge only if this is equal. */
  structure: string;
  native?: Native;
}

/** What the ledger says was last loaded into a partition. */
export interface Contents extends Fingerprint {
  /** Appends since the last rebuild, and the rows they brought. */
  appends: number;
  appendedRows: number;
}

export interface LoadRecord extends Contents, Range {
  name: string;
  /** Null while one of our own commands may be changing it. */
  stamp: string | null;
  /** Someone else loaded it, and only the group's grand totals have shown that it holds these contents. */
  inherited?: boolean;
  /** The partition has since been reloaded along with a dimension, or was gone or restored just after its load. */
  superseded?: boolean;
}

/** Whether a partition still holds what its record says, as far as the server's stamp can tell. */
export function isAsRecorded({ stamp, superseded }: LoadRecord, partition: ObservedPartition): boolean {
  return !superseded && (stamp === null || stamp === partition.stamp);
}

/** A range whose partitions may no longer equal the table. */
export interface StaleRange extends Range {
  /** Set when they must be rebuilt whatever their fingerprints say. */
  reason?: string;
  /** Loading it failed before. */
  failed?: boolean;
}

/** Every way but `rebuild` is a shortcut, which can be given up at any time before it is sent. */
export type Method = 'rebuild' | 'append' | 'merge' | 'adopt';

export const PARTITION_PROCESS_TYPES = ['Full', 'Data', 'Indexes', 'Default', 'Add', 'Clear'] as const;
export type PartitionProcessType = (typeof PARTITION_PROCESS_TYPES)[number];

/** What a listed partition may state for itself. */
export interface PartitionSettings {
  table?: { schema: string; name: string };
  dataSource?: string;
  storageMode?: string;
  aggregationDesign?: string;
  estimatedRows?: number;
}

/** A partition that must exist afterwards, with this query, and hold these contents. */
export interface Put {
  tag: PartitionTag;
  query: string;
  slice?: string;
  contents: Contents;
  method: Method;
  reason: string;
  /** The rows to ProcessAdd, with `append` or after a `merge`. */
  added?: { query: string; rows: number };
  /** How a rebuild processes it, where that is not ProcessFull. */
  process?: 'Data' | 'Indexes' | 'Clear' | 'DataThenIndexes';
  settings?: PartitionSettings;
}

/** A partition that must be gone. */
export interface Drop extends Range {
  name: string;
  reason: string;
  /** The merge that consumes it, for as long as that shortcut stands. */
  into?: string;
}

/** Changes that commit together or not at all, because their ranges overlap. */
export interface ChangeSet {
  puts: Put[];
  drops: Drop[];
  /** It failed before, so it goes in a Batch of its own. */
  alone: boolean;
  /** Rows may have left its partitions for others, so it goes in the first Batch. */
  changed?: boolean;
}

/** The same end state by rebuilding from history, which is always safe to repeat. */
export function withoutShortcuts<T extends ChangeSet>(changeSet: T, reason: string): T {
  const rebuilt = (put: Put): Put => ({
    ...put,
    method: 'rebuild',
    reason,
    added: undefined,
    contents: { ...put.contents, appends: 0, appendedRows: 0 },
  });
  return {
    ...changeSet,
    puts: changeSet.puts.map((put) => (put.method === 'rebuild' ? put : rebuilt(put))),
    drops: changeSet.drops.map((drop) => ({ ...drop, into: undefined })),
  };
}

/** An append or a merge is right only if its partitions hold just what the ledger says. */
export function dependsOnContents({ puts }: ChangeSet): boolean {
  return puts.some(({ method }) => method === 'append' || method === 'merge');
}

export function fuse(changeSets: ChangeSet[]): ChangeSet {
  return {
    puts: changeSets.flatMap((changeSet) => changeSet.puts),
    drops: changeSets.flatMap((changeSet) => changeSet.drops),
    alone: changeSets.some((changeSet) => changeSet.alone),
    ...(changeSets.some((changeSet) => changeSet.changed) && { changed: true }),
  };
}

export function rowsToLoad(put: Put): number {
  const reads = put.method === 'rebuild' && put.process !== 'Indexes' && put.process !== 'Clear';
  return reads ? put.contents.rows : (put.added?.rows ?? 0);
}

const CHUNK_PARTITIONS = 25;
const CHUNK_ROWS = 100_000_000;

/** The change sets of the next Batch: a routine pass fits in one, and a big load loses little to a failure. */
export function nextChunk<T extends ChangeSet>(queues: T[][]): T[] {
  const chunk: T[] = [];
  let rows = 0;
  for (const queue of queues) {
    // Each commit reads the whole model, so thousands of small partitions must not mean hundreds of commits.
    const most = Math.max(CHUNK_PARTITIONS, Math.ceil(queue.length / 3));
    let rebuilds = 0;
    for (const changeSet of queue.filter((each) => !each.alone)) {
      const loads = changeSet.puts.filter((put) => put.method === 'rebuild');
      if (loads.length > 0 && !changeSet.changed && (rebuilds >= most || rows >= CHUNK_ROWS)) continue;
      chunk.push(changeSet);
      rebuilds += loads.length;
      rows += sum(loads, rowsToLoad);
    }
  }
  return chunk.length > 0 ? chunk : queues.flat().slice(0, 1);
}
