// The inputs and outputs of the activities of a pass.
import type { Outcome, Pass, PassInput, Tally } from './passes.ts';

/** One run of `masterRefresh`, and what it is for. */
export interface PassRun {
  database: string;
  workflowId: string;
  runId: string;
  /** `requests` refreshes only what open requests ask for, `none` only the input's groups, and `all` both. */
  serves: 'requests' | 'all' | 'none';
  /** Labels of the groups that the run before left unfinished. The input's other groups are skipped. */
  only?: string[];
}

export interface BeginPassInput extends PassRun {
  input: PassInput;
  /** Workflow time, in milliseconds. */
  now: number;
}

export interface BegunPass {
  pass: Pass;
  groups: { key: string; label: string; staged: boolean }[];
  /** Requests wait for work on dimensions, indexes or unmanaged groups, so commit even if no group has changes. */
  owing: boolean;
  /** A dimension gets ProcessFull, which empties its groups, so the commit waits for every group, however slow. */
  together: boolean;
  warnings: string[];
  /** Why requests were refused. */
  refusals: string[];
}

export interface PlanSummary {
  /** Partitions to load or drop. */
  changes: number;
  /** The group must be verified even if it has no changes. */
  verify: boolean;
  /** The audit has periods left. */
  auditing: boolean;
  tally: Tally;
  warnings: string[];
}

export interface CommitInput {
  /** Keys of the groups that wait for a commit. */
  ready: string[];
  /** Keys of the groups that have planned since the last commit. Their new rows may need new dimension members. */
  arrived: string[];
}

export interface CommitReport {
  /** By group key. A ready group that is missing here has changes left for the next commit. */
  outcomes: Record<string, Outcome>;
  /** Partitions still to load or drop. */
  left: number;
  /** This and the rest cover the whole pass so far. */
  commits: number;
  dimensions: string[];
  failures: string[];
  warnings: string[];
}
