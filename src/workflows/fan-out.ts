// The middle of a pass: a child for each measure group, and the commits that they share.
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
import type { DatabaseResult, GroupResult, Timeouts } from '../contracts/passes.ts';
import { NO_TALLY } from '../planning/ledger.ts';
import type { BegunPass } from '../refresh/begin.ts';
import { summary } from './details.ts';
import { refreshMeasureGroup } from './measure-group.ts';
import { readDetail, toProblem } from './problems.ts';
import { durable } from './profiles.ts';
import { outcome, ready, tell } from './signals.ts';

/** Fills in `result`. It throws only if the pass as a whole cannot go on. */
export async function fanOut(
  opening: BegunPass,
  timeouts: Timeouts,
  result: DatabaseResult,
  show: (text: string) => void,
): Promise<void> {
  const { pass, groups } = opening;
  const running = new Map(groups.map(({ key, label }) => [key, `${pass.workflowId}/${pass.epoch}/${label}`]));
  const waiting = new Set<string>();
  /** Planned since dimensions were last compared. */
  const arrived = new Set<string>();
  const seen = new Set<string>();
  setHandler(ready, (key) => {
    if (!running.has(key)) return;
    for (const set of [waiting, arrived, seen]) set.add(key);
  });

  const scope = new CancellationScope();
  const children = scope.run(() =>
    Promise.all(
      groups.map(async (group): Promise<GroupResult> => {
        const ended = await executeChild(refreshMeasureGroup, {
          workflowId: running.get(group.key)!,
          args: [{ ...group, pass, pace: timeouts }],
          parentClosePolicy: ParentClosePolicy.REQUEST_CANCEL,
          staticSummary: summary(group.label),
        }).catch((error: unknown) => readDetail<GroupResult>(error) ?? lost(group.label, error));
        running.delete(group.key);
        waiting.delete(group.key);
        if (!seen.has(group.key) && !ended.problem) arrived.add(group.key);
        return ended;
      }),
    ),
  );
  const lost = (group: string, error: unknown): GroupResult => {
    const { kind, message } = toProblem(error);
    const problem = (isCancellation(error) && result.problem) || { kind, message: `${group}: ${message}` };
    return { group, rowsMoved: 0, ...NO_TALLY, problem };
  };

  try {
    let { owing } = opening;
    let left = 0;
    const everyoneWaits = (): boolean => waiting.size === running.size;
    for (;;) {
      show(
        `${groups.length - running.size} of ${count(groups.length, 'measure group')} done, ${waiting.size} ready to commit.`,
      );
      await condition(() => everyoneWaits() || (waiting.size > 0 && !opening.together));
      if (!everyoneWaits() && left === 0) await condition(everyoneWaits, timeouts.stragglerMs);
      if (waiting.size === 0 && running.size > 0) continue;
      if (waiting.size + arrived.size === 0 && !owing) break;

      const order = { ready: [...waiting], arrived: [...arrived] };
      arrived.clear();
      const what =
        left > 0 ? `${count(left, 'change')} left` : `Dimensions and ${count(waiting.size, 'measure group')}`;
      show(`Committing: ${what}. ${count(result.commits, 'commit')} so far.`);
      const report = await durable(timeouts, what).commitChanges(pass, order);
      [owing, left] = [false, report.left];
      Object.assign(result, { commits: report.commits, dimensions: report.dimensions });
      result.warnings = unique([...result.warnings, ...report.warnings]).slice(0, 50);
      if (report.failures.length > 0)
        result.problem = { kind: 'Failed', message: report.failures.join('\n'), partial: true };
      const told = Object.entries(report.outcomes).filter(([key]) => waiting.delete(key));
      await Promise.all(told.map(([key, value]) => tell(running.get(key)!, outcome, value)));
    }
  } catch (error) {
    result.problem = toProblem(error);
    scope.cancel();
    throw error;
  } finally {
    result.groups = await children;
  }
}
