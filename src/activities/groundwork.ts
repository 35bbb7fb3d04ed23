// What can be settled about a group without reading its table: its layout, and whose each partition is.
import { digest } from '../common/digest.ts';
import type { GroupSettings, Partitions } from '../config/settings.ts';
import { ensureBucketsFit, ensureNothingEarly, ensureUsualExpiry, ensureWithinLimit } from '../planning/guards.ts';
import { hashLayout, type Layout, rollingLayout, singleLayout } from '../planning/layout.ts';
import { establishOwnership, type Ownership, type Takeover } from '../planning/ownership.ts';
import { END } from '../planning/ranges.ts';
import { ticksOf } from '../planning/resolution.ts';
import type { Quirks } from '../warehouse/control/epoch.ts';
import type { Batch } from '../warehouse/control/seal.ts';
import type { Source } from '../warehouse/source.ts';
import type { Pass } from '../workflows/messages.ts';
import { type Subject, templateOf } from './subject.ts';

export interface Occasion extends Pick<Pass, 'asOf' | 'now' | 'audit' | 'confirmDrop'> {
  epoch?: number;
  quirks: Quirks;
  /** The batch that this pass sealed. */
  batch?: Batch;
  /** A dry run takes the rows in staging for the batch. */
  dry?: boolean;
}

export const settingsChanged = ({ installed, ledger }: Subject): boolean =>
  ledger.settings !== digest(installed.settings);

/** Refuses a group that must not be touched. */
export function groundwork(
  subject: Subject,
  source: Source,
  { asOf, now = asOf, confirmDrop }: Pick<Pass, 'asOf' | 'now' | 'confirmDrop'>,
): Ownership & { layout: Layout } {
  const { group, installed } = subject;
  const { partitions } = installed.settings;
  if (partitions.kind === 'rolling' && partitions.grain !== 'all' && !partitions.retention)
    ensureWithinLimit(Infinity, group.capabilities.partitionLimit);
  if (partitions.kind === 'hash') ensureBucketsFit(partitions.count, group.capabilities.partitionLimit);
  const ownership = ownershipOf(installed.settings, group, source, asOf);
  if (confirmDrop) return ownership;
  ensureUsualExpiry(ownership.pieces, ownership.layout, settingsChanged(subject));
  if (asOf > now) ensureNothingEarly(ownership.pieces, ownership.layout, layoutOf(partitions, source, now));
  return ownership;
}

export function layoutOf(partitions: Partitions, source: Source, asOf: number): Layout {
  if (partitions.kind === 'rolling') return rollingLayout(source.axis, partitions, source.calendar!, asOf);
  return partitions.kind === 'hash' ? hashLayout(source.axis, partitions.count) : singleLayout();
}

/** Needs no control table, so it can run before `apply`. */
export function ownershipOf(
  settings: GroupSettings,
  group: Subject['group'],
  source: Source,
  asOf: number,
): Ownership & { layout: Layout } {
  const { partitions, replaces, ignores } = settings;
  templateOf(settings, group);
  const layout = layoutOf(partitions, source, asOf);
  const adopts = adoptedRanges(settings, source);
  return { ...establishOwnership(group.partitions, layout, { adopts, replaces, ignores }), layout };
}

export function adoptedRanges({ adopts }: GroupSettings, source: Source): Takeover['adopts'] {
  return adopts.map(({ name, frozen, from = -END, to = END }) => ({
    name,
    frozen,
    ...ticksOf({ from, to }, source.calendar),
  }));
}
