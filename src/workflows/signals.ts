import {
  defineQuery,
  defineSignal,
  defineUpdate,
  getExternalWorkflowHandle,
  isCancellation,
  type SignalDefinition,
} from '@temporalio/workflow';
import type { KeeperStatus, Release } from '../contracts/keeper.ts';
import type { Outcome, Progress } from '../contracts/passes.ts';

// For users. The input is `unknown` because it is whatever someone typed.
export const reprocess = defineSignal<[unknown]>('reprocess');
export const pause = defineSignal('pause');
export const resume = defineSignal('resume');
export const progress = defineQuery<Progress>('progress');
export const status = defineQuery<KeeperStatus>('status');

// The same three as Updates, for a caller that wants an answer.
export const reprocessUpdate = defineUpdate<string, [unknown]>('reprocess');
export const pauseUpdate = defineUpdate<void, [unknown?]>('pause');
export const resumeUpdate = defineUpdate<void, [unknown?]>('resume');

// Internal, from a worker to a keeper.
/** The request table has something new. */
export const wake = defineSignal('wake');
/** A worker has started, so a pause that is not yet stored can be tried again. */
export const greet = defineSignal('greet');

// Internal, between a pass and its keeper.
export const askForTurn = defineSignal<[workflowId: string]>('askForTurn');
export const turn = defineSignal<['granted' | 'paused' | 'waiting']>('turn');
export const release = defineSignal<[Release]>('release');

// Internal, between a pass and its children.
export const ready = defineSignal<[key: string]>('ready');
export const outcome = defineSignal<[Outcome]>('outcome');

/** Signals another workflow. False if that one has closed. */
export async function tell<Args extends unknown[]>(
  workflowId: string,
  signal: SignalDefinition<Args>,
  ...args: Args
): Promise<boolean> {
  try {
    await getExternalWorkflowHandle(workflowId).signal(signal, ...args);
    return true;
  } catch (error) {
    if (isCancellation(error)) throw error;
    return false;
  }
}
