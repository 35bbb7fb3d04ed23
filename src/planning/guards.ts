// Refusals of layouts that expire too much, or need more partitions than the server can have.
import { sum } from '../common/collections.ts';
import { badInput, Failure } from '../common/failure.ts';
import { count, fold, list } from '../common/text.ts';
import type { Layout } from './layout.ts';
import { CONFIRM } from './loss.ts';
import type { ManagedPartition } from './ownership.ts';
import type { ChangeSet, ObservedPartition } from './plan.ts';
import { DAY, END, FIRST_DATE } from './ranges.ts';

/** In one measure group. Every command on a database slows down with its number of partitions. */
const MAX_PARTITIONS = 10_000;
export const MANY_PARTITIONS = 2_000;
/** An outage this long is caught up without asking. */
const USUAL_EXPIRY = 7 * DAY;

/** Refuses to expire more than time alone explains: one period, or a week's worth under unchanged settings. */
export function ensureUsualExpiry(managed: ManagedPartition[], layout: Layout, settingsChanged: boolean): void {
  if (!layout.expiryPeriod || layout.keepFrom === FIRST_DATE) return;
  const losing = managed.filter(({ tag }) => (tag.adopted ? tag.to <= layout.keepFrom : tag.from < layout.keepFrom));
  const lastPeriod = layout.expiryPeriod(layout.keepFrom - 1).from;
  const usualFrom = settingsChanged ? lastPeriod : Math.min(lastPeriod, layout.keepFrom - USUAL_EXPIRY);
  const unusual = losing.some(({ tag }) => (tag.adopted ? tag.to - 1 : tag.from) < usualFrom);
  if (!unusual) return;
  throw new Failure(
    'Failed',
    `retention would drop the rows of ${count(losing.length, 'partition')} (${list(losing.map((partition) => partition.name))}), ` +
      `far more than usual. Check the retention setting and the clock. If it is right, ${CONFIRM}`,
  );
}

/** Refuses a pass as of a time to come, if it would drop or merge what the present keeps. */
export function ensureNothingEarly(managed: ManagedPartition[], ahead: Layout, present: Layout): void {
  const expiresEarly = ({ tag }: ManagedPartition): boolean =>
    tag.adopted
      ? present.keepFrom < tag.to && tag.to <= ahead.keepFrom
      : Math.max(tag.from, present.keepFrom) < Math.min(tag.to, ahead.keepFrom);
  const mergesEarly = ({ tag }: ManagedPartition): boolean => {
    if (tag.adopted || tag.to === END || tag.from < ahead.keepFrom) return false;
    const { label } = ahead.slotAt(tag.from);
    return label !== tag.label && label !== present.slotAt(tag.from).label;
  };
  const early = managed
    .filter((partition) => expiresEarly(partition) || mergesEarly(partition))
    .map((partition) => partition.name);
  if (early.length === 0) return;
  throw new Failure(
    'Failed',
    `the pass is as of a time to come, and would drop or merge ${count(early.length, 'partition')} early ` +
      `(${list(early)}). Check the as-of time. If it is right, add --confirm-drop, or {"confirmDrop": true}.`,
  );
}

/** How many partitions the group will have. */
export function countAfter(existing: ObservedPartition[], changeSets: ChangeSet[]): number {
  const names = new Set(existing.map((partition) => fold(partition.name)));
  for (const drop of changeSets.flatMap((changeSet) => changeSet.drops)) names.delete(fold(drop.name));
  return (
    names.size + sum(changeSets, (changeSet) => changeSet.puts.filter((put) => !names.has(fold(put.tag.name))).length)
  );
}

/** Empty buckets have no partition yet, so the count of a plan would let through a layout that fails later. */
export function ensureBucketsFit(buckets: number, editionLimit: number | undefined): void {
  if (editionLimit === undefined || buckets <= editionLimit) return;
  const fix = editionLimit > 1 ? `Lower count to ${editionLimit}.` : 'Remove "partitions".';
  throw badInput(
    `count is ${buckets}, and the server's Standard edition allows ${count(editionLimit, 'partition')}. ${fix}`,
  );
}

export function ensureWithinLimit(partitions: number, editionLimit: number | undefined): void {
  if (editionLimit !== undefined && partitions > editionLimit) {
    const fix =
      editionLimit >= 3 ? 'Use "grain: all, recent: { month: 1 }", or one partition.' : 'Remove "partitions".';
    const needs = Number.isFinite(partitions) ? `needs ${count(partitions, 'partition')}` : 'keeps adding partitions';
    throw badInput(`this layout ${needs}, and the server's Standard edition allows ${editionLimit}. ${fix}`);
  }
  if (partitions > MAX_PARTITIONS && Number.isFinite(partitions)) {
    throw badInput(
      `this layout needs ${count(partitions, 'partition')}, past the limit of ${MAX_PARTITIONS}. ` +
        `Choose a coarser grain, set retention, or look for mistyped dates in the table.`,
    );
  }
}
