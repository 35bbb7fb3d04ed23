import {
  allHandlersFinished,
  condition,
  continueAsNew,
  defineSignal,
  isCancellation,
  ParentClosePolicy,
  ChildWorkflowCancellationType,
  patched,
  setDefaultSignalHandler,
  setHandler,
  startChild,
  workflowInfo,
} from '@temporalio/workflow';
import { clip, suggest } from '../common/text.ts';
import type { Release } from '../contracts/keeper.ts';
import type { ProcessRequest } from '../contracts/requests.ts';
import type { Timeouts } from '../contracts/timeouts.ts';
import { showLines } from './details.ts';
import {
  acceptPause,
  acceptRelease,
  acceptReprocess,
  addToInbox,
  describeKeeper,
  initialState,
  type KeeperState,
  nextToFile,
  note,
  tidyInbox,
} from './keeper-state.ts';
import { KeeperUpdates, type UpdateTarget } from './keeper-updates.ts';
import { masterRefresh } from './master.ts';
import { toFailure, toProblem } from './problems.ts';
import { brief, local, once } from './profiles.ts';
import { askForTurn, greet, pause, release, reprocess, resume, status, tell, turn, wake } from './signals.ts';

/** How long a pass for requests waits for more of them: after the last one, and in all. */
const GATHER_MS = 1500;
const LONGEST_GATHER_MS = 10_000;
/** Far below Temporal's limits of 10,000 signals and 51,200 events in a run. */
const MOST_EVENTS = 1000;
/** A run goes on a little longer to answer an open Update. */
const MOST_EVENTS_WITH_UPDATES = 1200;

/** One for each database, under a fixed ID. It gives out turns, and starts passes for signals and requests. */
export async function databaseKeeper(given?: Partial<KeeperState>): Promise<never> {
  if (typeof given?.database !== 'string') {
    throw toFailure({
      kind: 'BadInput',
      message: 'The worker starts a keeper for each database. Start masterRefresh instead.',
    });
  }
  const state = initialState({ ...given, database: given.database });
  const updates = new KeeperUpdates(state);
  const starting = createKeeper(state, updates);
  updates.listen(starting);
  const keeper = await starting;
  while (!isRunFull(updates)) await keeper.step();
  // Unfiled signals go along in the state. In a burst, waiting to file them could reach the run's limit of signals.
  if (!allHandlersFinished()) await updates.endAll();
  return continueAsNew<typeof databaseKeeper>(state);
}

/** It fails if the worker's config has no such database. */
async function createKeeper(state: KeeperState, updates: KeeperUpdates): Promise<Keeper> {
  const { databases, pace: timeouts } = await local.lookUpDatabases({ database: state.database });
  state.database = databases[0]!;
  return new Keeper(state, timeouts, updates);
}

function isRunFull(updates: KeeperUpdates): boolean {
  const { historyLength, continueAsNewSuggested } = workflowInfo();
  return continueAsNewSuggested || historyLength >= (updates.waiting ? MOST_EVENTS_WITH_UPDATES : MOST_EVENTS);
}

const isDue = (time?: number): boolean => time !== undefined && time <= Date.now();

class Keeper implements UpdateTarget {
  /** How many signals this run has taken. It numbers those that come without an ID. */
  private signals = 0;
  private updatesWithoutId = 0;
  /** Tells whether a pause or a resume came while the last one was being stored. */
  private pauseChanges = 0;
  private passes = 0;
  /** Passes that have asked for a turn, and not yet heard why they must wait. */
  private untold: string[] = [];
  /** The earliest times to file the inbox, send an alert, store the pause, and check on the holder of the turn. */
  private fileAt = 0;
  private alertAt = 0;
  private syncAt = 0;
  private watchAt = 0;
  /** How often the holder has been checked on. The wait grows with it. */
  private watched = 0;
  /** A pass for requests starts at `until`, which each new request puts off, but not beyond `latest`. */
  private gather = { until: 0, latest: 0 };

