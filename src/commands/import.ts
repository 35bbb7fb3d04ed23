// Lists the partitions that a server already has.
import { badInput } from '../common/failure.ts';
import { fold, groupLabel, list } from '../common/text.ts';
import type { InstalledGroup } from '../ledger/groups.ts';
import { insertListed, readListed } from '../ledger/listed.ts';
import { lock } from '../ledger/lock.ts';
import type { BoundPartition } from '../planning/listed.ts';
import { named } from '../planning/ownership.ts';
import { databasesFor, groupsNamed, groupsOfCube, installedGroups, listGroupNames } from '../services/selection.ts';
import type { Services } from '../services/services.ts';
import { quoteInBrackets } from '../sql/names.ts';

export interface Wanted {
  database?: string;
  cube?: string;
  group: string;
}

export interface Imported {
  database: string;
  group: string;
  imported: string[];
  skipped: { partition: string; reason: string }[];
}

export async function importPartitions(services: Services, wanted: Wanted): Promise<Imported> {
  const installed = await listedGroup(services, wanted);
  const { database, settings } = installed;
  const group = await services.olap(database).readGroup(installed.cube, installed.name);
  const names = listGroupNames(installed, await services.olap(database).knownModel());
  const partitions: BoundPartition[] = group.partitions;
  const [replaces, ignores] = [named(partitions, settings.replaces), named(partitions, settings.ignores)];
  return services.warehouse.transaction(async (tx) => {
    await lock(tx, installed.key);
    const listed = new Set((await readListed(tx, names)).map((row) => fold(row.name)));
    const reasonToSkip = (partition: BoundPartition): string | undefined => {
      if (listed.has(fold(partition.name))) return 'already listed';
      if (replaces.has(partition)) return 'under replaces';
      if (ignores.has(partition)) return 'under ignores';
      return partition.binding ? undefined : 'bound to neither a query nor a table; list it by hand, or under ignores';
    };
    const rows = partitions
      .filter((partition) => !reasonToSkip(partition))
      .map(({ name, slice, binding: { query, table } = {} }) => ({
        name,
        slice,
        query,
        table: table && [table.schema, table.name].map(quoteInBrackets).join('.'),
      }));
    await insertListed(tx, installed, rows);
    const skipped = partitions.flatMap((partition) => {
      const reason = reasonToSkip(partition);
      return reason ? [{ partition: partition.name, reason }] : [];
    });
    return { database, group: groupLabel(installed), imported: rows.map((row) => row.name), skipped };
  });
}

async function listedGroup(services: Services, { database, cube, group }: Wanted): Promise<InstalledGroup> {
  const found: InstalledGroup[] = [];
  for (const each of databasesFor(services.config, { database, cube, measureGroups: [group] })) {
    const model = await services.olap(each).readModel();
    found.push(...groupsNamed(groupsOfCube(await installedGroups(services, each), model, cube), model, group));
  }
  if (found.length > 1) {
    const places = list(found.map((each) => `${each.database}/${groupLabel(each)}`));
    throw badInput(`"${group}" could be ${places}. Add --database or --cube.`);
  }
  if (found[0]!.settings.partitions.kind === 'listed') return found[0]!;
  throw badInput(`${groupLabel(found[0]!)} is not listed. Set "partitions: listed" and run apply, or use adopts.`);
}
