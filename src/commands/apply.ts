// The work behind `apply`.
import pLimit from 'p-limit';
import { failureIn } from '../common/classify.ts';
import { unique } from '../common/collections.ts';
import { badInput, Failure } from '../common/failure.ts';
import { findNamed, groupLabel } from '../common/text.ts';
import { type GroupConfig, isListed } from '../config/settings.ts';
import { type GroupChange, installGroups, readGroups } from '../ledger/groups.ts';
import { deleteInstallation, saveInstallation } from '../ledger/installation.ts';
import { lock } from '../ledger/lock.ts';
import { migrate } from '../ledger/migrations.ts';
import { dropSealedCopies } from '../ledger/seal.ts';
import type { Model } from '../olap/olap.ts';
import { chooseTemplate, openGroupSource } from '../refresh/group-snapshot.ts';
import { ensureOwner, isOnQueue, queueKey, serverKey } from '../services/owner.ts';
import { groupPath } from '../services/selection.ts';
import type { Services } from '../services/services.ts';
import { shortTableKey } from '../sql/names.ts';
import type { Db } from '../warehouse/db.ts';
import { ensureMovable } from '../warehouse/movable.ts';

export interface InstallReport {
  groups: { database: string; group: string; change: GroupChange['change'] }[];
}

const AT_ONCE = 8;

/**
 * Checks the config against the warehouse and the servers, and only then writes it to the control tables. With `move`,
 * it takes its databases from whichever server and task queue had them.
 */
export async function installConfig(services: Services, { move = false } = {}): Promise<InstallReport> {
  const { config, warehouse, queue } = services;
  const groups = config.databases.flatMap((database) => database.measureGroups);
  const models = new Map<string, Model>();
  for (const { name } of config.databases) models.set(name, await services.olap(name).readModel());
  const claims = new Map<string, { value: string; group: GroupConfig }>();
  const check = async (group: GroupConfig): Promise<void> => {
    const claim = (key: string, value: string, conflict: string): void => {
      const other = claims.get(key) ?? { value, group };
      claims.set(key, other);
      if (other.value !== value) throw badInput(`${conflict} ${other.group.database}/${groupLabel(other.group)}.`);
    };
    const found = await services.olap(group.database).readGroup(group.cube, group.name);
    claim(`${group.database}/${groupPath(found)}`, groupLabel(group), 'it is the same measure group as');
    chooseTemplate(group.settings, found);
    if (isListed(group.settings)) return;
    const source = await openGroupSource(warehouse, group.settings, found);
    const conflict = 'its staging table goes to another table or database in';
    if (!source.staging) return;
    claim(source.staging.sql, `${group.database}/${source.table.sql}`, conflict);
    await ensureMovable(warehouse, source.staging, source.table);
  };
  const limit = pLimit(AT_ONCE);
  const checks = groups.map((group) =>
    limit(() => check(group)).catch((error: unknown) => failureIn(groupLabel(group), error)),
  );
  const failures = (await Promise.all(checks)).filter((failure) => failure !== undefined);
  if (failures.length > 0) throw new Failure(failures[0]!.kind, failures.map((failure) => failure.message).join('\n'));

  const install = async (tx: Db): Promise<GroupChange[]> => {
    await lock(tx, 'apply');
    for (const { name, server } of config.databases) {
      if (!move) await ensureOwner(services, name, tx);
      const model = models.get(name)!;
      await saveInstallation(tx, {
        database: name,
        aliases: [model.name, model.id],
        server: serverKey(server),
        queue: queueKey(queue),
      });
    }
    const gone = await removeDatabasesLeftOut(tx, services);
    const changes = await installGroups(tx, [...models.keys(), ...gone], groups);
    await ensureStagingUnshared(tx, groups);
    return changes;
  };
  const installed = await migrate(warehouse, install);
  return {
    groups: installed.map((each) => ({ database: each.database, group: groupLabel(each), change: each.change })),
  };
}

/** A task queue has one config, so its databases that the config lacks were renamed or removed. */
async function removeDatabasesLeftOut(tx: Db, { config, queue }: Services): Promise<string[]> {
  const gone: string[] = [];
  for (const database of unique((await readGroups(tx)).map((group) => group.database))) {
    if (!queue || findNamed(config.databases, database) || !(await isOnQueue(tx, database, queue))) continue;
    await deleteInstallation(tx, database);
    await dropSealedCopies(tx, database);
    gone.push(database);
  }
  return gone;
}

/** Otherwise each config would move some of the other's rows to its own table. */
async function ensureStagingUnshared(tx: Db, wanted: GroupConfig[]): Promise<void> {
  const installed = await readGroups(tx);
  for (const { settings, ...group } of wanted.filter((each) => each.settings.staging)) {
    const other = installed.find(
      (each) =>
        shortTableKey(each.settings.staging) === shortTableKey(settings.staging) &&
        shortTableKey(each.settings.table) !== shortTableKey(settings.table),
    );
    if (!other) continue;
    throw badInput(
      `${groupLabel(group)}: ${other.database}/${groupLabel(other)} already moves ${settings.staging} into ` +
        `${other.settings.table}. A staging table feeds one table.`,
    );
  }
}