  constructor(
    private readonly state: KeeperState,
    private readonly timeouts: Timeouts,
    private readonly updates: KeeperUpdates,
  ) {
    const handlers = new Map<string, (input: never) => unknown>([
      [reprocess.name, (typed) => acceptReprocess(state, typed, `${workflowInfo().runId}-${this.signals}`)],
      [pause.name, () => this.setPaused(true)],
      [resume.name, () => this.setPaused(false)],
      [greet.name, () => (this.syncAt = 0)],
      [wake.name, () => this.wake()],
      [askForTurn.name, (workflowId) => this.enqueue(workflowId)],
      [
        release.name,
        (sent?: Release) => Array.isArray(sent?.refusals) && acceptRelease(state, sent, timeouts.recoveryMs),
      ],
    ]);
    const handle = (name: string, input?: unknown): void => {
      this.signals++;
      const handler = handlers.get(name);
      if (handler) return void handler(input as never);
      const typed = clip(name, 40);
      note(state, `There is no signal "${typed}". ${suggest(typed, ['reprocess', 'pause', 'resume'])}`);
    };
    // Set first, so that signals which already wait are handled in the order sent. Named handlers would sort them by name.
    setDefaultSignalHandler(handle);
    // These make the Temporal UI offer the names.
    for (const name of handlers.keys()) setHandler(defineSignal<[unknown]>(name), (input) => handle(name, input));
    setHandler(status, () => ({
      text: describeKeeper(state).join('\n'),
      paused: state.paused,
      pauseStored: state.pauseRecord === 'stored',
    }));
  }

  /** Does the most urgent thing that is due, or waits for one. */
  async step(): Promise<void> {
    const { state } = this;
    showLines(describeKeeper(state));
    const free = !state.holder && !state.paused;
    if (this.isPauseUnsynced() && isDue(this.syncAt)) return this.syncPause();
    if (state.inbox.length > 0 && isDue(this.fileAt)) {
      await this.file();
      // Go on to a pass that can start, or an endless stream of signals would hold up the turns.
      if (!free || state.paused || !(state.wanted || state.waiting.length > 0)) return;
    }
    if (free && state.waiting.length > 0) return this.grant();
    if (state.outbox.length > 0 && isDue(this.alertAt)) return this.alert();
    if (free && isDue(state.recoverAt)) return this.startPass('recovery');
    if (free && state.wanted && isDue(this.gather.until)) return this.startPass('requests');
    if (this.untold.length > 0) return this.explainWait();
    if (state.holder && isDue(this.watchAt)) return this.watch(state.holder);
    return this.waitForWork(free);
  }

  setPaused(paused: boolean): void {
    acceptPause(this.state, paused);
    this.pauseChanges++;
    this.syncAt = 0;
  }

  /** For an Update. Its caller waits, so it is filed at once, even after a failure to file. */
  addRequest(request: ProcessRequest): string {
    const id = request.id ?? `update-${workflowInfo().runId}-${++this.updatesWithoutId}`;
    addToInbox(this.state, id, request);
    this.fileAt = 0;
    return id;
  }

  /** Until a signal or an Update comes, or the next thing falls due. */
  private async waitForWork(free: boolean): Promise<void> {
    const { state, signals, updates } = this;
    const { taken } = updates;
    const times = [
      this.isPauseUnsynced() && this.syncAt,
      state.holder && this.watchAt,
      state.inbox.length > 0 && this.fileAt,
      state.outbox.length > 0 && this.alertAt,
      free && state.wanted && this.gather.until,
      free && state.recoverAt,
    ];
    const next = Math.min(...times.filter((time) => typeof time === 'number'));
    const called = (): boolean => this.signals !== signals || updates.taken !== taken;
    await (next === Infinity ? condition(called) : condition(called, Math.max(1, next - Date.now())));
  }

  private isPauseUnsynced(): boolean {
    return this.state.pauseRecord !== 'stored' && patched('stored-pause');
  }

  /** Stores the last pause or resume. A new keeper reads what is stored instead; until then, `beginPass` checks it. */
  private async syncPause(): Promise<void> {
    const { state, pauseChanges, updates } = this;
    const { database, paused: wanted, pauseRecord } = state;
    const callers = updates.takePauses();
    this.syncAt = Date.now() + this.timeouts.heartbeatMs / 3;
    try {
      const paused = await once(this.timeouts).syncPause(database, pauseRecord === 'unsaved' ? wanted : null);
      if (this.pauseChanges === pauseChanges) Object.assign(state, { paused, pauseRecord: 'stored' });
      updates.answerPauses(callers, wanted);
    } catch (error) {
      if (isCancellation(error)) throw error;
      updates.answerPauses(callers, wanted, toProblem(error));
    }
  }

