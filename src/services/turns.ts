// What activities ask of Temporal's client: a turn, a pass, and whether a workflow has closed.
import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { Failure } from '../common/failure.ts';
import { signalKeeper, wakeKeeper } from '../contracts/keeper-client.ts';

export interface Temporal {
  client: Client;
  taskQueue: string;
}

async function reaching<T>(call: Promise<T>): Promise<T> {
  try {
    return await call;
  } catch (error) {
    throw new Failure('Unreachable', `Temporal: ${(error as Error).message}`);
  }
}

/** A workflow cannot start another with a signal, so an activity does. */
export function askForTurn({ client, taskQueue }: Temporal, database: string, workflowId: string): Promise<void> {
  return reaching(signalKeeper(client, taskQueue, database, 'askForTurn', workflowId));
}

export function askForPass({ client, taskQueue }: Temporal, database: string): Promise<void> {
  return reaching(wakeKeeper(client, taskQueue, database));
}

export function hasClosed({ client }: Temporal, workflowId: string): Promise<boolean> {
  const closed = async (): Promise<boolean> => {
    try {
      const { status } = await client.workflow.getHandle(workflowId).describe();
      return status.name !== 'RUNNING' && status.name !== 'CONTINUED_AS_NEW';
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return true;
      throw error;
    }
  };
  return reaching(closed());
}
