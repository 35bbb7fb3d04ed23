import { continueAsNew, isCancellation, sleep, workflowInfo } from '@temporalio/workflow';
import { showLines } from './details.ts';
import type { ProcessRequest, ProcessResult } from './messages.ts';
import { failureOf, problemOf } from './problems.ts';
import { brief, durable, local } from './profiles.ts';
import { readProcessRequest } from './typed-input.ts';

const FIRST_LOOK_MS = 300;
const LONGEST_LOOK_MS = 10_000;

/** Files a request and returns its answer, so that a caller needs Temporal alone, and no login to the warehouse. */
export async function processRequest(typed: unknown): Promise<ProcessResult> {
  try {
    const request = readProcessRequest(typed);
    return await serve({ ...request, id: request.id ?? workflowInfo().firstExecutionRunId });
  } catch (error) {
    throw isCancellation(error) ? error : failureOf(problemOf(error));
  }
}

async function serve(request: ProcessRequest): Promise<ProcessResult> {
  const { pace } = await local.lookUpDatabases({});
  const { id, database } = await brief(pace).submitRequest(request);
  showLines([`Waiting for a pass of ${database} to answer request ${id}.`]);
  for (let wait = FIRST_LOOK_MS; ; wait = Math.min(wait * 1.5, LONGEST_LOOK_MS)) {
    await sleep(wait);
    const answer = await durable(pace).readAnswer(id);
    if (answer) return { id, database, ...answer };
    if (workflowInfo().continueAsNewSuggested) await continueAsNew<typeof processRequest>(request);
  }
}
