import {
  defineQuery,
  defineSignal,
  getExternalWorkflowHandle,
  isCancellation,
  type SignalDefinition,
} from '@temporalio/workflow';
import type { KeeperStatus, Outcome, Progress, Release } from '../contracts/passes.ts';

// For people, so they take whatever is typed.
export const reprocess = defineSignal<[unknown]>('reprocess');
export const pause = defineSignal('pause');
export const resume = defineSignal('resume');
export const progress = defineQuery<Progress>('progress');
export const status = defineQuery<KeeperStatus>('status');

// Between a pass and its keeper.
export const wake = defineSignal('wake');
export const greet = defineSignal('greet');
export const askForTurn = defineSignal<[workflowId: string]>('askForTurn');
export const turn = defineSignal<['granted' | 'paused' | 'waiting']>('turn');
export const release = defineSignal<[Release]>('release');

// Between a pass and its children.
export const ready = defineSignal<[key: string]>('ready');
export const outcome = defineSignal<[Outcome]>('outcome');

/** False if that workflow has closed. */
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
