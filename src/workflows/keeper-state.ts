// All that a keeper remembers, and what each signal does to it. It is carried over when the keeper continues as new.
import { Failure } from '../common/failure.ts';
import { count } from '../common/text.ts';
import type { Request } from '../warehouse/control/requests.ts';
import type { Release } from './messages.ts';
import { readReprocess } from './typed-input.ts';

export interface KeeperState {
  database: string;
  paused: boolean;
  /** Workflow IDs. */
  holder?: string;
  waiting: string[];
  /** Signals that are not yet in the request table. */
  inbox: Request[];
  /** The request table may hold something to do. */
  wanted: boolean;
  /** Complete passes in a row that could not reach a server, and when to try the next. */
  outages: number;
  recoverAt?: number;
  /** Recent messages for whoever looks at the keeper, newest first. */
  notes: string[];
}

/** Keeps the state well inside one payload while the warehouse is down. */
const MOST_UNFILED = 10_000;
const MOST_NOTES = 8;
const LONGEST_RECOVERY = 10;

export function initialState(given: Partial<KeeperState> & { database: string }): KeeperState {
  return { paused: false, waiting: [], inbox: [], wanted: false, outages: 0, notes: [], ...given };
}

export function note(state: KeeperState, message: string): void {
  state.notes = [`${new Date().toISOString().slice(0, 19)}Z ${message}`, ...state.notes].slice(0, MOST_NOTES);
}

/** `freshId` is for a signal without an ID, so that filing it twice does no harm. */
export function acceptReprocess(state: KeeperState, typed: unknown, freshId: string): void {
  try {
    const { id = freshId, measureGroup, partition, cube, from, to } = readReprocess(typed);
    const object = partition
      ? { objectType: 'partition', objectName: partition, measureGroup }
      : { objectType: 'measure group', objectName: measureGroup };
    if (state.inbox.length >= MOST_UNFILED)
      throw new Failure('Busy', `${MOST_UNFILED} signals already wait for the warehouse.`);
    state.inbox.push({ id, database: state.database, ...object, cube, from, to, processType: 'Full' });
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    note(state, `A reprocess signal was refused: ${error.message}`);
  }
}

export function acceptRelease(
  state: KeeperState,
  { workflowId, problem, complete, refusals }: Release,
  recoveryMs: number,
): void {
  if (state.holder === workflowId) state.holder = undefined;
  for (const message of refusals) note(state, `A request was refused: ${message}`);
  if (problem) note(state, `Pass ${workflowId} failed: ${problem.message.split('\n')[0]}`);
  if (!complete) return;
  const outage = problem?.kind === 'Unreachable' || problem?.kind === 'Busy';
  state.outages = outage ? state.outages + 1 : 0;
  state.recoverAt = outage ? Date.now() + recoveryMs * Math.min(state.outages, LONGEST_RECOVERY) : undefined;
}

export function describeKeeper({
  database,
  paused,
  holder,
  waiting,
  inbox,
  wanted,
  recoverAt,
  notes,
}: KeeperState): string[] {
  return [
    paused && `${database} is paused. Send "resume" to go on.`,
    holder ? `Pass ${holder} has the turn.` : `No pass of ${database} is running.`,
    waiting.length > 0 && `${count(waiting.length, 'other')} waiting for a turn.`,
    (wanted || inbox.length > 0) && 'Requests wait for the next pass.',
    recoverAt !== undefined && `A server was out of reach. Next try: ${new Date(recoverAt).toISOString()}.`,
    ...notes,
  ].filter((line) => line !== false);
}
