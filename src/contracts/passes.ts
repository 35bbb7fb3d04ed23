// What a pass is given and gives back. Before you change a type in this folder, read docs/workflows.md.
import type { FailureKind } from '../common/failure.ts';
import type { Timeouts } from './timeouts.ts';

export const DEFAULT_TASK_QUEUE = 'cubekeeper';

/** The input of `masterRefresh`. All of it is optional. */
export interface PassInput {
  database?: string;
  cube?: string;
  measureGroups?: string[];
  /** ISO 8601. Without an offset it is read in the database's time zone. */
  asOf?: string;
  audit?: boolean;
  /** Lets the pass take rows out of the cube that it would otherwise hold back. */
  confirmDrop?: boolean;
}

export interface Problem {
  kind: FailureKind;
  message: string;
  /** Only some dimensions or indexes failed, and the rest of the pass went on. */
  partial?: boolean;
}

/** The rows that a pass loaded into a measure group, and how many partitions it changed in each way. */
export interface Tally {
  rowsLoaded: number;
  rebuilt: number;
  appended: number;
  merged: number;
  dropped: number;
}

export const NO_TALLY: Tally = { rowsLoaded: 0, rebuilt: 0, appended: 0, merged: 0, dropped: 0 };

export interface GroupResult extends Tally {
  /** `Cube/Measure group`. */
  group: string;
  /** From staging to history. */
  rowsMoved: number;
  /** Rows are left in staging, or periods to audit. */
  unfinished?: 'backlog' | 'audit';
  warnings?: string[];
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

/** The answer to the `progress` query of a pass. */
export interface Progress {
  text: string;
}

/** One pass over one database, once it has taken its epoch. */
export interface Pass {
  database: string;
  epoch: number;
  workflowId: string;
  asOf: number;
  /** When it really began. `asOf` may be any other instant. */
  now?: number;
  audit?: boolean;
  confirmDrop?: boolean;
}

/** The input of `refreshMeasureGroup`. */
export interface GroupTask {
  pass: Pass;
  key: string;
  label: string;
  staged: boolean;
  /** The time-outs. Running workflows have them under this name, so it stays. */
  pace: Timeouts;
}

/** What a commit means for a child: go on to verify, or look at the server and plan again. */
export type Outcome = 'settled' | 'replan';
