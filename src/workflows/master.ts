import {
  CancellationScope,
  executeChild,
  isCancellation,
  ParentClosePolicy,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { DatabaseResult, PassInput, PassResult } from '../contracts/passes.ts';
import { describeResult, emptyResult } from '../contracts/results.ts';
import type { Timeouts } from '../contracts/timeouts.ts';
import { readPassInput } from '../contracts/typed-input.ts';
import { type Carried, type DatabaseInput, DatabasePass } from './database-pass.ts';
import { type Show, showLines, summary } from './details.ts';
import { overallProblem, readDetail, toFailure, toProblem } from './problems.ts';
import { local } from './profiles.ts';
import { progress } from './signals.ts';

/** One pass. It needs no input. With several databases, each gets a pass of its own as a child. */
export async function masterRefresh(typed?: unknown, carried: Carried = {}): Promise<PassResult> {
  const show = offerProgress();
  const { input, databases, pace: timeouts } = await readInput(typed);
  const results =
    databases.length === 1
      ? [await refreshDatabase(new DatabasePass({ ...input, database: databases[0]! }, carried ?? {}, timeouts, show))]
      : await Promise.all(databases.map((database) => refreshInChild({ ...input, database })));
  return conclude(results);
}

async function refreshDatabase(pass: DatabasePass): Promise<DatabaseResult> {
  await pass.waitForTurn();
  try {
    const begun = await pass.begin();
    await pass.refreshGroups(begun);
  } catch (error) {
    pass.recordFailure(error);
  }
  await CancellationScope.nonCancellable(async () => {
    await pass.finish();
    await pass.releaseTurn();
  });
  pass.throwIfCancelled();
  if (pass.shouldStartOver()) return pass.startOver();
  if (pass.hasWorkLeft()) return pass.continueWork();
  return pass.total();
}

function offerProgress(): Show {
  let text = 'Starting.';
  setHandler(progress, () => ({ text }));
  return (line) => {
    text = line;
    showLines([line]);
  };
}

async function readInput(typed: unknown): Promise<{ input: PassInput; databases: string[]; pace: Timeouts }> {
  try {
    const input = readPassInput(typed);
    return { input, ...(await local.lookUpDatabases(input)) };
  } catch (error) {
    throw isCancellation(error) ? error : toFailure(toProblem(error), { databases: [] });
  }
}

async function refreshInChild(input: DatabaseInput): Promise<DatabaseResult> {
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

/** Shows the results, and fails the workflow if any part of the pass failed. */
function conclude(databases: DatabaseResult[]): PassResult {
  const problem = overallProblem(databases);
  showLines([...(problem?.message.split('\n') ?? []), ...databases.flatMap((result) => describeResult(result))]);
  if (problem) throw toFailure(problem, { databases });
  return { databases };
}
