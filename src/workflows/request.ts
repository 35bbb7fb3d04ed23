import { continueAsNew, isCancellation, sleep, workflowInfo } from '@temporalio/workflow';
import type { ProcessRequest, ProcessResult } from '../contracts/requests.ts';
import { readProcessRequest } from '../contracts/typed-input.ts';
import { showLines } from './details.ts';
import { toFailure, toProblem } from './problems.ts';
import { brief, durable, local } from './profiles.ts';

const FIRST_LOOK_MS = 300;
const LONGEST_LOOK_MS = 10_000;

/** Files a request and returns its answer, so that a caller needs Temporal alone, and no login to the warehouse. */
export async function processRequest(typed: unknown): Promise<ProcessResult> {
  try {
    const request = readProcessRequest(typed);
    return await serve({ ...request, id: request.id ?? workflowInfo().firstExecutionRunId });
  } catch (error) {
    throw isCancellation(error) ? error : toFailure(toProblem(error));
  }
}

async function serve(request: ProcessRequest): Promise<ProcessResult> {
  const { pace: timeouts } = await local.lookUpDatabases({});
  const { id, database } = await brief(timeouts).submitRequest(request);
  showLines([`Waiting for a pass of ${database} to answer request ${id}.`]);
  for (let wait = FIRST_LOOK_MS; ; wait = Math.min(wait * 1.5, LONGEST_LOOK_MS)) {
    await sleep(wait);
    const answer = await durable(timeouts).readAnswer(id);
    if (answer) return { id, database, ...answer };
    if (workflowInfo().continueAsNewSuggested) await continueAsNew<typeof processRequest>(request);
  }
}
