import {
  ApplicationFailure,
  isCancellation,
  TemporalFailure,
  TerminatedFailure,
  TimeoutFailure,
} from '@temporalio/workflow';
import { Failure, parseFailureKind } from '../common/failure.ts';
import { clip } from '../common/text.ts';
import type { DatabaseResult, Problem } from '../contracts/passes.ts';

function findRoot(error: unknown): unknown {
  return error instanceof TemporalFailure && !(error instanceof ApplicationFailure) && error.cause
    ? findRoot(error.cause)
    : error;
}

/** The cause behind Temporal's wrappers. Any other error is a bug, and is rethrown so that the workflow waits for a fix. */
export function toProblem(error: unknown): Problem {
  if (isCancellation(error)) return { kind: 'Failed', message: 'Cancelled.' };
  const root = findRoot(error);
  if (root instanceof Failure) return { kind: root.kind, message: root.message };
  if (root instanceof TimeoutFailure) return { kind: 'Unreachable', message: 'The worker stopped answering.' };
  if (root instanceof TerminatedFailure) return { kind: 'Failed', message: 'Terminated.' };
  if (!(root instanceof TemporalFailure)) throw error;
  return { kind: root instanceof ApplicationFailure ? parseFailureKind(root.type) : 'Failed', message: root.message };
}

/** The result that a failed child workflow carries. */
export function readDetail<Result>(error: unknown): Result | undefined {
  const root = findRoot(error);
  return root instanceof ApplicationFailure ? (root.details?.[0] as Result | undefined) : undefined;
}

export function toFailure({ kind, message }: Problem, detail?: unknown): ApplicationFailure {
  return ApplicationFailure.create({ type: kind, message, nonRetryable: true, details: detail ? [detail] : [] });
}

/** One problem for all that failed, led by the first cause. */
export function overallProblem(results: DatabaseResult[]): Problem | undefined {
  const problems = results.flatMap(({ problem, groups }) => [problem, ...groups.map((group) => group.problem)]);
  const distinct = [...new Map(problems.flatMap((each) => (each ? [[each.message, each] as const] : []))).values()];
  return (
    distinct[0] && { kind: distinct[0].kind, message: clip(distinct.map((each) => each.message).join('\n'), 4000) }
  );
}
