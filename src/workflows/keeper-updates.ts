// The keeper's Updates. Each does what the signal of its name does, and answers once that is in the warehouse.
import { allHandlersFinished, condition, setHandler, Trigger } from '@temporalio/workflow';
import type { Problem } from '../contracts/passes.ts';
import type { ProcessRequest } from '../contracts/requests.ts';
import { ensureWholeReprocess, readNoInput, readReprocess } from '../contracts/typed-input.ts';
import { checkReprocess, type KeeperState } from './keeper-state.ts';
import { toFailure, toProblem } from './problems.ts';
import { pauseUpdate, reprocessUpdate, resumeUpdate } from './signals.ts';

/** The part of the keeper that Updates act on. */
export interface UpdateTarget {
  setPaused(paused: boolean): void;
  /** Gives the request's ID. */
  addRequest(request: ProcessRequest): string;
}

export interface WaitingPause {
  paused: boolean;
  answer: Trigger<void>;
}

const RESTARTING: Problem = { kind: 'Busy', message: 'The keeper had to continue as a new run first.' };

export class KeeperUpdates {
  /** How many Updates this run has acted on. */
  taken = 0;
  private pauses: WaitingPause[] = [];
  private requests: { id: string; answer: Trigger<void> }[] = [];

  constructor(private readonly state: KeeperState) {}

  /** Call before the workflow first waits: Temporal rejects an Update that finds no handler. */
  listen(starting: Promise<UpdateTarget>): void {
    for (const [update, paused] of [
      [pauseUpdate, true],
      [resumeUpdate, false],
    ] as const) {
      setHandler(update, async () => this.setPaused(await starting, paused), {
        validator: (typed?: unknown) => validate(() => readNoInput(typed, update.name)),
        description: 'Takes no input. Returns once it is stored in the control tables.',
      });
    }
    setHandler(reprocessUpdate, async (typed) => this.reprocess(await starting, typed), {
      validator: (...args) => validate(() => [ensureWholeReprocess(args), checkReprocess(this.state, args[0])]),
      description: "Takes a measure group's name, or an object with measureGroup. Returns the ID of the filed request.",
    });
  }

  get waiting(): boolean {
    return this.pauses.length + this.requests.length > 0;
  }

  /** The Updates that a write which starts now will answer. Later ones wait for the next write. */
  takePauses(): WaitingPause[] {
    return this.pauses.splice(0);
  }

  /** `written` is what the keeper tried to store, and `problem` is why it could not. */
  answerPauses(pauses: WaitingPause[], written: boolean, problem?: Problem): void {
    const { database } = this.state;
    for (const { paused, answer } of pauses) {
      if (paused !== written) {
        const message = `A later ${written ? 'pause' : 'resume'} of ${database} came before this was stored.`;
        answer.reject(toFailure({ kind: 'Superseded', message }));
      } else if (problem) {
        const why = problem.kind === 'Unreachable' ? ', because the warehouse is out of reach' : '';
        const message = `${database} is ${paused ? 'paused' : 'resumed'} in its keeper, but that is not stored yet${why}. The keeper keeps trying. ${problem.message}`;
        answer.reject(toFailure({ kind: problem.kind, message }));
      } else answer.resolve();
    }
  }

  /** Answers those whose requests have left the inbox. */
  answerFiled(): void {
    const unfiled = new Set(this.state.inbox.map(({ id }) => id));
    for (const { id, answer } of this.requests) if (!unfiled.has(id)) answer.resolve();
    this.requests = this.requests.filter(({ id }) => unfiled.has(id));
  }

  /** They fail rather than wait: Temporal allows a workflow only ten open Updates, and a pause must still get in. */
  failUnfiled(problem: Problem): void {
    for (const { id, answer } of this.requests.splice(0)) {
      const message = `Request ${id} is not filed yet. The keeper holds it, and keeps trying. ${problem.message}`;
      answer.reject(toFailure({ kind: problem.kind, message }, { id }));
    }
  }

  /**
   * Fails every open Update, before the keeper continues as new. What they asked for is in the state, and goes along.
   * It waits for nothing outside the workflow, so no further signal can come in meanwhile.
   */
  async endAll(): Promise<void> {
    await condition(() => this.waiting || allHandlersFinished());
    this.answerPauses(this.takePauses(), this.state.paused, RESTARTING);
    this.failUnfiled(RESTARTING);
    await condition(allHandlersFinished);
  }

  private async setPaused(keeper: UpdateTarget, paused: boolean): Promise<void> {
    const answer = new Trigger<void>();
    keeper.setPaused(paused);
    this.taken++;
    this.pauses.push({ paused, answer });
    await answer;
  }

  private async reprocess(keeper: UpdateTarget, typed: unknown): Promise<string> {
    const answer = new Trigger<void>();
    const id = keeper.addRequest(readReprocess(typed));
    this.taken++;
    this.requests.push({ id, answer });
    await answer;
    return id;
  }
}

/** Gives a refusal the failure type that the workflows use. */
function validate(check: () => unknown): void {
  try {
    check();
  } catch (error) {
    throw toFailure(toProblem(error));
  }
}
