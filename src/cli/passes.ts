// Starting a pass, and waiting for its result.
import { ApplicationFailure, WorkflowFailedError, type WorkflowHandle } from '@temporalio/client';
import { Cubekeeper } from '../client.ts';
import { parseFailureKind } from '../common/failure.ts';
import type { DatabaseResult, PassInput, PassResult, Problem } from '../contracts/passes.ts';
import { describeResult } from '../contracts/results.ts';
import { columns } from './output.ts';
import type { Temporal } from './temporal.ts';

export const PASS_WORKFLOW = 'masterRefresh';

export interface PassOutcome extends PassResult {
  problem?: Problem;
}

export function startPass({ client, taskQueue }: Temporal, input: PassInput): Promise<WorkflowHandle> {
  return new Cubekeeper(client, taskQueue).startRefresh(input);
}

/** A pass that failed still says what it did. */
export async function awaitOutcome(handle: WorkflowHandle): Promise<PassOutcome> {
  try {
    return await handle.result();
  } catch (error) {
    if (!(error instanceof WorkflowFailedError)) throw error;
    const { cause } = error;
    if (!(cause instanceof ApplicationFailure)) {
      const message = `Pass ${handle.workflowId} did not finish: ${cause?.message ?? error.message}`;
      return { databases: [], problem: { kind: 'Failed', message } };
    }
    const kind = parseFailureKind(cause.type);
    const { databases = [] } = (cause.details?.[0] ?? {}) as Partial<PassResult>;
    return { databases, problem: { kind, message: cause.message } };
  }
}

export function describeDatabase(result: DatabaseResult): string[] {
  return describeResult(result, columns);
}
