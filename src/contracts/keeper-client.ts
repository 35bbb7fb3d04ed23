// How everything outside a workflow reaches a keeper, starting it if need be.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, WorkflowFailedError, WorkflowNotFoundError, type WorkflowStartOptions } from '@temporalio/client';
import { badInput } from '../common/failure.ts';
import { keeperId, type KeeperStatus } from './keeper.ts';

const PAUSE_PATIENCE_MS = 5000;

export async function signalKeeper(
  client: Client,
  taskQueue: string,
  database: string,
  signal: 'wake' | 'greet' | 'askForTurn' | 'pause' | 'resume' | 'reprocess',
  ...signalArgs: unknown[]
): Promise<void> {
  await client.workflow.signalWithStart('databaseKeeper', {
    ...keeperOptions(taskQueue, database),
    signal,
    signalArgs,
  });
}

/**
 * Pauses or resumes, and says whether that is on record in the control tables. If no worker answers in time, the signal
 * waits for one, which an Update would not. It throws if a worker knows no such database.
 */
export async function setPaused(
  client: Client,
  taskQueue: string,
  database: string,
  paused: boolean,
): Promise<boolean> {
  await signalKeeper(client, taskQueue, database, paused ? 'pause' : 'resume');
  const keeper = client.workflow.getHandle(keeperId(taskQueue, database));
  for (const deadline = Date.now() + PAUSE_PATIENCE_MS; Date.now() < deadline; await sleep(50)) {
    const status = await client
      .withDeadline(deadline, () => keeper.query<KeeperStatus>('status'))
      .catch(() => undefined);
    if (status?.pauseStored) return true;
    if ((await keeper.describe()).status.name === 'FAILED') await keeper.result().catch(rethrowCause);
  }
  return false;
}

function rethrowCause(error: unknown): never {
  let cause = error;
  while (cause instanceof Error && cause.cause) cause = cause.cause;
  throw error instanceof WorkflowFailedError ? badInput((cause as Error).message) : error;
}

/** Whether a worker has run this keeper without failing it, which shows that the database is in its config. */
export async function hasKeeper(client: Client, taskQueue: string, database: string): Promise<boolean> {
  try {
    const keeper = client.workflow.getHandle(keeperId(taskQueue, database));
    const { events } = await keeper.fetchHistory();
    const taken = events!.some(
      (event) =>
        event.workflowTaskCompletedEventAttributes ??
        event.workflowExecutionStartedEventAttributes?.continuedExecutionRunId,
    );
    return taken && !events!.at(-1)!.workflowExecutionFailedEventAttributes;
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return false;
    throw error;
  }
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
    staticSummary: 'Gives out turns. Takes reprocess, pause and resume, as signals or Updates.',
  };
}