  /** Moves requests from the inbox to the request table. While that is out of reach, they stay here. */
  private async file(): Promise<void> {
    const { state } = this;
    const requests = nextToFile(state);
    try {
      await brief(this.timeouts).fileRequests(requests);
      tidyInbox(state, requests.length);
      state.wanted = true;
      this.updates.answerFiled();
    } catch (error) {
      if (isCancellation(error)) throw error;
      const problem = toProblem(error);
      note(state, `Signals are kept until they can be filed: ${problem.message}`);
      tidyInbox(state, 0);
      this.fileAt = Date.now() + this.timeouts.recoveryMs;
      this.updates.failUnfiled(problem);
    }
  }

  /** A lone request is served at once. One that comes during a pass is often part of a burst, so the rest may join it. */
  private wake(): void {
    const now = Date.now();
    this.state.wanted = true;
    if (now >= this.gather.until && !this.state.holder) return;
    const latest = now < this.gather.until ? this.gather.latest : now + LONGEST_GATHER_MS;
    this.gather = { until: Math.min(now + GATHER_MS, latest), latest };
  }

  private async alert(): Promise<void> {
    const { state } = this;
    const [alert] = state.outbox;
    try {
      await brief(this.timeouts).sendAlert(alert!);
      state.outbox = state.outbox.filter((each) => each !== alert);
    } catch (error) {
      if (isCancellation(error)) throw error;
      note(state, `An alert is kept until it can be sent: ${toProblem(error).message}`);
      this.alertAt = Date.now() + this.timeouts.recoveryMs;
    }
  }

  private enqueue(workflowId: unknown): void {
    const { state } = this;
    if (typeof workflowId !== 'string' || !workflowId) return;
    this.syncAt = 0;
    // The holder itself asks if it has not yet heard of its turn, or is a new run under the same ID. It goes first.
    if (state.holder === workflowId) {
      state.holder = undefined;
      state.waiting.unshift(workflowId);
    } else if (!state.waiting.includes(workflowId)) {
      state.waiting.push(workflowId);
      this.untold.push(workflowId);
    }
  }

  private hold(workflowId: string): void {
    this.state.holder = workflowId;
    this.watched = 0;
    this.watchAt = Date.now() + this.timeouts.heartbeatMs / 3;
  }

  private async grant(): Promise<void> {
    const next = this.state.waiting.shift()!;
    this.untold = this.untold.filter((each) => each !== next);
    this.hold(next);
    if (!(await tell(next, turn, 'granted'))) this.state.holder = undefined;
  }

  private async explainWait(): Promise<void> {
    const answer = this.state.paused ? 'paused' : 'waiting';
    await Promise.all(this.untold.splice(0).map((workflowId) => tell(workflowId, turn, answer)));
  }

  private async startPass(reason: 'requests' | 'recovery'): Promise<void> {
    const { state } = this;
    const forRequests = reason === 'requests';
    const { workflowId: own, runId } = workflowInfo();
    const workflowId = `${own}-${reason}-${runId.slice(-12)}-${++this.passes}`;
    state.wanted = false;
    if (!forRequests) state.recoverAt = undefined;
    this.hold(workflowId);
    // It outlives this run, which may continue as new at any time.
    await startChild(masterRefresh, {
      workflowId,
      args: [{ database: state.database }, { forRequests, holdsTurn: true }],
      parentClosePolicy: ParentClosePolicy.ABANDON,
      cancellationType: ChildWorkflowCancellationType.ABANDON,
      staticSummary: forRequests ? 'A pass for signals and requests' : 'A pass after an outage',
    });
  }

  /** A turn never ends on a timer: only when its holder gives it up, or is seen to have closed. */
  private async watch(holder: string): Promise<void> {
    const closed = await brief(this.timeouts)
      .hasClosed(holder)
      .catch((error: unknown) => {
        if (isCancellation(error)) throw error;
        return false;
      });
    this.watchAt = Date.now() + (this.timeouts.heartbeatMs / 3) * Math.min(++this.watched, 6);
    // A pass that closed without releasing its turn may have left requests unanswered.
    if (closed && this.state.holder === holder) Object.assign(this.state, { holder: undefined, wanted: true });
  }
}
