import { Failure, type FailureKind } from '../common/failure.ts';
import type { Drop, Native, ObservedPartition, Put } from '../planning/plan.ts';
import type { DimensionProcessType } from '../planning/process-type.ts';
import type { SourceTable } from '../planning/source-table.ts';

/** One database on one server. Everything outside this folder sees Analysis Services through it. */
export interface Olap {
  readModel(): Promise<Model>;
  /** The model as last read. Use it for what seldom changes, such as names. */
  knownModel(): Promise<Model>;
  /** Reads one measure group or table, by name or ID. The number of requests does not grow with the model. */
  readGroup(cube: string, name: string): Promise<Group>;
  openSession(): Promise<Session>;
  /** The grand total of each measure, as committed. An empty one is 0. */
  totals(group: Group, measures: Measure[]): Promise<number[]>;
  /** The source had at least this many rows when the partition, or the dimension, was processed. */
  countStoredRows(group: Group, partition: ObservedPartition): Promise<number>;
  countMembers(dimension: Dimension): Promise<number>;
  /** The command that `Session.send` would send, indented for reading. */
  script(model: Model, changes: Changes): string;
}

export interface Session {
  id: string;
  /** Cancels another session and waits until it is gone. Throws `Busy` rather than return without that proof. */
  fence(sessionId: string): Promise<void>;
  /** Whether the account may see the list of sessions, without which `fence` has no proof. */
  listsSessions(): Promise<boolean>;
  /** Opens an explicit transaction. What is sent then keeps its locks, unseen by others, until `commit`. */
  begin(): Promise<void>;
  commit(): Promise<void>;
  rollBack(): Promise<void>;
  /** All or nothing. Only a `Refusal` says that the server answered; after any other error the outcome is unknown. */
  send(model: Model, changes: Changes): Promise<{ warnings: string[] }>;
  /** Cancels whatever is still running in it, and ends it. Never throws. */
  close(): Promise<void>;
}

export interface Model {
  id: string;
  name: string;
  groups: Group[];
  dimensions: Dimension[];
  native?: Native;
}

interface Capabilities {
  /** The edition's cap on partitions in one group. */
  partitionLimit?: number;
  append: boolean;
  merge: boolean;
  /** Whether updating a dimension can drop this group's indexes, and a ProcessFull of one can empty its partitions. */
  boundToDimensions: boolean;
  /** Whether processing reads rows into it. A linked, calculated or DirectQuery one holds none of its own. */
  loads: boolean;
}

export interface Group {
  id: string;
  name: string;
  cubeId: string;
  cube: string;
  partitions: ObservedPartition[];
  measures: Measure[];
  capabilities: Capabilities;
  /** Its materialized reference dimensions. */
  links: Link[];
  /** Unset where the model does not say. */
  sourceHints?: SourceHints;
  native?: Native;
}

/**
 * A materialized reference dimension. Each partition stores the link as it was at load time, so a change to the link
 * calls for a reload.
 */
export interface Link {
  /** The reference dimension's ID in the cube. */
  dimension: string;
  /** The intermediate dimension's columns that hold the link. Unset where that cannot be told. */
  sources?: SourceTable[];
}

/** What the model says about a group's source rows. `init` drafts a config from it. */
export interface SourceHints extends Omit<SourceTable, 'columns'> {
  /** The likeliest to partition by comes first. */
  dateColumns: DateColumn[];
  /** Named calculations: columns that the server adds to the table's own when a partition has no query. */
  calculations: { name: string; expression: string }[];
  /** Why cubekeeper cannot manage the group as it is, worded to follow "because". */
  obstacle?: string;
}

export interface DateColumn {
  name: string;
  /** The column is an integer: either a date such as 20260131, or a surrogate key. */
  integer: boolean;
}

export interface Measure {
  name: string;
  /** `Rows` counts fact rows. The rest are the server's own: Sum, Count, Min, DistinctCount and so on. */
  aggregate: string;
  /** The source column, as the partitions' queries name it. Unset for `Rows`, and for anything but a plain column. */
  column?: string;
  /** False where the cube's total need not equal the column's: expressions, scripts, default members. */
  comparable: boolean;
  /** Such as Integer or Single, where the model says. */
  dataType?: string;
}

export interface Dimension {
  id: string;
  name: string;
  processed: boolean;
  stamp: string;
  /** The warehouse columns that it reads. Unset where the model does not show them. */
  sources?: SourceTable[];
  usedBy: Group[];
  /** Tabular only: the same table, seen as a group. */
  group?: Group;
}

/** A Tabular table that the config names is loaded as a group, and never refreshed as a dimension too. */
export function isLoadedAsGroup({ group }: Dimension, configured: (Group | undefined)[]): boolean {
  return group !== undefined && configured.includes(group);
}

export interface GroupChanges {
  group: Group;
  /** The partition that new ones are cloned from. */
  template: ObservedPartition | undefined;
  puts: Put[];
  /** Partitions to delete. Each must exist on the server. */
  drops: Drop[];
  /** Existing partitions to process as they stand. */
  process: { partition: ObservedPartition; type: 'Full' | 'Data' | 'Indexes' | 'Default' | 'Clear' }[];
}

export interface Changes {
  dimensions: { dimension: Dimension; type: DimensionProcessType }[];
  groups: GroupChanges[];
  /** Keep to the schema's fixed order of commands, for a server that refuses any other. */
  schemaOrder?: boolean;
}

/**
 * The server answered with an error. `lock`, `key` and `source` are recognised, and arise before the commit, so the
 * transaction was rolled back. `other` promises nothing.
 */
export class Refusal extends Failure {
  constructor(
    kind: FailureKind,
    message: string,
    readonly ground: 'lock' | 'key' | 'source' | 'other',
  ) {
    super(kind, message);
  }
}
