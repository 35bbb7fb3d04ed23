import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { keeperId } from '../contracts/keeper.ts';
import { within } from './within.ts';

const PATIENCE_MS = 3000;

/** Only a worker can answer a query, so without one Temporal would keep the caller waiting. */
export async function isPaused(temporal: { client: Client; taskQueue: string }, database: string): Promise<boolean> {
  const { client, taskQueue } = temporal;
  const keeper = client.workflow.getHandle(keeperId(taskQueue, database));
  // The deadline frees the call. It comes later, so that the plainer message is the one shown.
  const answer = client.withDeadline(Date.now() + 2 * PATIENCE_MS, () => keeper.query<{ paused: boolean }>('status'));
  try {
    return (await within(PATIENCE_MS, 'No worker answered through Temporal', answer)).paused;
  } catch (error) {
    // Pausing takes a keeper.
    if (error instanceof WorkflowNotFoundError) return false;
    throw error;
  }
}
