// One measure group as the control tables, the warehouse and the server show it.
import { digest } from '../common/digest.ts';
import { badInput } from '../common/failure.ts';
import { findNamed, sameName, suggest } from '../common/text.ts';
import { type GroupSettings, isListed } from '../config/settings.ts';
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

interface Observed {
  installed: InstalledGroup;
  ledger: GroupLedger;
  /** What seals, requests and checks have left for its next plan. */
  staleRanges: GroupStaleRange[];
  group: Group;
}

/** Its partitions are ranges of one table, whether that is staged or only compared. */
export interface RangedSnapshot extends Observed {
  kind: 'ranged';
  source: Source;
}

/** ETL lists its partitions, each with a query of its own. */
export interface ListedSnapshot extends Observed {
  kind: 'listed';
  source?: undefined;
  /** What rows of listed_partition may call it. */
  names: GroupNames;
}

export type GroupSnapshot = RangedSnapshot | ListedSnapshot;

export async function installedGroup({ warehouse }: Services, key: string): Promise<InstalledGroup> {
  const installed = await readGroup(warehouse, key);
  if (installed) return installed;
  throw badInput('it was removed from cubekeeper.measure_group during the pass.');
}

export async function readGroupSnapshot(
  services: Services,
  installed: InstalledGroup,
  epoch?: number,
): Promise<GroupSnapshot & { staleRanges: StoredStaleRange[] }> {
  const { warehouse } = services;
  // The ledger comes first: a commit after this read makes the plan's compare-and-set fail.
  const ledger = await readLedger(warehouse, installed.key);
  const staleRanges = await readStale(warehouse, installed.key);
  const olap = services.olap(installed.database);
  const observed = { installed, ledger, staleRanges, group: await olap.readGroup(installed.cube, installed.name) };
  return isListed(installed.settings)
    ? { ...observed, kind: 'listed', names: listGroupNames(installed, await olap.knownModel()) }
    : { ...observed, kind: 'ranged', source: await sourceInPass(services, installed, observed.group, epoch) };
}

/** Opened once for each pass. Without an epoch it is opened afresh. */
export async function sourceInPass(
  { warehouse, sources }: Services,
  { key, settings }: InstalledGroup,
  group: Group,
  epoch: number | undefined,
): Promise<Source> {
  const version = digest([epoch, settings, group.measures]);
  const known = sources.get(key);
  if (epoch !== undefined && known?.version === version) return known.source;
  const source = await openGroupSource(warehouse, settings, group);
  sources.set(key, { version, source });
  return source;
}

export function openGroupSource(db: Db, settings: GroupSettings, group: Group): Promise<Source> {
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
