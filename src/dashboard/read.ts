// Reads the control tables and the staging tables, and never Analysis Services.
import { classify } from '../common/classify.ts';
import { sameName } from '../common/text.ts';
import { readLedgers } from '../ledger/group-ledger.ts';
import { readGroups } from '../ledger/groups.ts';
import { ensureInstalled } from '../ledger/migrations.ts';
import { openRequests } from '../ledger/requests.ts';
import type { Db } from '../warehouse/db.ts';
import { countStaged } from '../warehouse/staging.ts';
import { resolveTable } from '../warehouse/tables.ts';
import { type Backlog, groupStatus } from './group.ts';
import { lastEndedPass, recentChanges, recentPasses } from './logs.ts';
import { plainMessage, plainName } from './plain.ts';
import { type DatabaseStatus, GROUP_STATES, type GroupStatus, MOST_BACKLOG, type Status } from './status.ts';

export interface Sources {
  warehouse: Db;
  /** Those of the config. Other configs may share the control tables. */
  databases: string[];
  isPaused: (database: string) => Promise<boolean>;
}

/** One statement at a time, so that watching never takes more than one connection from the passes. */
export async function readStatus({ warehouse, databases: names, isPaused }: Sources): Promise<Status> {
  await ensureInstalled(warehouse);
  const keepers = await Promise.all(
    names.map((name) =>
      isPaused(name).then(
        (paused) => ({ paused }),
        (error: unknown) => ({ keeperError: plainMessage(classify(error).message) }),
      ),
    ),
  );
  const requests = await openRequests(warehouse);
  const databases: DatabaseStatus[] = [];
  for (const [i, name] of names.entries()) {
    databases.push({
      name: plainName(name),
      ...keepers[i],
      openRequests: requests.filter((request) => sameName(request.database, name)).length,
      lastPass: await lastEndedPass(warehouse, name),
    });
  }
  const groups = await readGroupStatuses(warehouse, names);
  const passes = await recentPasses(warehouse, names);
  const changes = await recentChanges(warehouse, names);
  return { readAt: new Date().toISOString(), databases, groups, passes, changes };
}

async function readGroupStatuses(db: Db, databases: string[]): Promise<GroupStatus[]> {
  const groups = (await readGroups(db)).filter((group) => databases.some((name) => sameName(name, group.database)));
  const ledgers = await readLedgers(
    db,
    groups.map((group) => group.key),
  );
  const backlogs = new Map<string | undefined, Backlog>();
  for (const { staging } of groups.map((group) => group.settings)) {
    if (!backlogs.has(staging)) backlogs.set(staging, staging ? await readBacklog(db, staging) : {});
  }
  const rank = (group: GroupStatus): number => GROUP_STATES.indexOf(group.state === 'loading' ? 'ok' : group.state);
  // Loading ranks with ok, or groups would change places on the wall with every pass.
  return groups
    .map((group) => groupStatus(group, ledgers.get(group.key)!, backlogs.get(group.settings.staging)!))
    .sort((a, b) => rank(a) - rank(b) || Math.sign(b.warnings.length) - Math.sign(a.warnings.length));
}

async function readBacklog(db: Db, staging: string): Promise<Backlog> {
  try {
    return { rows: await countStaged(db, await resolveTable(db, staging), MOST_BACKLOG) };
  } catch (error) {
    const failure = classify(error);
    if (failure.kind === 'Unreachable') throw failure;
    return { warning: `The backlog cannot be counted: ${failure.message}` };
  }
}
