import {
  CancellationScope,
  condition,
  continueAsNew,
  executeChild,
  isCancellation,
  ParentClosePolicy,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { isTransient } from '../common/failure.ts';
import { type DatabaseResult, keeperId, type PassInput, type PassResult, type Timeouts } from '../contracts/passes.ts';
import { addResults, describeResult, emptyResult, judgeHealth } from '../contracts/results.ts';
import { readPassInput } from '../contracts/typed-input.ts';
import type { BeginPassInput } from '../refresh/begin.ts';
import { showLines, summary } from './details.ts';
import { fanOut } from './fan-out.ts';
import { overallProblem, readDetail, toFailure, toProblem } from './problems.ts';
import { brief, durable, local } from './profiles.ts';
import { progress, release, tell, turn } from './signals.ts';

/** Set by the keeper, or by the run before. People leave it out. */
export interface Carried {
  /** The keeper started it for open requests. */
  forRequests?: boolean;
  holdsTurn?: boolean;
  /** What the runs before have done, and the groups that they left unfinished. */
  result?: DatabaseResult;
  only?: string[];
  auditUntil?: number;
  /** How often a later pass has taken over. */
  superseded?: number;
}

const MOST_TAKEOVERS = 5;

/** One pass. It needs no input. */
export async function masterRefresh(typed?: unknown, carried: Carried = {}): Promise<PassResult> {
  let text = 'Starting.';
  const show = (line: string): void => showLines([(text = line)]);
  setHandler(progress, () => ({ text }));

  const { input, databases, pace: timeouts } = await understand(typed);
  const results =
    databases.length === 1
      ? [await refreshDatabase({ ...input, database: databases[0]! }, carried ?? {}, timeouts, show)]
      : await Promise.all(databases.map((database) => refreshInChild({ ...input, database })));
  showLines(results.flatMap(describeResult));
  const problem = overallProblem(results);
  if (problem) throw toFailure(problem, { databases: results });
  return { databases: results };
}

async function understand(typed: unknown): Promise<{ input: PassInput; databases: string[]; pace: Timeouts }> {
  try {
    const input = readPassInput(typed);
    return { input, ...(await local.lookUpDatabases(input)) };
  } catch (error) {
    throw isCancellation(error) ? error : toFailure(toProblem(error), { databases: [] });
  }
}

async function refreshInChild(input: PassInput & { database: string }): Promise<DatabaseResult> {
  try {
    const { databases } = await executeChild(masterRefresh, {
      workflowId: `${workflowInfo().workflowId}/${input.database}`,
      args: [input],
      parentClosePolicy: ParentClosePolicy.REQUEST_CANCEL,
      staticSummary: summary(input.database),
    });
    return databases[0]!;
  } catch (error) {
    if (CancellationScope.current().consideredCancelled) throw error;
    return readDetail<PassResult>(error)?.databases[0] ?? { ...emptyResult(input.database), problem: toProblem(error) };
  }
}

async function refreshDatabase(
  input: PassInput & { database: string },
  carried: Carried,
  timeouts: Timeouts,
  show: (text: string) => void,
): Promise<DatabaseResult> {
  const { database } = input;
  const { workflowId, runId, taskQueue } = workflowInfo();
  const narrowed = Boolean(input.cube ?? input.measureGroups ?? input.asOf ?? input.confirmDrop);
  const serves = carried.forRequests ? 'requests' : narrowed ? 'none' : 'all';
  const order: Omit<BeginPassInput, 'input' | 'now'> = { database, workflowId, runId, serves, only: carried.only };
  const result = emptyResult(database);
  let refusals: string[] = [];
  let cancellation: unknown;

  if (!carried.holdsTurn) await waitForTurn(input, carried, timeouts, show);
  const auditUntil = carried.auditUntil ?? Date.now() + timeouts.auditBudgetMs;
  try {
    show('Looking up the active measure groups.');
    const opening = await brief(timeouts).beginPass({ ...order, input, now: Date.now() });
    refusals = opening.refusals;
    result.asOf = new Date(opening.pass.asOf).toISOString();
    result.warnings = [...opening.warnings, ...refusals.map((message) => `A request was refused: ${message}`)];
    await fanOut(opening, timeouts, result, show);
  } catch (error) {
    result.problem = toProblem(error);
    if (isCancellation(error)) cancellation = error;
  }

  const superseded = overallProblem([result])?.kind === 'Superseded';
  await CancellationScope.nonCancellable(async () => {
    show('Recording the outcome.');
    try {
      await (result.asOf ? durable(timeouts) : brief(timeouts)).finishPass(order, result);
    } catch (error) {
      result.problem ??= toProblem(error);
    }
    const problem = cancellation || superseded ? undefined : overallProblem([result]);
    const complete = serves === 'all' && !carried.only && !cancellation && !superseded;
    const outage =
      serves === 'all' &&
      Boolean(problem) &&
      [result, ...result.groups].some((each) => isTransient(each.problem?.kind));
    // A mistyped input is the caller's own affair, and no incident.
    const telling = !cancellation && !superseded && !(narrowed && result.problem?.kind === 'BadInput');
    const health = telling ? judgeHealth(result) : {};
    await tell(keeperId(taskQueue, database), release, { workflowId, problem, complete, outage, refusals, ...health });
  });
  if (cancellation) throw cancellation;

  // Each further run waits for a turn of its own, so a backlog or a long audit lets other passes in.
  const again = (next: Carried): Promise<never> =>
    continueAsNew<typeof masterRefresh>(input, { ...carried, holdsTurn: false, auditUntil, ...next });
  const takeovers = carried.superseded ?? 0;
  if (superseded && takeovers < MOST_TAKEOVERS) return again({ superseded: takeovers + 1 });
  const total = addResults(carried.result, result);
  const only = result.groups
    .filter(
      ({ unfinished, problem }) =>
        !problem && (unfinished === 'backlog' || (unfinished === 'audit' && Date.now() < auditUntil)),
    )
    .map(({ group }) => group);
  return only.length > 0 ? again({ result: total, only }) : total;
}

/** It asks again now and then, in case the keeper was terminated and has forgotten it. */
async function waitForTurn(
  input: PassInput & { database: string },
  carried: Carried,
  timeouts: Timeouts,
  show: (text: string) => void,
): Promise<void> {
  const { database } = input;
  let granted = false;
  setHandler(turn, (answer) => {
    granted ||= answer === 'granted';
    if (answer === 'paused') show(`Waiting: ${database} is paused. Send "resume" to its keeper.`);
    if (answer === 'waiting') show(`Waiting for another pass of ${database} to end.`);
  });
  show('Asking the keeper for a turn.');
  for (let asked = 0; !granted; asked++) {
    if (workflowInfo().continueAsNewSuggested) await continueAsNew<typeof masterRefresh>(input, carried);
    await local.askForTurn(database, workflowInfo().workflowId);
    if (!granted) await condition(() => granted, timeouts.heartbeatMs * Math.min(1 + asked, 10));
  }
}
