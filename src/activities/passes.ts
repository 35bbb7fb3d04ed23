// The two ends of a pass.
import { sum, unique } from '../common/collections.ts';
import { badInput } from '../common/failure.ts';
import { groupLabel } from '../common/text.ts';
import { parseInstant } from '../config/dates.ts';
import { lockDatabase, nextEpoch } from '../warehouse/control/epoch.ts';
import { noteOutcome, readGroups } from '../warehouse/control/groups.ts';
import { epochOfRun, log, logPassEnd, logPassStart, prune, type Run } from '../warehouse/control/logs.ts';
import { dropBatches } from '../warehouse/control/seal.ts';
import { compactStale } from '../warehouse/control/stale.ts';
import type { DatabaseResult, Pass, PassInput } from '../workflows/messages.ts';
import { fence } from './commit/view.ts';
import { answerClaimed, takeUpRequests } from './requests.ts';
import { installedGroups, selectGroups } from './selection.ts';
import { databaseIn, type Services } from './services.ts';

/** Temporal allows a workflow 2,000 pending children. */
const MOST_GROUPS = 1000;

export interface PassOrder extends Run {
  input: PassInput;
  /** Workflow time, in milliseconds. */
  now: number;
  /** `requests` refreshes only what was asked for; `all` refreshes the input's groups as well; `none` only those. */
  serves: 'requests' | 'all' | 'none';
  /** Of a pass that goes on where another stopped. */
  only?: string[];
}

export interface Opening {
  pass: Pass;
  groups: { key: string; label: string; staged: boolean }[];
  /** Dimensions or indexes are owed, whatever the groups plan. */
  owing: boolean;
  /** No child may be left for a later Batch. */
  together: boolean;
  warnings: string[];
  refusals: string[];
}

export function asOfFor(services: Services, database: string, input: PassInput, now: number): number {
  return input.asOf ? parseInstant(input.asOf, databaseIn(services.config, database).timeZone) : now;
}

/** Takes a new epoch, ends any earlier writer, and looks up the active measure groups and the open requests. */
export async function beginPass(services: Services, order: PassOrder): Promise<Opening> {
  const { database, workflowId, runId, input } = order;
  const installed = await installedGroups(services, database);
  if (installed.length > MOST_GROUPS)
    throw badInput(`"${database}" has more measure groups than the limit of ${MOST_GROUPS}.`);
  const asOf = asOfFor(services, database, input, order.now);
  const epoch = await services.warehouse.transaction(async (tx) => {
    const ledger = await lockDatabase(tx, database);
    // A repeated attempt keeps its run's epoch, even if that is no longer the current one.
    const taken = await epochOfRun(tx, runId);
    if (taken !== undefined) return taken;
    const quirks = input.audit ? {} : ledger.state.quirks;
    const next = await nextEpoch(tx, database, { ...ledger, state: { ...ledger.state, quirks } });
    await logPassStart(tx, order, next);
    return next;
  });
  const pass = { database, epoch, workflowId, asOf, audit: input.audit, confirmDrop: input.confirmDrop };
  await fence(services, pass);
  const model = await services.olap(database).readModel();
  const selected = order.serves === 'requests' ? { groups: [], warnings: [] } : selectGroups(installed, model, input);
  const { keys, refusals, state } = await takeUpRequests(services, pass, { installed, model }, order.serves !== 'none');
  const own = selected.groups.filter((group) => order.only?.includes(groupLabel(group)) ?? true);
  const groups = unique([...own, ...installed.filter((group) => group.active && keys.has(group.key))]);
  const ordered = Object.values(state.ordered);
  return {
    pass,
    groups: groups.map((group) => ({
      key: group.key,
      label: groupLabel(group),
      staged: Boolean(group.settings.staging),
    })),
    owing: ordered.length + state.reindex.length > 0,
    together: ordered.includes('Full'),
    warnings: selected.warnings,
    refusals,
  };
}

/** Ends the epoch, so that no late attempt can write; answers requests; and clears up. Safe to repeat. */
export async function finishPass(
  services: Services,
  order: Omit<PassOrder, 'input' | 'now'>,
  result: DatabaseResult,
): Promise<void> {
  const { warehouse } = services;
  const { database, runId } = order;
  await warehouse.transaction(async (tx) => {
    const ledger = await lockDatabase(tx, database);
    if ((await epochOfRun(tx, runId)) !== ledger.epoch) return;
    await nextEpoch(tx, database, ledger);
    const installed = await readGroups(tx, database);
    const byLabel = new Map(installed.map((group) => [groupLabel(group), group]));
    const results = result.groups.flatMap((each) =>
      byLabel.has(each.group) ? [{ ...each, installed: byLabel.get(each.group)! }] : [],
    );
    const failed = results.filter((each) => each.problem);
    await noteOutcome(
      tx,
      results.filter((each) => !each.problem).map((each) => each.installed.key),
      undefined,
    );
    for (const { installed: group, problem } of failed) await noteOutcome(tx, [group.key], problem!.message);
    await log(tx, order, [
      ...failed.map((each) => ({
        group: each.installed,
        action: 'refresh',
        failed: true,
        message: each.problem!.message,
      })),
      ...(result.problem ? [{ action: 'pass', failed: true, message: result.problem.message }] : []),
    ]);
    if (order.serves !== 'none') {
      await answerClaimed(tx, result, new Map(results.map((each) => [each.installed.key, each])), ledger.state);
    }
    const problem = result.problem ?? failed[0]?.problem;
    const rowsLoaded = sum(results, (each) => each.rowsLoaded);
    await logPassEnd(tx, runId, {
      status: problem ? 'failed' : 'done',
      commits: ledger.state.commits,
      rowsLoaded,
      message: problem?.message,
    });
    await compactStale(
      tx,
      installed.map((group) => group.key),
    );
    // A write in doubt may still be reading a copy. The next pass fences it, and drops that copy too.
    if (!ledger.session) await dropBatches(tx, database);
    await prune(tx);
  });
}
