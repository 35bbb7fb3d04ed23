// Starting a pass, and putting its result into words.
import { ApplicationFailure, WorkflowFailedError, type WorkflowHandle } from '@temporalio/client';
import { Cubekeeper } from '../client.ts';
import { sum } from '../common/collections.ts';
import { parseFailureKind } from '../common/failure.ts';
import { count } from '../common/text.ts';
import type { DatabaseResult, GroupResult, PassInput, PassResult, Problem } from '../contracts/passes.ts';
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

export function describeDatabase({ database, asOf, commits, dimensions, groups, warnings }: DatabaseResult): string[] {
  return [
    `${database}${asOf ? ` as of ${asOf}` : ''}: ${count(commits, 'commit')}`,
    ...columns([
      ...(dimensions.length > 0 ? [['Dimensions', dimensions.join(', ')]] : []),
      ...groups.map((each) => [each.group, describeWork([each])]),
    ]),
    ...warnings.map((warning) => `  Warning: ${warning}`),
  ];
}

export function describeWork(groups: GroupResult[]): string {
  const rows = (['rowsMoved', 'rowsLoaded'] as const).map(
    (key) => [sum(groups, (group) => group[key]), 'row', key === 'rowsMoved' ? 'moved' : 'loaded'] as const,
  );
  const partitions = (['appended', 'rebuilt', 'merged', 'dropped'] as const).map(
    (key) => [sum(groups, (group) => group[key]), 'partition', key] as const,
  );
  const done = [...rows, ...partitions].filter(([n]) => n > 0).map(([n, noun, verb]) => `${count(n, noun)} ${verb}`);
  if (groups.some((group) => group.problem)) done.push('failed');
  return done.join(', ') || 'up to date';
}
