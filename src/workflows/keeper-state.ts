// All that a keeper remembers, and what each signal does to it. It is carried over when the keeper continues as new.
import { Failure } from '../common/failure.ts';
import { count } from '../common/text.ts';
import type { Release } from '../contracts/keeper.ts';
import type { ProcessRequest, Request } from '../contracts/requests.ts';
import { readReprocess } from '../contracts/typed-input.ts';
import { type Incidents, trackIncidents } from './incidents.ts';
import { upgradeIncidents, upgradeRelease } from './old-payloads.ts';

export interface KeeperState extends Incidents {
  database: string;
  paused: boolean;
  /** Whether the control tables agree with `paused`: `unread` in a new keeper, and `unsaved` after a pause or resume. */
  pauseRecord: 'unread' | 'unsaved' | 'stored';
  /** The workflow IDs of the pass that has the turn, and of those that wait for it. */
  holder?: string;
  waiting: string[];
  /** Signals that are not yet in the request table. */
  inbox: Request[];
  inboxBytes: number;
  /** The request table may hold something to do. */
  wanted: boolean;
  /** Passes in a row that could not reach a server, and when to try the next. */
  outages: number;
  recoverAt?: number;
  /** Recent messages for whoever looks at the keeper, newest first. */
  notes: string[];
}

/** In bytes. Keeps the state inside one payload while the warehouse is down. */
const INBOX_LIMIT = 1_800_000;
/** Starts the ID of a signal that came without one. */
const UNNAMED = 'signal-';
const FILED_AT_ONCE = 1000;
const MOST_NOTES = 8;
/** The longest wait after an outage, as a multiple of the first. */
const LONGEST_RECOVERY = 10;

export function initialState(given: Partial<KeeperState> & { database: string }): KeeperState {
  return upgradeIncidents({
    paused: false,
    pauseRecord: given.paused ? 'unsaved' : 'unread',
    waiting: [],
    inbox: [],
    inboxBytes: 0,
    wanted: false,
    outages: 0,
    notes: [],
    databaseFailing: false,
    failing: [],
    outbox: [],
    ...given,
  });
}

export function note(state: KeeperState, message: string): void {
  state.notes = [`${new Date().toISOString().slice(0, 19)}Z ${message}`, ...state.notes].slice(0, MOST_NOTES);
}

export function acceptPause(state: KeeperState, paused: boolean): void {
  Object.assign(state, { paused, pauseRecord: 'unsaved' });
}

/** The request that `reprocess` asks for. It throws if the input is bad or the inbox is full, and changes nothing. */
export function checkReprocess(state: KeeperState, typed: unknown): ProcessRequest {
  const request = readReprocess(typed);
  if (state.inboxBytes > INBOX_LIMIT)
    throw new Failure('Busy', `${state.inbox.length} already wait for the warehouse.`);
  return request;
}

/** `freshId` is for a signal without an ID, so that filing it twice does no harm. A refusal is left as a note. */
export function acceptReprocess(state: KeeperState, typed: unknown, freshId: string): void {
  try {
    const request = checkReprocess(state, typed);
    addToInbox(state, request.id ?? UNNAMED + freshId, request);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    note(state, `A reprocess signal was refused: ${error.message}`);
  }
}

/** To save room, the inbox leaves out what all of its requests share. `nextToFile` puts that back. */
export function addToInbox(state: KeeperState, id: string, wanted: ProcessRequest): void {
  const request = { database: state.database, ...wanted, id, processType: undefined };
  state.inbox.push(request);
  state.inboxBytes += countBytes(request);
}

export function nextToFile(state: KeeperState): Request[] {
  return state.inbox.slice(0, FILED_AT_ONCE).map((each) => ({ ...each, processType: 'Full', signal: true }));
}

/** An upper bound. The workflow sandbox has only a slow TextEncoder. */
const countBytes = (value: unknown): number => JSON.stringify(value).replace(/[^ -~]/g, '...').length;

/** Removes the first `filed` requests, and then repeats: those with the same ID, and equal signals without one. */
export function tidyInbox(state: KeeperState, filed: number): void {
  const keyOf = ({ id, ...rest }: Request): string => (id.startsWith(UNNAMED) ? JSON.stringify(rest) : id);
  state.inbox = [...new Map(state.inbox.slice(filed).map((request) => [keyOf(request), request])).values()];
  state.inboxBytes = countBytes(state.inbox);
}

export function acceptRelease(state: KeeperState, release: Release, recoveryMs: number): void {
  const { workflowId, problem, complete, outage, refusals } = release;
  trackIncidents(state, state.database, upgradeRelease(release));
  if (state.holder === workflowId) state.holder = undefined;
  for (const message of refusals) note(state, `A request was refused: ${message}`);
  if (problem) note(state, `Pass ${workflowId} failed: ${problem.message.split('\n')[0]}`);
  if (!complete && !outage) return;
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
