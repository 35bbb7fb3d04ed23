import pLimit from 'p-limit';
import { failureIn } from '../common/classify.ts';
import { badInput, Failure } from '../common/failure.ts';
import { groupLabel } from '../common/text.ts';
import type { GroupConfig } from '../config/settings.ts';
import { type Installation, installGroups } from '../warehouse/control/groups.ts';
import { migrate } from '../warehouse/control/migrations.ts';
import { pathOf } from './selection.ts';
import type { Services } from './services.ts';
import { sourceFor, templateOf } from './subject.ts';

export interface InstallReport {
  groups: { database: string; group: string; change: Installation['change'] }[];
}

const AT_ONCE = 8;

/** Checks the config against the warehouse and the servers, and only then writes it to the control tables. */
export async function installConfig(services: Services): Promise<InstallReport> {
  const { config, warehouse } = services;
  const groups = config.databases.flatMap((database) => database.measureGroups);
  for (const database of config.databases) await services.olap(database.name).readModel();
  const claims = new Map<string, { value: string; group: GroupConfig }>();
  const check = async (group: GroupConfig): Promise<void> => {
    const claim = (key: string, value: string, conflict: string): void => {
      const other = claims.get(key) ?? { value, group };
      claims.set(key, other);
      if (other.value !== value) throw badInput(`${conflict} ${other.group.database}/${groupLabel(other.group)}.`);
    };
    const found = await services.olap(group.database).readGroup(group.cube, group.name);
    claim(`${group.database}/${pathOf(found)}`, groupLabel(group), 'it is the same measure group as');
    templateOf(group.settings, found);
    const source = await sourceFor(warehouse, group.settings, found);
    const conflict = 'its staging table goes to another table or database in';
    if (source?.staging) claim(source.staging.sql, `${group.database}/${source.table.sql}`, conflict);
  };
  const limit = pLimit(AT_ONCE);
  const checks = groups.map((group) =>
    limit(() => check(group)).catch((error: unknown) => failureIn(groupLabel(group), error)),
  );
  const failures = (await Promise.all(checks)).filter((failure) => failure !== undefined);
  if (failures.length > 0) throw new Failure(failures[0]!.kind, failures.map((failure) => failure.message).join('\n'));

  await migrate(warehouse);
  const names = config.databases.map((database) => database.name);
  const installed = await warehouse.transaction((tx) => installGroups(tx, names, groups));
  return {
    groups: installed.map((each) => ({ database: each.database, group: groupLabel(each), change: each.change })),
  };
}
