// The first step of a pass.
import { unique } from '../common/collections.ts';
import { badInput, Failure } from '../common/failure.ts';
import { groupLabel, list, sameName } from '../common/text.ts';
import { parseInstant } from '../config/dates.ts';
import type { PassInput } from '../contracts/passes.ts';
import type { BeginPassInput, BegunPass } from '../contracts/steps.ts';
import { lockDatabase, nextEpoch } from '../ledger/epoch.ts';
import { readLedgers } from '../ledger/group-ledger.ts';
import type { InstalledGroup } from '../ledger/groups.ts';
import { readInstallation } from '../ledger/installation.ts';
import { isNamed, readListedGroups } from '../ledger/listed.ts';
import { epochOfRun, lastAbandonedEpoch, logPassStart } from '../ledger/logs.ts';
import { keysWithStale } from '../ledger/stale.ts';
import type { Model } from '../olap/olap.ts';
import { takeUpRequests } from '../requests/take-up.ts';
import { installedGroups, listGroupNames, selectGroups } from '../services/selection.ts';
import { databaseIn, type Services } from '../services/services.ts';
import type { Db } from '../warehouse/db.ts';
import { fence } from './commit/database-snapshot.ts';

/** Temporal allows a workflow 2,000 pending children. */
const MOST_GROUPS = 1000;

export function asOfFor(services: Services, database: string, input: PassInput, now: number): number {
  return input.asOf ? parseInstant(input.asOf, databaseIn(services.config, database).timeZone) : now;
}

/** Takes a new epoch, ends any earlier writer, and looks up the active measure groups and the open requests. */
export async function beginPass(services: Services, run: BeginPassInput): Promise<BegunPass> {
  const { database, workflowId, runId, input } = run;
  const installed = await installedGroups(services, database);
  if (installed.length > MOST_GROUPS)
    throw badInput(`"${database}" has more measure groups than the limit of ${MOST_GROUPS}.`);
  const asOf = asOfFor(services, database, input, run.now);
  const epoch = await services.warehouse.transaction(async (tx) => {
    const ledger = await lockDatabase(tx, database);
    // A repeated attempt keeps its run's epoch, even if that is no longer the current one.
    const taken = await epochOfRun(tx, runId);
    if (taken !== undefined) return taken;
    // A new keeper may have given out the turn before it could read the pause.
    if ((await readInstallation(tx, database))?.paused) throw new Failure('Superseded', `"${database}" is paused.`);
    const behaviours = input.audit ? {} : ledger.state.behaviours;
    const next = await nextEpoch(tx, database, { ...ledger, state: { ...ledger.state, behaviours } });
    await logPassStart(tx, run, next);
    return next;
  });
  const { audit, confirmDrop } = input;
  const pass = { database, epoch, workflowId, asOf, now: run.now, audit, confirmDrop };
  await fence(services, pass);
  const model = await services.olap(database).readModel();
  const selected = run.serves === 'requests' ? { groups: [], warnings: [] } : selectGroups(installed, model, input);
  const { keys, refusals, state } = await takeUpRequests(services, pass, { installed, model }, run.serves !== 'none');
  for (const refusal of refusals) services.report(`A request was refused: ${refusal}`);
  const own = selected.groups.filter((group) => run.only?.includes(groupLabel(group)) ?? true);
  const unfinished = run.serves === 'requests' ? await findUnfinished(services.warehouse, database, installed) : [];
  const owed = installed.filter((group) => group.active && (keys.has(group.key) || unfinished.includes(group.key)));
  const groups = unique([...own, ...owed]);
  const requestedTypes = Object.values(state.requestedTypes);
  return {
    pass,
    groups: groups.map((group) => ({
      key: group.key,
      label: groupLabel(group),
      staged: Boolean(group.settings.staging),
    })),
    owing: requestedTypes.length + state.reindex.length + state.reload.length > 0,
    together: requestedTypes.includes('Full'),
    warnings: [...selected.warnings, ...(await findStrayListed(services.warehouse, installed, model))],
    refusals,
  };
}

/** Keys of the groups that a terminated pass left with rows to load or check, and that no pass has planned since. */
async function findUnfinished(db: Db, database: string, installed: InstalledGroup[]): Promise<string[]> {
  const abandoned = await lastAbandonedEpoch(db, database);
  if (abandoned === undefined) return [];
  const stale = await keysWithStale(db);
  const ledgers = await readLedgers(
    db,
    installed.map((group) => group.key),
  );
  return [...ledgers.values()]
    .filter(({ planned }) => (planned?.epoch ?? 0) <= abandoned)
    .filter(({ key, changeSets, unverified }) => stale.has(key) || changeSets.length + unverified.length > 0)
    .map(({ key }) => key);
}

/** Rows of listed_partition that name this database, and none of its listed groups. */
async function findStrayListed(db: Db, installed: InstalledGroup[], model: Model): Promise<string[]> {
  const listed = installed
    .filter(({ settings }) => settings.partitions.kind === 'listed')
    .map((each) => listGroupNames(each, model));
  if (listed.length === 0) return [];
  const strays = (await readListedGroups(db)).filter(
    (typed) =>
      listed[0]!.database.some((name) => sameName(name, typed.database)) &&
      !listed.some((names) => isNamed(names, typed)),
  );
  const names = list(strays.map((each) => `"${groupLabel(each)}"`));
  return strays.length > 0
    ? [`Rows of listed_partition name ${names}, which is no listed measure group. Nothing loads them.`]
    : [];
}
