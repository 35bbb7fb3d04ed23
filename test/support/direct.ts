// Runs a pass without Temporal: the real steps, in the order of src/workflows/{master,fan-out,measure-group}.ts.
// Measure groups take turns instead of running side by side, so the same situation gives the same pass.
import { randomUUID } from 'node:crypto';
import { classify } from '../../src/common/classify.ts';
import { unique } from '../../src/common/collections.ts';
import { Failure } from '../../src/common/failure.ts';
import {
  type DatabaseResult,
  type GroupResult,
  type GroupTask,
  NO_TALLY,
  type Outcome,
  type PassInput,
  type Problem,
} from '../../src/contracts/passes.ts';
import { addResults, emptyResult } from '../../src/contracts/results.ts';
import type { BegunPass } from '../../src/contracts/steps.ts';
import type { Timeouts } from '../../src/contracts/timeouts.ts';
import { beginPass } from '../../src/refresh/begin.ts';
import { commitChanges } from '../../src/refresh/commit/commit.ts';
import { finishPass } from '../../src/refresh/finish.ts';
import { planChanges } from '../../src/refresh/plan.ts';
import { moveToHistory } from '../../src/refresh/seal.ts';
import { verifyGroup } from '../../src/refresh/verify.ts';
import { databasesFor } from '../../src/services/selection.ts';
import type { Services } from '../../src/services/services.ts';
import { overallProblem } from '../../src/workflows/problems.ts';

export type StepName = 'beginPass' | 'moveToHistory' | 'planChanges' | 'commitChanges' | 'verifyGroup' | 'finishPass';

export interface DirectOptions {
  /** Serves only the open requests, as a pass does that the keeper starts for them. */
  forRequests?: boolean;
  /** The workflow's clock, in milliseconds. */
  now?: number;
  /** Awaited before each attempt. Throwing anything but a Failure ends the pass there, as if it were terminated. */
  beforeStep?: (step: StepName, group?: string) => unknown;
}

/** `failure` is what `masterRefresh` would have failed with. */
export type DirectResult = DatabaseResult & { failure?: Problem };

// These limits are the workflows' own.
const ATTEMPTS = { brief: 5, durable: 75 };
const MOST_ROUNDS = 8;
const MOST_TAKEOVERS = 5;
const MOST_WARNINGS = 50;
/** A task carries it, and no step reads it. */
const PACE: Timeouts = { heartbeatMs: 0, retryMs: 0, stragglerMs: 0, recoveryMs: 0, auditBudgetMs: 0 };

/** One whole pass over one database, with the further runs that a backlog or an audit needs. No keeper is told. */
export async function runPass(
  services: Services,
  input: PassInput = {},
  options: DirectOptions = {},
): Promise<DirectResult> {
  const [database, ...others] = databasesFor(services.config, input);
  if (!database || others.length > 0) throw new Error('Name one database in the input.');
  const pass = new DirectPass(services, { ...input, database }, options);
  let total: DatabaseResult | undefined;
  let only: string[] | undefined;
  let takeovers = 0;
  for (;;) {
    const result = await pass.run(only);
    if (overallProblem([result])?.kind === 'Superseded' && takeovers++ < MOST_TAKEOVERS) continue;
    total = asPayload(addResults(total, result));
    only = result.groups.filter(({ unfinished, problem }) => unfinished && !problem).map(({ group }) => group);
    if (only.length > 0) continue;
    const failure = overallProblem([total]);
    return failure ? { ...total, failure } : total;
  }
}

/** A measure group's workflow. It yields when it is ready for the shared commit, and is told the outcome. */
type Child = AsyncGenerator<void, void, Outcome | undefined>;

class DirectPass {
  private readonly workflowId = `pass-${randomUUID()}`;

  constructor(
    private readonly services: Services,
    private readonly input: PassInput & { database: string },
    private readonly options: DirectOptions,
  ) {}

  async run(only: string[] | undefined): Promise<DatabaseResult> {
    const { services, input, workflowId } = this;
    const { forRequests, now = Date.now() } = this.options;
    const narrowed = Boolean(input.cube ?? input.measureGroups ?? input.asOf ?? input.confirmDrop);
    const serves = forRequests ? 'requests' : narrowed ? 'none' : 'all';
    const order = { database: input.database, workflowId, runId: randomUUID(), serves, only } as const;
    const result = emptyResult(input.database);
    try {
      const begin = () => beginPass(services, { ...order, input, now });
      const opening = await this.step('beginPass', begin, { attempts: ATTEMPTS.brief });
      result.asOf = new Date(opening.pass.asOf).toISOString();
      result.warnings = [...opening.warnings, ...opening.refusals.map((why) => `A request was refused: ${why}`)];
      await this.fanOut(opening, result);
    } catch (error) {
      result.problem = findProblem(error);
    }
    try {
      const attempts = result.asOf ? ATTEMPTS.durable : ATTEMPTS.brief;
      await this.step('finishPass', () => finishPass(services, order, asPayload(result)), { attempts });
    } catch (error) {
      const problem = findProblem(error);
      result.problem ??= problem;
    }
    return result;
  }

