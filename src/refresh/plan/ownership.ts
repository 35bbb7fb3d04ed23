// What can be settled about a group without reading its table: its layout, and whose each partition is.
import { digest } from '../../common/digest.ts';
import type { GroupSettings, Partitions } from '../../config/settings.ts';
import type { Pass } from '../../contracts/passes.ts';
import { ensureBucketsFit, ensureNothingEarly, ensureUsualExpiry, ensureWithinLimit } from '../../planning/guards.ts';
import { hashLayout, type Layout, rollingLayout, singleLayout } from '../../planning/layout.ts';
import { establishOwnership, type Ownership, type Takeover } from '../../planning/ownership.ts';
import { END } from '../../planning/ranges.ts';
import { toTicks } from '../../planning/resolution.ts';
import type { Source } from '../../warehouse/source.ts';
import { chooseTemplate, type GroupSnapshot, type RangedSnapshot } from '../group-snapshot.ts';

export const settingsChanged = ({ installed, ledger }: GroupSnapshot): boolean =>
  ledger.settings !== digest(installed.settings);

/** Sorts the group's partitions by whose they are. Refuses a layout that the server forbids, or that drops too much. */
export function checkOwnership(
  snapshot: RangedSnapshot,
  { asOf, now = asOf, confirmDrop }: Pick<Pass, 'asOf' | 'now' | 'confirmDrop'>,
): Ownership & { layout: Layout } {
  const { group, installed, source } = snapshot;
  const { partitions } = installed.settings;
  if (partitions.kind === 'rolling' && partitions.grain !== 'all' && !partitions.retention)
    ensureWithinLimit(Infinity, group.capabilities.partitionLimit);
  if (partitions.kind === 'hash') ensureBucketsFit(partitions.count, group.capabilities.partitionLimit);
  const ownership = findOwnership(installed.settings, group, source, asOf);
  if (confirmDrop) return ownership;
  ensureUsualExpiry(ownership.managed, ownership.layout, settingsChanged(snapshot));
  if (asOf > now) ensureNothingEarly(ownership.managed, ownership.layout, buildLayout(partitions, source, now));
  return ownership;
}

export function buildLayout(partitions: Partitions, source: Source, asOf: number): Layout {
  if (partitions.kind === 'rolling') return rollingLayout(source.keyId, partitions, source.calendar!, asOf);
  return partitions.kind === 'hash' ? hashLayout(source.keyId, partitions.count) : singleLayout();
}

/** Needs no control table, so it can run before `apply`. */
export function findOwnership(
  settings: GroupSettings,
  group: GroupSnapshot['group'],
  source: Source,
  asOf: number,
): Ownership & { layout: Layout } {
  const { partitions, replaces, ignores } = settings;
  chooseTemplate(settings, group);
  const layout = buildLayout(partitions, source, asOf);
  const adopts = adoptedRanges(settings, source);
  return { ...establishOwnership(group.partitions, layout, { adopts, replaces, ignores }), layout };
}

export function adoptedRanges({ adopts }: GroupSettings, source: Source): Takeover['adopts'] {
  return adopts.map(({ name, frozen, from = -END, to = END }) => ({
    name,
    frozen,
    ...toTicks({ from, to }, source.calendar),
  }));
}
