import { sum } from '../common/collections.ts';
import { badInput, Failure } from '../common/failure.ts';
import { count, fold, list } from '../common/text.ts';
import type { Layout } from './layout.ts';
import { CONFIRM } from './loss.ts';
import type { Piece } from './ownership.ts';
import type { ObservedPartition, Unit } from './plan.ts';
import { DAY, END, FIRST_DATE } from './ranges.ts';

/** In one measure group. Every command on a database slows down with its number of partitions. */
const MAX_PARTITIONS = 10_000;
export const MANY_PARTITIONS = 2_000;
/** An outage this long is caught up without asking. */
const USUAL_EXPIRY = 7 * DAY;

/** Refuses to expire more than time alone explains: one period, or a week's worth under unchanged settings. */
export function ensureUsualExpiry(pieces: Piece[], layout: Layout, settingsChanged: boolean): void {
  if (!layout.expiryPeriod || layout.keepFrom === FIRST_DATE) return;
  const losing = pieces.filter(({ mark }) => (mark.adopted ? mark.to <= layout.keepFrom : mark.from < layout.keepFrom));
  const lastPeriod = layout.expiryPeriod(layout.keepFrom - 1).from;
  const usualFrom = settingsChanged ? lastPeriod : Math.min(lastPeriod, layout.keepFrom - USUAL_EXPIRY);
  const unusual = losing.some(({ mark }) => (mark.adopted ? mark.to - 1 : mark.from) < usualFrom);
  if (!unusual) return;
  throw new Failure(
    'Failed',
    `retention would drop the rows of ${count(losing.length, 'partition')} (${list(losing.map((piece) => piece.name))}), ` +
      `far more than usual. Check the retention setting and the clock. If it is right, ${CONFIRM}`,
  );
}

/** Refuses a pass as of a time to come, if it would drop or merge what the present keeps. */
export function ensureNothingEarly(pieces: Piece[], ahead: Layout, present: Layout): void {
  const expiresEarly = ({ mark }: Piece): boolean =>
    mark.adopted
      ? present.keepFrom < mark.to && mark.to <= ahead.keepFrom
      : Math.max(mark.from, present.keepFrom) < Math.min(mark.to, ahead.keepFrom);
  const mergesEarly = ({ mark }: Piece): boolean => {
    if (mark.adopted || mark.to === END || mark.from < ahead.keepFrom) return false;
    const { label } = ahead.slotAt(mark.from);
    return label !== mark.label && label !== present.slotAt(mark.from).label;
  };
  const early = pieces.filter((piece) => expiresEarly(piece) || mergesEarly(piece)).map((piece) => piece.name);
  if (early.length === 0) return;
  throw new Failure(
    'Failed',
    `the pass is as of a time to come, and would drop or merge ${count(early.length, 'partition')} early ` +
      `(${list(early)}). Check the as-of time. If it is right, add --confirm-drop, or {"confirmDrop": true}.`,
  );
}

/** How many partitions the group will have. */
export function countAfter(existing: ObservedPartition[], units: Unit[]): number {
  const names = new Set(existing.map((partition) => fold(partition.name)));
  for (const drop of units.flatMap((unit) => unit.drops)) names.delete(fold(drop.name));
  return names.size + sum(units, (unit) => unit.puts.filter((put) => !names.has(fold(put.mark.name))).length);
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
