// What workflows are given and give back. Histories outlive releases, so only optional fields may be added.
import type { FailureKind } from '../common/failure.ts';

export const DEFAULT_TASK_QUEUE = 'cubekeeper';

export function keeperId(taskQueue: string, database: string): string {
  return `${taskQueue}-keeper-${database.trim().toLowerCase()}`;
}

/** The input of `masterRefresh`. All of it is optional. */
export interface PassInput {
  database?: string;
  cube?: string;
  measureGroups?: string[];
  /** ISO 8601. Without an offset it is read in the database's time zone. */
  asOf?: string;
  audit?: boolean;
  /** Lets retention drop far more than usual. */
  confirmDrop?: boolean;
}

export interface Problem {
  kind: FailureKind;
  message: string;
}

export interface GroupResult {
  /** `Cube/Measure group`. */
  group: string;
  rowsMoved: number;
  rowsLoaded: number;
  rebuilt: number;
  appended: number;
  merged: number;
  dropped: number;
  problem?: Problem;
}

export interface DatabaseResult {
  database: string;
  asOf?: string;
  commits: number;
  dimensions: string[];
  groups: GroupResult[];
  warnings: string[];
  /** Set when the pass as a whole failed. */
  problem?: Problem;
}

/** A pass that fails throws an ApplicationFailure: its type is a `FailureKind`, and its one detail is this. */
export interface PassResult {
  databases: DatabaseResult[];
}

/** The `reprocess` signal. A bare string is taken as the measure group. */
export interface ReprocessSignal {
  measureGroup: string;
  cube?: string;
  /** Dates in the database's time zone. A `to` without a time includes that whole day. */
  from?: string;
  to?: string;
  partition?: string;
  /** A repeated ID runs once. */
  id?: string;
}

/** The answer to the `progress` query of a pass, and the `status` query of a keeper. */
export interface Progress {
  text: string;
}
