// How everything outside a workflow reaches a keeper, starting it if need be.
import type { Client, WorkflowStartOptions } from '@temporalio/client';
import { keeperId } from './messages.ts';

export async function signalKeeper(
  client: Client,
  taskQueue: string,
  database: string,
  signal: 'wake' | 'askForTurn' | 'pause' | 'resume' | 'reprocess',
  ...signalArgs: unknown[]
): Promise<void> {
  await client.workflow.signalWithStart('databaseKeeper', {
    ...keeperOptions(taskQueue, database),
    signal,
    signalArgs,
  });
}

/** Makes the keeper start a pass for the requests that are open. */
export function wakeKeeper(client: Client, taskQueue: string, database: string): Promise<void> {
  return signalKeeper(client, taskQueue, database, 'wake');
}

/** So that there is a workflow to signal in the Temporal UI. */
export async function startKeeper(client: Client, taskQueue: string, database: string): Promise<void> {
  await client.workflow.start('databaseKeeper', {
    ...keeperOptions(taskQueue, database),
    workflowIdConflictPolicy: 'USE_EXISTING',
  });
}

function keeperOptions(taskQueue: string, database: string): WorkflowStartOptions {
  return {
    workflowId: keeperId(taskQueue, database),
    taskQueue,
    args: [{ database }],
    // One task may have to take in thousands of signals.
    workflowTaskTimeout: '30s',
    staticSummary: 'Gives out turns. Takes the signals reprocess, pause and resume.',
  };
}
