// One measure group as the control tables, the warehouse and the server show it.
import { digest } from '../common/digest.ts';
import { badInput } from '../common/failure.ts';
import { findNamed, sameName, suggest } from '../common/text.ts';
import type { GroupSettings } from '../config/settings.ts';
import { readLedger } from '../ledger/group-ledger.ts';
import { type InstalledGroup, readGroup } from '../ledger/groups.ts';
import type { GroupNames } from '../ledger/listed.ts';
import { type GroupStaleRange, readStale, type StoredStaleRange } from '../ledger/stale.ts';
import type { Group, Measure } from '../olap/olap.ts';
import { toAnnotation } from '../olap/tag.ts';
import type { GroupLedger } from '../planning/ledger.ts';
import { findNewest } from '../planning/ownership.ts';
import type { ObservedPartition } from '../planning/plan.ts';
import { listGroupNames } from '../services/selection.ts';
import type { Services } from '../services/services.ts';
import type { Db } from '../warehouse/db.ts';
import { openSource, type Source } from '../warehouse/source.ts';
import { summedColumns } from './check/measures.ts';

export interface GroupSnapshot {
  installed: InstalledGroup;
  ledger: GroupLedger;
  staleRanges: GroupStaleRange[];
  group: Group;
  /** Unset for listed partitions. */
  source?: Source;
  /** What rows of listed_partition may call it. */
  names(this: void): Promise<GroupNames>;
}

export async function installedGroup({ warehouse }: Services, key: string): Promise<InstalledGroup> {
  const installed = await readGroup(warehouse, key);
  if (installed) return installed;
  throw badInput('it was removed from cubekeeper.measure_group during the pass.');
}

/** Each group's source as of one pass, whose steps would otherwise all read the catalog again. */
const sources = new WeakMap<Services, Map<string, { version: string; source?: Source }>>();

export async function readGroupSnapshot(
  services: Services,
  installed: InstalledGroup,
  epoch?: number,
): Promise<GroupSnapshot & { staleRanges: StoredStaleRange[] }> {
  const { warehouse } = services;
  // The ledger comes first: a commit after this read makes the plan's compare-and-set fail.
  const ledger = await readLedger(warehouse, installed.key);
  const staleRanges = await readStale(warehouse, installed.key);
  const group = await services.olap(installed.database).readGroup(installed.cube, installed.name);
  const source = await sourceInPass(services, installed, group, epoch);
  const names = async (): Promise<GroupNames> =>
    listGroupNames(installed, await services.olap(installed.database).knownModel());
  return { installed, ledger, staleRanges, group, source, names };
}

export async function sourceInPass(
  services: Services,
  installed: InstalledGroup,
  group: Group,
  epoch: number | undefined,
): Promise<Source | undefined> {
  const known = sources.get(services) ?? sources.set(services, new Map()).get(services)!;
  const version = digest([epoch, installed.settings, group.measures]);
  let entry = known.get(installed.key);
  if (epoch === undefined || entry?.version !== version) {
    entry = { version, source: await openGroupSource(services.warehouse, installed.settings, group) };
    known.set(installed.key, entry);
  }
  return entry.source;
}

export async function openGroupSource(db: Db, settings: GroupSettings, group: Group): Promise<Source | undefined> {
  if (settings.partitions.kind === 'listed') return undefined;
  const netting = findUncorrectable(settings, group).length > 0;
  return openSource(db, settings, { netting, summed: summedColumns(group) });
}

/** A reversal undoes a sum of signed values, and nothing else. */
export function findUncorrectable({ corrections }: GroupSettings, group: Group): Measure[] {
  if (!corrections) return [];
  const signed = [corrections.sign, ...corrections.negated];
  const undone = ({ aggregate, column = '' }: Measure): boolean =>
    aggregate === 'Sum' && signed.some((name) => sameName(name, column));
  return group.measures.filter((measure) => !undone(measure));
}

/** The named partition, or else our newest, or else the last that the server lists. */
export function chooseTemplate(
  { template, replaces }: GroupSettings,
  { partitions }: Group,
): ObservedPartition | undefined {
  const stated = template === undefined ? undefined : findNamed(partitions, template);
  if (stated) return stated;
  // A template that is also replaced has passed its settings on.
  if (template !== undefined && !replaces.some((name) => sameName(name, template))) {
    const known = partitions.map((each) => each.name);
    throw badInput(`the template "${template}" is not one of its partitions. ${suggest(template, known)}`);
  }
  return findNewest(partitions) ?? partitions.at(-1);
}

/** Changes when a partition comes, goes, is redefined or loses its data. A plan holds only while it stays the same. */
export function signPartitions(group: Group): string {
  const partitions = group.partitions.map(({ id, name, query, tag, processed }) =>
    digest([id, name, query, tag && toAnnotation(tag), processed]),
  );
  return digest([group.cubeId, group.id, partitions.sort()]);
}
