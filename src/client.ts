// The package's entry: a typed client for programs that already have a connection to Temporal.
import { randomUUID } from 'node:crypto';
import type { Client, WorkflowHandle } from '@temporalio/client';
import { hasKeeper, setPaused } from './contracts/keeper-client.ts';
import { DEFAULT_TASK_QUEUE, type PassInput, type PassResult } from './contracts/passes.ts';
import type { ProcessRequest, ProcessResult } from './contracts/requests.ts';
import type { masterRefresh, processRequest } from './workflows/index.ts';

export type { DatabaseResult, GroupResult, PassInput, PassResult } from './contracts/passes.ts';
export type { ProcessRequest, ProcessResult } from './contracts/requests.ts';

export class Cubekeeper {
  constructor(
    private readonly temporal: Client,
    private readonly taskQueue = DEFAULT_TASK_QUEUE,
  ) {}

  /** Waits for the answer, whose `returnCode` is 0 on success. It rejects only if the request could not be filed. */
  async process(request: ProcessRequest): Promise<ProcessResult> {
    return (await this.startProcess(request)).result();
  }

  /** Waits for one pass. If that fails, it rejects with a WorkflowFailedError whose cause says why. */
  async refresh(input: PassInput = {}): Promise<PassResult> {
    return (await this.startRefresh(input)).result();
  }

  startProcess(request: ProcessRequest): Promise<WorkflowHandle<typeof processRequest>> {
    return this.temporal.workflow.start('processRequest', { ...this.options('request'), args: [request] });
  }

  startRefresh(input: PassInput = {}): Promise<WorkflowHandle<typeof masterRefresh>> {
    return this.temporal.workflow.start('masterRefresh', { ...this.options('manual'), args: [input] });
  }

  /** A pass that is running ends as usual. Later ones wait. It rejects if no worker knows the database. */
  pause(database: string): Promise<void> {
    return this.setPaused(database, true);
  }

  resume(database: string): Promise<void> {
    return this.setPaused(database, false);
  }

  private async setPaused(database: string, paused: boolean): Promise<void> {
    const { temporal, taskQueue } = this;
    if ((await setPaused(temporal, taskQueue, database, paused)) || (await hasKeeper(temporal, taskQueue, database)))
      return;
    throw new Error(
      `No worker on the task queue "${taskQueue}" has confirmed that "${database}" is a database of its config.`,
    );
  }

  private options(kind: string): { taskQueue: string; workflowId: string } {
    return { taskQueue: this.taskQueue, workflowId: `${this.taskQueue}-${kind}-${randomUUID()}` };
  }
}
