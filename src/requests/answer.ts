// A request's last step: the pass that ends writes its return code and message.
import { sum } from '../common/collections.ts';
import { EXIT_CODES, isTransient } from '../common/failure.ts';
import { count } from '../common/text.ts';
import type { DatabaseResult, GroupResult, Problem } from '../contracts/passes.ts';
import type { Scope } from '../ledger/formats/scope.ts';
import { type Answer, answerRequests, findAnswer, openRequests } from '../ledger/requests.ts';
import type { DatabaseState } from '../planning/database-state.ts';
import type { Services } from '../services/services.ts';
import type { Db } from '../warehouse/db.ts';

/** Each request gets the outcome of its own objects. One whose rows are not all loaded waits for the next pass. */
export async function answerClaimed(
  tx: Db,
  result: DatabaseResult,
  groups: Map<string, GroupResult>,
  state: DatabaseState,
): Promise<void> {
  // A pass that could not begin fails the queued requests too. Those from the keeper wait, unless the set-up is at fault.
  const failsQueued = (signal?: boolean): boolean =>
    result.asOf === undefined && (!signal || result.problem?.kind === 'BadInput');
  const answers = (await openRequests(tx, result.database)).flatMap(({ id, scope, signal }) => {
    if (!scope && !failsQueued(signal)) return [];
    const own = (scope?.groups ?? []).flatMap((key) => groups.get(key) ?? []);
    const problem = scope ? problemIn(scope, own, result, state) : result.problem;
    if (signal && isTransient(problem?.kind)) return [];
    if (problem) return [{ id, returnCode: EXIT_CODES[problem.kind], message: problem.message }];
    if (own.some((each) => each.unfinished === 'backlog')) return [];
    return [{ id, returnCode: 0, message: describeDone(scope!, own) }];
  });
  await answerRequests(tx, answers);
}

/** Only what befell the request's own objects, or stopped the whole pass. */
function problemIn(
  scope: Scope,
  own: GroupResult[],
  { problem }: DatabaseResult,
  state: DatabaseState,
): Problem | undefined {
  const failures = [
    ...scope.dimensions.map((id) => state.dimensionsFailed[id]),
    ...[...scope.groups, ...(scope.others ?? [])].map((group) => state.groupsFailed[group]),
  ];
  const message = failures.find(Boolean);
  const found =
    own.find((each) => each.problem)?.problem ?? (message ? { kind: 'Failed' as const, message } : undefined);
  if (found || (problem && !problem.partial)) return found ?? problem;
  const missing = scope.groups.length - own.length;
  if (missing === 0) return undefined;
  const what = `${count(missing, 'measure group')} of the request ${missing === 1 ? 'was' : 'were'}`;
  return {
    kind: 'BadInput',
    message: `${what} made inactive or removed before a pass had refreshed it. Set is_active, and ask again.`,
  };
}

function describeDone({ dimensions, others = [], note }: Scope, own: GroupResult[]): string {
  const done = [
    dimensions.length > 0 && `${count(dimensions.length, 'dimension')} processed`,
    own.length > 0 &&
      `${count(
        sum(own, (each) => each.rowsLoaded),
        'row',
      )} loaded`,
    others.length > 0 && `${count(others.length, 'measure group')} outside the config processed`,
  ];
  return `Done: ${done.filter(Boolean).join(', ')}.${note ? ` ${note}` : ''}`;
}

export function readAnswer({ warehouse }: Services, id: string): Promise<Answer | undefined> {
  return findAnswer(warehouse, id);
}
