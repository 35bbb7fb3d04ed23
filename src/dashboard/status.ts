// What `status --json`, the page and the metrics are all made from. Every text in it is safe to print on one line.
import type { Partitions } from '../config/settings.ts';

/** Times are ISO 8601, in UTC. */
export interface Status {
  readAt: string;
  databases: DatabaseStatus[];
  /** Failing groups come first. */
  groups: GroupStatus[];
  /** Newest first. */
  passes: PassStatus[];
  changes: Change[];
}

export interface DatabaseStatus {
  name: string;
  /** Unset when the keeper did not answer. `keeperError` then says why. */
  paused?: boolean;
  keeperError?: string;
  openRequests: number;
  /** The last one that came to an end. It may have failed before it reached any group. */
  lastPass?: PassStatus;
}

/** Worst first. */
export const GROUP_STATES = ['failing', 'new', 'loading', 'ok', 'inactive'] as const;
export type GroupState = (typeof GROUP_STATES)[number];

export interface GroupStatus {
  database: string;
  cube: string;
  name: string;
  kind: Partitions['kind'];
  state: GroupState;
  lastSuccess?: string;
  lastError?: string;
  rows: number;
  /** Rows in staging, up to `MOST_BACKLOG`. Unset without a staging table, or when it cannot be counted. */
  backlog?: number;
  proven: Proven;
  warnings: string[];
  partitions: PartitionStatus[];
}

/** When the cube was last shown to equal the table, and in what. */
export interface Proven {
  /** These measures' totals equalled those of the rows loaded. */
  measures: string[];
  totalsAt?: string;
  /** The rows loaded were as many as the whole table's. */
  rowCountAt?: string;
  /** Every period was compared with the table. */
  everyPeriodAt?: string;
  /** What the last check could not show. */
  limit?: string;
}

export const MOST_BACKLOG = 1_000_000;

/** Worst first. */
export const PARTITION_STATES = ['failed', 'pending', 'loaded'] as const;
export type PartitionState = (typeof PARTITION_STATES)[number];

export interface PartitionStatus {
  name: string;
  state: PartitionState;
  rows: number;
  /** Half-open, in the partitioning column's own clock. An open end is unset, as are both without a time axis. */
  from?: string;
  to?: string;
}

export interface PassStatus {
  database: string;
  workflowId: string;
  runId: string;
  status: 'running' | 'done' | 'failed' | 'abandoned';
  startedAt: string;
  finishedAt?: string;
  commits: number;
  rowsLoaded: number;
  message?: string;
}

export interface Change {
  at: string;
  /** A partition, a dimension or a measure group. */
  object: string;
  action: string;
  failed: boolean;
  rows?: number;
}
