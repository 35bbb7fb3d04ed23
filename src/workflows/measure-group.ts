import { condition, isCancellation, setHandler } from '@temporalio/workflow';
import { Failure } from '../common/failure.ts';
import { count } from '../common/text.ts';
import { type GroupResult, type GroupTask, NO_TALLY, type Outcome } from '../contracts/passes.ts';
import { showLines } from './details.ts';
import { toFailure, toProblem } from './problems.ts';
import { durable } from './profiles.ts';
import { outcome, ready, tell } from './signals.ts';

/** A round is repeated when the server changed under a plan, or a check asks for a rebuild. */
const MOST_ROUNDS = 8;

/** One measure group's share of a pass: move, plan, wait for the shared commit, verify. */
export async function refreshMeasureGroup(task: GroupTask): Promise<GroupResult> {
  const result: GroupResult = { group: task.label, rowsMoved: 0, ...NO_TALLY };
  try {
    await refresh(task, result);
    showLines([`Done: ${count(result.rowsLoaded, 'row')} loaded.`]);
    return result;
  } catch (error) {
    if (isCancellation(error)) throw error;
    const { kind, message } = toProblem(error);
    const problem = { kind, message: `${task.label}: ${message}` };
    throw toFailure(problem, { ...result, problem });
  }
}

async function refresh(task: GroupTask, result: GroupResult): Promise<void> {
  const { moveToHistory, planChanges, verifyGroup } = durable(task.pace);
  const warn = (...warnings: string[]): unknown =>
    (result.warnings = [...new Set([...(result.warnings ?? []), ...warnings])]);
  if (task.staged) {
    showLines(['Moving staged rows to history.']);
    const { rows, full } = await moveToHistory(task);
    Object.assign(result, { rowsMoved: rows, unfinished: full ? 'backlog' : undefined });
  }
  for (let round = 1; round <= MOST_ROUNDS; round++) {
    showLines(['Comparing the server, the ledger and the table.']);
    const plan = await planChanges(task, round);
    Object.assign(result, plan.tally);
    if (plan.auditing) result.unfinished ??= 'audit';
    if (plan.warnings.length > 0) warn(...plan.warnings);
    if (plan.changes === 0 && !plan.verify) return;

    showLines([`Waiting for the shared commit of ${count(plan.changes, 'change')}.`]);
    if (plan.changes > 0 && (await commit(task)) === 'replan') continue;

    showLines(['Checking the totals.']);
    const { tally, again, problem, warning } = await verifyGroup(task);
    Object.assign(result, tally);
    if (warning) warn(warning);
    if (again && round < MOST_ROUNDS) continue;
    if (problem) throw new Failure('Failed', problem);
    if (!again) return;
  }
  throw new Failure(
    'Busy',
    `its partitions changed under ${MOST_ROUNDS} plans in a row. Is another tool processing it, or ETL moving its rows?`,
  );
}

async function commit(task: GroupTask): Promise<Outcome> {
  let answer: Outcome | undefined;
  setHandler(outcome, (value) => void (answer = value));
  if (!(await tell(task.pass.workflowId, ready, task.key))) throw new Failure('Superseded', 'its pass has ended.');
  await condition(() => answer !== undefined);
  return answer!;
}