  private async fanOut({ pass, groups, owing }: BegunPass, result: DatabaseResult): Promise<void> {
    const tasks = groups.map((group): GroupTask => ({ ...group, pass, pace: PACE }));
    const blank = (group: string): GroupResult => ({ group, rowsMoved: 0, ...NO_TALLY });
    const results = new Map(tasks.map(({ key, label }) => [key, blank(label)]));
    const children = new Map(tasks.map((task) => [task.key, this.refreshGroup(task, results.get(task.key)!)]));
    const waiting = new Set<string>();
    /** Planned since dimensions were last compared. */
    const arrived = new Set<string>();
    const advance = async (key: string, outcome?: Outcome): Promise<void> => {
      const { done } = await children.get(key)!.next(outcome);
      if (!done) waiting.add(key);
      if (!done || (outcome === undefined && !results.get(key)!.problem)) arrived.add(key);
    };

    try {
      for (const { key } of tasks) await advance(key);
      for (; waiting.size + arrived.size > 0 || owing; owing = false) {
        const order = { ready: [...waiting], arrived: [...arrived] };
        arrived.clear();
        const report = await this.step('commitChanges', () => commitChanges(this.services, pass, order));
        Object.assign(result, { commits: report.commits, dimensions: report.dimensions });
        result.warnings = unique([...result.warnings, ...report.warnings]).slice(0, MOST_WARNINGS);
        if (report.failures.length > 0)
          result.problem = { kind: 'Failed', message: report.failures.join('\n'), partial: true };
        for (const { key } of tasks) {
          const outcome = report.outcomes[key];
          if (outcome && waiting.delete(key)) await advance(key, outcome);
        }
      }
    } catch (error) {
      // The children that still wait are cancelled, and share the pass's problem.
      const problem = findProblem(error);
      for (const key of waiting) results.set(key, { ...blank(results.get(key)!.group), problem });
      throw error;
    } finally {
      result.groups = [...results.values()];
    }
  }

  private async *refreshGroup(task: GroupTask, result: GroupResult): Child {
    try {
      yield* this.rounds(task, result);
    } catch (error) {
      const { kind, message } = findProblem(error);
      result.problem = { kind, message: `${task.label}: ${message}` };
    }
  }

  private async *rounds(task: GroupTask, result: GroupResult): Child {
    const { services } = this;
    const group = task.label;
    const warn = (...warnings: string[]) => (result.warnings = unique([...(result.warnings ?? []), ...warnings]));
    if (task.staged) {
      const { rows, full } = await this.step('moveToHistory', () => moveToHistory(services, task), { group });
      Object.assign(result, { rowsMoved: rows, unfinished: full ? 'backlog' : undefined });
    }
    for (let round = 1; round <= MOST_ROUNDS; round++) {
      const plan = await this.step('planChanges', () => planChanges(services, task, round), { group });
      Object.assign(result, plan.tally);
      if (plan.auditing) result.unfinished ??= 'audit';
      if (plan.warnings.length > 0) warn(...plan.warnings);
      if (plan.changes === 0 && !plan.verify) return;
      if (plan.changes > 0 && (yield) === 'replan') continue;

      const verdict = await this.step('verifyGroup', () => verifyGroup(services, task), { group });
      Object.assign(result, verdict.tally);
      if (verdict.warning) warn(verdict.warning);
      if (verdict.again && round < MOST_ROUNDS) continue;
      if (verdict.problem) throw new Failure('Failed', verdict.problem);
      if (!verdict.again) return;
    }
    throw new Failure(
      'Busy',
      `its partitions changed under ${MOST_ROUNDS} plans in a row. Is another tool processing it, or ETL moving its rows?`,
    );
  }

  /** An activity: a transient failure is tried again at once, and any other leaves as a Failure. */
  private async step<T>(
    name: StepName,
    work: () => Promise<T>,
    { group, attempts = ATTEMPTS.durable }: { group?: string; attempts?: number } = {},
  ): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      await this.options.beforeStep?.(name, group);
      try {
        return asPayload(await work());
      } catch (error) {
        const failure = classify(error);
        if (!failure.transient || attempt >= attempts) throw failure;
      }
    }
  }
}

function findProblem(error: unknown): Problem {
  if (!(error instanceof Failure)) throw error;
  return { kind: error.kind, message: error.message };
}

/** Temporal carries values as JSON. */
const asPayload = <T>(value: T): T => (value === undefined ? value : (JSON.parse(JSON.stringify(value)) as T));
