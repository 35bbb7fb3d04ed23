import {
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
import type { Release, Timeouts } from '../contracts/passes.ts';
import { showLines } from './details.ts';
import {
  acceptPause,
  acceptRelease,
  acceptReprocess,
  describeKeeper,
  initialState,
  type KeeperState,
  note,
  tidyInbox,
} from './keeper-state.ts';
import { masterRefresh } from './master.ts';
import { toFailure, toProblem } from './problems.ts';
import { brief, local, once } from './profiles.ts';
import { askForTurn, greet, pause, release, reprocess, resume, status, tell, turn, wake } from './signals.ts';

const GATHER_MS = 1500;
const LONGEST_GATHER_MS = 10_000;
const FILED_AT_ONCE = 1000;
/** Far below Temporal's limits of 10,000 signals and 51,200 events in a run. */
const MOST_EVENTS = 1000;

/** One for each database, under a fixed ID. It gives out turns, and starts passes for signals and requests. */
export async function databaseKeeper(given?: Partial<KeeperState>): Promise<never> {
  if (typeof given?.database !== 'string') {
    throw toFailure({
      kind: 'BadInput',
      message: 'The worker starts a keeper for each database. Start masterRefresh instead.',
    });
  }
  const state = initialState({ ...given, database: given.database });
  const { databases, pace: timeouts } = await local.lookUpDatabases({ database: state.database });
  state.database = databases[0]!;
  const keeper = new Keeper(state, timeouts);
  while (workflowInfo().historyLength < MOST_EVENTS && !workflowInfo().continueAsNewSuggested) await keeper.step();
  // At once, with unfiled signals in the state: under a burst, any wait here could reach the run's limit of signals.
  return continueAsNew<typeof databaseKeeper>(state);
}

class Keeper {
  private signals = 0;
  private passes = 0;
  /** Passes that have asked for a turn, and not yet heard why they must wait. */
  private untold: string[] = [];
  private fileAt = 0;
  private alertAt = 0;
  private syncAt = 0;
  private pauseSignals = 0;
  private gather = { until: 0, latest: 0 };
  private watchAt = 0;
  private watched = 0;

  constructor(
    private readonly state: KeeperState,
    private readonly timeouts: Timeouts,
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
    // The default handler comes first: it gets the signals that already wait in the order sent, and not by name.
    setDefaultSignalHandler(handle);
    // These make the Temporal UI offer the names.
    for (const name of handlers.keys()) setHandler(defineSignal<[unknown]>(name), (input) => handle(name, input));
    setHandler(status, () => ({
      text: describeKeeper(state).join('\n'),
      paused: state.paused,
      pauseStored: state.pauseRecord === 'stored',
    }));
  }

  /** Does the next thing that is due, or waits for one. */
  async step(): Promise<void> {
    const { state } = this;
    showLines(describeKeeper(state));
    const free = !state.holder && !state.paused;
    const due = (time?: number): boolean => time !== undefined && time <= Date.now();
    const unsynced = state.pauseRecord !== 'stored' && patched('stored-pause');
    if (unsynced && due(this.syncAt)) return this.syncPause();
    if (state.inbox.length > 0 && due(this.fileAt)) {
      await this.file();
      // An endless stream of signals must not hold up the turns.
      if (!free || state.paused || !(state.wanted || state.waiting.length > 0)) return;
    }
    if (free && state.waiting.length > 0) return this.grant();
    if (state.outbox.length > 0 && due(this.alertAt)) return this.alert();
    if (free && ((state.wanted && due(this.gather.until)) || due(state.recoverAt)))
      return this.startPass(!due(state.recoverAt));
    if (this.untold.length > 0) return this.explainWait();
    if (state.holder && due(this.watchAt)) return this.watch(state.holder);

    const times = [
      unsynced && this.syncAt,
      state.holder && this.watchAt,
      state.inbox.length > 0 && this.fileAt,
      state.outbox.length > 0 && this.alertAt,
      free && state.wanted && this.gather.until,
      free && state.recoverAt,
    ];
    const next = Math.min(...times.filter((time) => typeof time === 'number'));
    const seen = this.signals;
    const signalled = (): boolean => this.signals !== seen;
    await (next === Infinity ? condition(signalled) : condition(signalled, Math.max(1, next - Date.now())));
  }

  private setPaused(paused: boolean): void {
    acceptPause(this.state, paused);
    this.pauseSignals++;
    this.syncAt = 0;
  }

  /** Stores the last signal, or reads what an earlier keeper stored. While that fails, each pass reads it for itself. */
  private async syncPause(): Promise<void> {
    const { state, pauseSignals } = this;
    this.syncAt = Date.now() + this.timeouts.heartbeatMs / 3;
    try {
      const paused = await once(this.timeouts).syncPause(
        state.database,
        state.pauseRecord === 'unsaved' ? state.paused : null,
      );
      if (this.pauseSignals === pauseSignals) Object.assign(state, { paused, pauseRecord: 'stored' });
    } catch (error) {
      if (isCancellation(error)) throw error;
    }
  }

  /** Moves signals to the request table. While that is out of reach, they stay here. */
  private async file(): Promise<void> {
    const { state } = this;
    const requests = state.inbox
      .slice(0, FILED_AT_ONCE)
      .map((each) => ({ ...each, processType: 'Full', signal: true }));
    try {
      await brief(this.timeouts).fileRequests(requests);
      tidyInbox(state, requests.length);
      state.wanted = true;
    } catch (error) {
      if (isCancellation(error)) throw error;
      note(state, `Signals are kept until they can be filed: ${toProblem(error).message}`);
      tidyInbox(state, 0);
      this.fileAt = Date.now() + this.timeouts.recoveryMs;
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
    // The holder asks again if the grant crossed its question, or if it is a new run under the same ID.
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

  private async startPass(forRequests: boolean): Promise<void> {
    const { state } = this;
    const { workflowId: own, runId } = workflowInfo();
    const workflowId = `${own}-${forRequests ? 'requests' : 'recovery'}-${runId.slice(-12)}-${++this.passes}`;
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
    // It may have taken up requests that are still unanswered.
    if (closed && this.state.holder === holder) Object.assign(this.state, { holder: undefined, wanted: true });
  }
}
