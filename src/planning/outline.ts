import { fold } from '../common/text.ts';
import type { Cell } from './fingerprint.ts';
import type { Layout, Slot } from './layout.ts';
import type { Ownership, Piece } from './ownership.ts';
import type { LoadRecord, Mark, StaleRange } from './plan.ts';
import { clusters, contains, END, EVERYTHING, firstEndingAfter, point, type Range, RangeSet } from './ranges.ts';

/** Everything known about a measure group before its table is read. */
export interface Situation extends Ownership {
  layout: Layout;
  records: LoadRecord[];
  stale: StaleRange[];
  /** The rows sealed in this pass, if they can be appended. They are in the table, and in no partition. */
  batch: Cell[];
  /** The query of a partition that holds this range. */
  queryFor(range: Range): string;
  sliceFor(slot: Slot): string | undefined;
}

/** The first half of planning: where each existing partition stands, and what must be read from the table. */
export interface Outline {
  slotAt(tick: number): Slot;
  /** The layout's, or earlier where an adopted partition reaches across it. */
  keepFrom: number;
  /** In order. Each lies inside one slot. */
  fitting: Piece[];
  /** They straddle slots or overlap each other, and must go. */
  misfits: Piece[];
  expired: Piece[];
  recordOf(partition: { name: string }): LoadRecord | undefined;
  /** Why a partition cannot be trusted to hold what the ledger says. */
  problemOf(piece: Piece): string | undefined;
  /** Whole slots. */
  survey: RangeSet;
}

const sameSql = (a = '', b = ''): boolean => a.replaceAll('\r', '').trim() === b.replaceAll('\r', '').trim();

/** `horizon` holds the catch-all's bound where it is, when no rows have come to need the periods it has passed. */
export function outline(situation: Situation, horizon?: number): Outline {
  const { layout, records, stale, batch, replaced } = situation;
  const expired = situation.pieces.filter((piece) => piece.mark.to <= layout.keepFrom);
  const live = clusters(
    situation.pieces.filter((piece) => piece.mark.to > layout.keepFrom),
    (piece) => piece.mark,
  );
  const frozen = new RangeSet(situation.frozen.map((piece) => piece.mark));
  const apart = live.flatMap((cluster) => (cluster.length === 1 && !frozen.touches(cluster[0]!.mark) ? cluster : []));
  const standing = [...apart, ...situation.frozen].sort((a, b) => a.mark.from - b.mark.from);
  const slotAt = slotsAround(standing, layout, horizon);
  const keepFrom = Math.min(layout.keepFrom, slotAt(layout.keepFrom).from);
  const fitting = apart.filter(({ mark }) => mark.from >= keepFrom && contains(slotAt(mark.from), mark));
  const fits = new Set(fitting);
  const misfits = live.flat().filter((piece) => !fits.has(piece));

  const byName = new Map(records.map((record) => [fold(record.name), record]));
  const recordOf = ({ name }: { name: string }): LoadRecord | undefined => byName.get(fold(name));
  const reasonAt = reasonFinder(stale.filter((range) => range.reason));
  const loadedBefore = new RangeSet(records);
  const problemOf = (piece: Piece): string | undefined => {
    const record = recordOf(piece);
    if (!piece.processed) return 'unprocessed';
    const reason = reasonAt(piece.mark);
    if (reason) return reason;
    // Only a first adoption is taken on trust. After that, a deployment or a restore may have brought back older rows.
    if (piece.adopting) return loadedBefore.touches(piece.mark) ? 'deployed again' : undefined;
    if (record?.from !== piece.mark.from || record.to !== piece.mark.to) return 'not in the ledger';
    if (record.stamp !== null && record.stamp !== piece.stamp) return 'processed by someone else';
    if (!sameSql(piece.query, situation.queryFor(piece.mark))) return 'its query changed';
    if (piece.mark.adopted) return undefined;
    const slot = slotAt(piece.mark.from);
    const sliceMoved = slot.label === piece.mark.label && !sameSql(piece.slice, situation.sliceFor(slot));
    return sliceMoved ? 'its slice changed' : undefined;
  };

  const present = new Set(situation.pieces.map((piece) => fold(piece.name)));
  const marks = fitting.map((piece) => piece.mark);
  const held = (tick: number): boolean => (marks[firstEndingAfter(marks, tick)]?.from ?? END) <= tick;
  const takingOver = replaced.length > 0 || situation.pieces.some((piece) => piece.adopting);
  const seeds: Range[] = [
    ...(takingOver || situation.pieces.length === 0 ? [EVERYTHING] : []),
    ...stale,
    ...records.filter((record) => !present.has(fold(record.name))),
    ...[...misfits, ...fitting.filter((piece) => problemOf(piece))].map((piece) => piece.mark),
    ...batch.filter((cell) => !held(cell.tick)).map((cell) => point(cell.tick)),
  ];
  const slots = new RangeSet(seeds).ranges
    .filter((range) => range.to > keepFrom)
    .map((range) => ({ from: slotAt(Math.max(range.from, keepFrom)).from, to: slotAt(range.to - 1).to }));
  const survey = new RangeSet(slots.flatMap((range) => frozen.gapsIn(range)));
  return { slotAt, keepFrom, fitting, misfits, expired, recordOf, problemOf, survey };
}

/** The layout's slots, bent around adopted partitions and around merges that an earlier as-of would undo. */
function slotsAround(pieces: Piece[], layout: Layout, heldHorizon?: number): (tick: number) => Slot {
  const current = pieces.map((piece) => piece.mark).filter((mark) => mark.adopted || mark.layout === layout.id);
  const reachOf = (marks: Mark[]): number =>
    marks.reduce(
      (most, mark) => Math.max(most, mark.to === END && !mark.adopted ? mark.from : mark.to),
      layout.horizon,
    );
  const horizon = heldHorizon ?? reachOf(current);
  // Otherwise each period between an earlier as-of and the catch-all could add a partition.
  const reached = reachOf(current.filter((mark) => !mark.adopted));
  const plainSlotAt = reached > layout.horizon && layout.slotsUpTo ? layout.slotsUpTo(reached) : layout.slotAt;
  const fixed = current.filter(
    (mark) => mark.adopted || (mark.from >= layout.keepFrom && mark.to < END && mark.to > plainSlotAt(mark.from).to),
  );
  let last: Slot | undefined;
  const find = (tick: number): Slot => {
    const index = firstEndingAfter(fixed, tick);
    const [previous, next] = [fixed[index - 1], fixed[index]];
    if (next && next.from <= tick) {
      const { from, to, label, adopted } = next;
      return { from, to, label, period: adopted ? undefined : layout.periodLabelled?.(label, from) };
    }
    if (tick >= horizon) return { from: horizon, to: END, label: 'later' };
    const slot = plainSlotAt(tick);
    return {
      ...slot,
      from: Math.max(slot.from, previous?.to ?? -END),
      to: Math.min(slot.to, next?.from ?? END, horizon),
    };
  };
  // Callers walk cells in order, so most ticks fall in the slot before.
  return (tick) => (last = last && contains(last, point(tick)) ? last : find(tick));
}

/** Finds a reason among those whose ranges touch a given one. */
function reasonFinder(forced: StaleRange[]): (range: Range) => string | undefined {
  const reasons = [...new Set(forced.map((range) => range.reason))];
  const sets = reasons.map((reason) => new RangeSet(forced.filter((range) => range.reason === reason)));
  return (range) => reasons[sets.findIndex((set) => set.touches(range))];
}
