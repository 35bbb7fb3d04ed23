// The middle of a pass: a child workflow for each measure group, and the commits that they share.
import {
  CancellationScope,
  condition,
  executeChild,
  isCancellation,
  ParentClosePolicy,
  setHandler,
} from '@temporalio/workflow';
import { unique } from '../common/collections.ts';
import { count } from '../common/text.ts';
import { type DatabaseResult, type GroupResult, NO_TALLY } from '../contracts/passes.ts';
import type { BegunPass, CommitInput, CommitReport } from '../contracts/steps.ts';
import type { Timeouts } from '../contracts/timeouts.ts';
import { type Show, summary } from './details.ts';
import { refreshMeasureGroup } from './measure-group.ts';
import { readDetail, toProblem } from './problems.ts';
import { durable } from './profiles.ts';
import { outcome, ready, tell } from './signals.ts';

const MOST_WARNINGS = 50;

/** Fills in `result`. It throws only if the pass as a whole cannot go on. */
export async function fanOut(begun: BegunPass, timeouts: Timeouts, result: DatabaseResult, show: Show): Promise<void> {
  const groups = new Groups(begun, timeouts, result, show);
  const scope = new CancellationScope();
  const children = scope.run(() => groups.startChildren());
  try {
    for (;;) {
      await groups.waitUntilReady();
      if (groups.hasStragglers()) await groups.waitForStragglers();
      if (groups.noneReadyYet()) continue;
      if (groups.nothingToCommit()) break;
      const report = await groups.commit();
      groups.record(report);
      await groups.tellOutcomes(report);
    }
  } catch (error) {
    result.problem = toProblem(error);
    scope.cancel();
    throw error;
  } finally {
    result.groups = await children;
  }
}

/** Where each measure group of a pass stands. The collections hold group keys. */
class Groups {
  /** The workflow ID of each child that has not ended. */
  private readonly running: Map<string, string>;
  /** Those that have planned, and wait for a commit. */
  private readonly waiting = new Set<string>();
  /** Those that have planned since the last commit, with or without changes. The next one checks their dimensions. */
  private readonly arrived = new Set<string>();
  private readonly everReady = new Set<string>();
  /** Requests need a commit even if no group does. */
  private commitOwed: boolean;
  /** What the last commit left for the next, because a large load goes in chunks. */
  private changesLeft = 0;

  constructor(
    private readonly begun: BegunPass,
    private readonly timeouts: Timeouts,
    private readonly result: DatabaseResult,
    private readonly show: Show,
  ) {
    const { pass, groups, owing } = begun;
    this.running = new Map(groups.map(({ key, label }) => [key, `${pass.workflowId}/${pass.epoch}/${label}`]));
    this.commitOwed = owing;
    setHandler(ready, (key) => {
      if (!this.running.has(key)) return;
      for (const set of [this.waiting, this.arrived, this.everReady]) set.add(key);
    });
  }

  /** Resolves when all have ended. A child's failure is part of its result. */
  startChildren(): Promise<GroupResult[]> {
    return Promise.all(this.begun.groups.map((group) => this.runChild(group)));
  }

  /** Until one group is ready or none is left. If they must commit together, until all are ready. */
  waitUntilReady(): Promise<void> {
    const { groups, together } = this.begun;
    const done = groups.length - this.running.size;
    this.show(`${done} of ${count(groups.length, 'measure group')} done, ${this.waiting.size} ready to commit.`);
    return condition(() => this.allReady() || (this.waiting.size > 0 && !together));
  }

  /** Between the chunks of a large load, nobody is waited for. */
  hasStragglers(): boolean {
    return !this.allReady() && this.changesLeft === 0;
  }

  waitForStragglers(): Promise<boolean> {
    return condition(() => this.allReady(), this.timeouts.stragglerMs);
  }

  noneReadyYet(): boolean {
    return this.waiting.size === 0 && this.running.size > 0;
  }

  nothingToCommit(): boolean {
    return this.waiting.size === 0 && this.arrived.size === 0 && !this.commitOwed;
  }

  commit(): Promise<CommitReport> {
    const input: CommitInput = { ready: [...this.waiting], arrived: [...this.arrived] };
    this.arrived.clear();
    const what =
      this.changesLeft > 0
        ? `${count(this.changesLeft, 'change')} left`
        : `Dimensions and ${count(this.waiting.size, 'measure group')}`;
    this.show(`Committing: ${what}. ${count(this.result.commits, 'commit')} so far.`);
    return durable(this.timeouts, what).commitChanges(this.begun.pass, input);
  }

  record({ left, commits, dimensions, warnings, failures }: CommitReport): void {
    const { result } = this;
    this.commitOwed = false;
    this.changesLeft = left;
    result.commits = commits;
    result.dimensions = dimensions;
    result.warnings = unique([...result.warnings, ...warnings]).slice(0, MOST_WARNINGS);
    if (failures.length > 0) result.problem = { kind: 'Failed', message: failures.join('\n'), partial: true };
  }

  /** A group without an outcome has changes left, and goes on waiting. */
  tellOutcomes({ outcomes }: CommitReport): Promise<unknown> {
    const answered = Object.entries(outcomes).filter(([key]) => this.waiting.has(key));
    for (const [key] of answered) this.waiting.delete(key);
    return Promise.all(answered.map(([key, value]) => tell(this.running.get(key)!, outcome, value)));
  }

  private allReady(): boolean {
    return this.waiting.size === this.running.size;
  }

  private async runChild(group: BegunPass['groups'][number]): Promise<GroupResult> {
    const ended = await executeChild(refreshMeasureGroup, {
      workflowId: this.running.get(group.key)!,
      args: [{ ...group, pass: this.begun.pass, pace: this.timeouts }],
      parentClosePolicy: ParentClosePolicy.REQUEST_CANCEL,
      staticSummary: summary(group.label),
    }).catch((error: unknown) => readDetail<GroupResult>(error) ?? this.resultOfLostChild(group.label, error));
    this.running.delete(group.key);
    this.waiting.delete(group.key);
    // A group without changes never says "ready", but its dimensions may have changed.
    if (!this.everReady.has(group.key) && !ended.problem) this.arrived.add(group.key);
    return ended;
  }

  /** For a child that was cancelled or terminated. If this pass cancelled it, the pass's problem is the cause. */
  private resultOfLostChild(group: string, error: unknown): GroupResult {
    const { kind, message } = toProblem(error);
    const problem = (isCancellation(error) && this.result.problem) || { kind, message: `${group}: ${message}` };
    return { group, rowsMoved: 0, ...NO_TALLY, problem };
  }
}
