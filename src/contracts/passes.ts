// What workflows are given and give back. Histories outlive releases, so only optional fields may be added.
import { badInput, type FailureKind } from '../common/failure.ts';
import { fold, suggest } from '../common/text.ts';

export const DEFAULT_TASK_QUEUE = 'cubekeeper';

/** The width of the request table's columns. */
export const MOST_NAME_LENGTH = 200;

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
  /** Lets the pass take rows out of the cube that it would otherwise hold back. */
  confirmDrop?: boolean;
}

export interface Problem {
  kind: FailureKind;
  message: string;
  /** It befell some dimensions or indexes, and the rest of the pass went on. */
  partial?: boolean;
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

export const OBJECT_TYPES = ['database', 'cube', 'dimension', 'measure group', 'partition'] as const;
export type ObjectType = (typeof OBJECT_TYPES)[number];

export function parseObjectType(typed: string): ObjectType {
  const squeezed = (text: string): string => fold(text).replace(/[\s_-]/g, '');
  const wanted = squeezed(typed) === 'table' ? 'measuregroup' : squeezed(typed);
  const type = OBJECT_TYPES.find((each) => squeezed(each) === wanted);
  if (type) return type;
  throw badInput(`"${typed}" is not an object type. ${suggest(typed, OBJECT_TYPES)}`);
}

/** The input of `processRequest`. Names and types match in any letter case, and an object may be given by its ID. */
export interface ProcessRequest {
  objectType: ObjectType | (string & {});
  objectName: string;
  /** These three are needed only where the name is not unique. */
  database?: string;
  cube?: string;
  measureGroup?: string;
  processType?: string;
  from?: string;
  to?: string;
  /** A repeated ID runs once. */
  id?: string;
}

export interface ProcessResult {
  id: string;
  database: string;
  /** 0 done, 1 failed, 2 bad input, 3 a server is unreachable. */
  returnCode: number;
  message: string;
}

export interface Alert {
  event: 'failure' | 'recovery';
  database: string;
  workflowId: string;
  at: string;
  message: string;
}

/** The answer to the `progress` query of a pass. */
export interface Progress {
  text: string;
}

/** The answer to the `status` query of a keeper. */
export interface KeeperStatus extends Progress {
  paused: boolean;
  /** The control tables agree, so the pause outlives this keeper. */
  pauseStored?: boolean;
}

/** How long things may take. The worker supplies it, so that a change never breaks a replay. */
export interface Timeouts {
  /** An activity that is silent for this long is taken for dead. */
  heartbeatMs: number;
  /** The first wait before a retry. It doubles, up to sixty times this. */
  retryMs: number;
  /** How long a slow child holds up the shared commit. */
  stragglerMs: number;
  /** The first wait before the keeper repeats a pass that could not reach a server. */
  recoveryMs: number;
  auditBudgetMs: number;
}

/** One pass over one database, once it has taken its epoch. */
export interface Pass {
  database: string;
  epoch: number;
  workflowId: string;
  asOf: number;
  /** When it began, by the clock. */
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
  /** Histories hold the time-outs under this name. */
  pace: Timeouts;
}

/** What a commit means for a child: go on to verify, or look at the server and plan again. */
export type Outcome = 'settled' | 'replan';

/** What a pass tells the keeper as it gives up its turn. */
export interface Release {
  workflowId: string;
  problem?: Problem;
  /** It covered every active group, so its success ends an incident. */
  complete: boolean;
  /** A server was out of reach or busy, and left work that the keeper must start another pass for. */
  outage?: boolean;
  /** Why requests were refused. */
  refusals: string[];
  /** Labels of measure groups, and the empty string for the database as a whole. */
  failed?: string[];
  succeeded?: string[];
}
