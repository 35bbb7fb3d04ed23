// The steps of a pass over one database. `refreshDatabase` in master.ts puts them in order.
import { condition, continueAsNew, isCancellation, log, setHandler, workflowInfo } from '@temporalio/workflow';
import { isTransient } from '../common/failure.ts';
import { keeperId, type Release } from '../contracts/keeper.ts';
import type { DatabaseResult, PassInput } from '../contracts/passes.ts';
import { addResults, describeCommits, describeWork, emptyResult, judgeHealth } from '../contracts/results.ts';
import type { BegunPass, PassRun } from '../contracts/steps.ts';
import type { Timeouts } from '../contracts/timeouts.ts';
import type { Show } from './details.ts';
import { fanOut } from './fan-out.ts';
import { overallProblem, toProblem } from './problems.ts';
import { brief, durable, local } from './profiles.ts';
import { release, tell, turn } from './signals.ts';

export type DatabaseInput = PassInput & { database: string };

/** The second argument of `masterRefresh`, set by the keeper or by the run before. People leave it out. */
export interface Carried {
  /** The keeper started it for open requests. */
  forRequests?: boolean;
  holdsTurn?: boolean;
  /** What the runs before have done. */
  result?: DatabaseResult;
  /** Labels of the groups that they left unfinished. */
  only?: string[];
  /** When the audit's time is up. */
  auditUntil?: number;
  /** How often a later pass has taken over. */
  superseded?: number;
}

const MOST_TAKEOVERS = 5;

export class DatabasePass {
  private readonly run: PassRun;
  private readonly result: DatabaseResult;
  private refusals: string[] = [];
  private auditUntil = 0;
  private cancellation: unknown;
  /** A later pass took a newer epoch, or the database turned out to be paused. */
  private superseded = false;

  constructor(
    private readonly input: DatabaseInput,
    private readonly carried: Carried,
    private readonly timeouts: Timeouts,
    private readonly show: Show,
  ) {
    const { workflowId, runId } = workflowInfo();
    const serves = carried.forRequests ? 'requests' : isNarrowed(input) ? 'none' : 'all';
    this.run = { database: input.database, workflowId, runId, serves, only: carried.only };
    this.result = emptyResult(input.database);
  }

  /** It asks again now and then, in case the keeper was terminated and has forgotten it. */
  async waitForTurn(): Promise<void> {
    if (this.carried.holdsTurn) return;
    const { database, workflowId } = this.run;
    let granted = false;
    setHandler(turn, (answer) => {
      granted ||= answer === 'granted';
      if (answer === 'paused') this.show(`Waiting: ${database} is paused. Send "resume" to its keeper.`);
      if (answer === 'waiting') this.show(`Waiting for another pass of ${database} to end.`);
    });
    this.show('Asking the keeper for a turn.');
    for (let asked = 0; !granted; asked++) {
      if (workflowInfo().continueAsNewSuggested) await continueAsNew(this.input, this.carried);
      await local.askForTurn(database, workflowId);
      if (!granted) await condition(() => granted, this.timeouts.heartbeatMs * Math.min(1 + asked, 10));
    }
  }

  async begin(): Promise<BegunPass> {
    log.info(`Pass started: ${this.run.database}`);
    this.auditUntil = this.carried.auditUntil ?? Date.now() + this.timeouts.auditBudgetMs;
    this.show('Looking up the active measure groups.');
    const begun = await brief(this.timeouts).beginPass({ ...this.run, input: this.input, now: Date.now() });
    this.refusals = begun.refusals;
    this.result.asOf = new Date(begun.pass.asOf).toISOString();
    this.result.warnings = [...begun.warnings, ...begun.refusals.map((message) => `A request was refused: ${message}`)];
    return begun;
  }

  refreshGroups(begun: BegunPass): Promise<void> {
    return fanOut(begun, this.timeouts, this.result, this.show);
  }

  recordFailure(error: unknown): void {
    this.result.problem = toProblem(error);
    if (isCancellation(error)) this.cancellation = error;
  }

  /** Stores the outcome, and answers requests. A pass that never began has little to store, so it gives up sooner. */
  async finish(): Promise<void> {
    const { result, timeouts } = this;
    this.superseded = overallProblem([result])?.kind === 'Superseded';
    this.show('Recording the outcome.');
    try {
      await (result.asOf ? durable(timeouts) : brief(timeouts)).finishPass(this.run, result);
    } catch (error) {
      result.problem ??= toProblem(error);
    }
    log.info(describeEnd(result));
  }

  async releaseTurn(): Promise<void> {
    await tell(keeperId(workflowInfo().taskQueue, this.run.database), release, this.buildRelease());
  }

  throwIfCancelled(): void {
    if (this.cancellation) throw this.cancellation;
  }

  shouldStartOver(): boolean {
    return this.superseded && (this.carried.superseded ?? 0) < MOST_TAKEOVERS;
  }

  startOver(): Promise<never> {
    return this.continueWith({ superseded: (this.carried.superseded ?? 0) + 1 });
  }

  hasWorkLeft(): boolean {
    return this.unfinishedGroups().length > 0;
  }

  continueWork(): Promise<never> {
    return this.continueWith({ result: this.total(), only: this.unfinishedGroups() });
  }

  /** The result of this run and those before it. */
  total(): DatabaseResult {
    return addResults(this.carried.result, this.result);
  }

  /** The next run waits for a turn of its own, so a backlog or a long audit lets other passes in. */
  private continueWith(next: Carried): Promise<never> {
    const carried: Carried = { ...this.carried, holdsTurn: false, auditUntil: this.auditUntil, ...next };
    return continueAsNew(this.input, carried);
  }

  private unfinishedGroups(): string[] {
    const mayAudit = Date.now() < this.auditUntil;
    return this.result.groups
      .filter(
        ({ unfinished, problem }) => !problem && (unfinished === 'backlog' || (unfinished === 'audit' && mayAudit)),
      )
      .map(({ group }) => group);
  }

  private buildRelease(): Release {
    const { result, refusals } = this;
    const { workflowId, serves, only } = this.run;
    // An interrupted pass says nothing about the health of anything.
    if (this.cancellation || this.superseded) return { workflowId, refusals, complete: false, outage: false };
    // A mistyped input is the caller's mistake, and raises no alert.
    const mistyped = isNarrowed(this.input) && result.problem?.kind === 'BadInput';
    return {
      workflowId,
      refusals,
      problem: overallProblem([result]),
      complete: serves === 'all' && !only,
      outage: serves === 'all' && [result, ...result.groups].some((each) => isTransient(each.problem?.kind)),
      ...(mistyped ? {} : judgeHealth(result)),
    };
  }
}

/** The input asks for something other than a routine pass, so the pass leaves open requests to another. */
function isNarrowed({ cube, measureGroups, asOf, confirmDrop }: PassInput): boolean {
  return Boolean(cube ?? measureGroups ?? asOf ?? confirmDrop);
}

function describeEnd(result: DatabaseResult): string {
  const problem = overallProblem([result]);
  const work = problem && result.groups.length === 0 ? '' : `, ${describeWork(result.groups)}`;
  const done = describeCommits(result) + work;
  return problem ? `Pass failed: ${done}. ${problem.message}` : `Pass ended: ${done}`;
}
