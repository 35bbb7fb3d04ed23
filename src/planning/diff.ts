// The first half of planning: how the server's partitions stand to the layout, and what must be read from the table.
import { fold } from '../common/text.ts';
import type { PeriodFingerprint } from './fingerprint.ts';
import type { Layout, Slot } from './layout.ts';
import type { ManagedPartition, Ownership } from './ownership.ts';
import { isAsRecorded, type LoadRecord, type PartitionTag, type StaleRange } from './plan.ts';
import { clusters, contains, END, EVERYTHING, firstEndingAfter, point, type Range, RangeSet } from './ranges.ts';

/** Everything known about a measure group before its table is read. */
export interface PlanInput extends Ownership {
  layout: Layout;
  records: LoadRecord[];
  stale: StaleRange[];
  /** The rows sealed in this pass, if they can be appended. They are in the table, and in no partition. */
  sealedRows: PeriodFingerprint[];
  /** The query of a partition that holds this range. */
  queryFor(range: Range): string;
  sliceFor(slot: Slot): string | undefined;
}

export interface PartitionDiff {
  slotAt(tick: number): Slot;
  /** The layout's, or earlier where an adopted partition reaches across it. */
  keepFrom: number;
  /** In order. Each lies inside one slot. */
  fitting: ManagedPartition[];
  /** They straddle slots or overlap each other, and must go. */
  misfits: ManagedPartition[];
  expired: ManagedPartition[];
  findRecord(partition: { name: string }): LoadRecord | undefined;
  /** Why a partition cannot be trusted to hold what the ledger says. */
  findProblem(partition: ManagedPartition): string | undefined;
  /** The ranges whose fingerprints must be read from the table. They are whole slots. */
  survey: RangeSet;
}

const sameSql = (a = '', b = ''): boolean => a.replaceAll('\r', '').trim() === b.replaceAll('\r', '').trim();

/** `horizon` holds the catch-all's bound where it is, when no rows have come to need the periods it has passed. */
export function diffPartitions(input: PlanInput, horizon?: number): PartitionDiff {
  const { layout, records, stale, sealedRows, replaced } = input;
  const expired = input.managed.filter((partition) => partition.tag.to <= layout.keepFrom);
  const live = clusters(
    input.managed.filter((partition) => partition.tag.to > layout.keepFrom),
    (partition) => partition.tag,
  );
  const frozen = new RangeSet(input.frozen.map((partition) => partition.tag));
  const apart = live.flatMap((cluster) => (cluster.length === 1 && !frozen.touches(cluster[0]!.tag) ? cluster : []));
  const standing = [...apart, ...input.frozen].sort((a, b) => a.tag.from - b.tag.from);
  const slotAt = slotsAround(standing, layout, horizon);
  const keepFrom = Math.min(layout.keepFrom, slotAt(layout.keepFrom).from);
  const fitting = apart.filter(({ tag }) => tag.from >= keepFrom && contains(slotAt(tag.from), tag));
  const fits = new Set(fitting);
  const misfits = live.flat().filter((partition) => !fits.has(partition));

  const byName = new Map(records.map((record) => [fold(record.name), record]));
  const findRecord = ({ name }: { name: string }): LoadRecord | undefined => byName.get(fold(name));
  const reasonAt = reasonFinder(stale.filter((range) => range.reason));
  const loadedBefore = new RangeSet(records);
  const findProblem = (partition: ManagedPartition): string | undefined => {
    const record = findRecord(partition);
    if (!partition.processed) return 'unprocessed';
    const reason = reasonAt(partition.tag);
    if (reason) return reason;
    // Only a first adoption is taken on trust. After that, a deployment or a restore may have brought back older rows.
    if (partition.adopting) return loadedBefore.touches(partition.tag) ? 'deployed again' : undefined;
    if (record?.from !== partition.tag.from || record.to !== partition.tag.to) return 'not in the ledger';
    if (!isAsRecorded(record, partition)) return 'processed by someone else';
    if (!sameSql(partition.query, input.queryFor(partition.tag))) return 'its query changed';
    if (partition.tag.adopted) return undefined;
    const slot = slotAt(partition.tag.from);
    const sliceMoved = slot.label === partition.tag.label && !sameSql(partition.slice, input.sliceFor(slot));
    return sliceMoved ? 'its slice changed' : undefined;
  };

  const present = new Set(input.managed.map((partition) => fold(partition.name)));
  const tags = fitting.map((partition) => partition.tag);
  const held = (tick: number): boolean => (tags[firstEndingAfter(tags, tick)]?.from ?? END) <= tick;
  const takingOver = replaced.length > 0 || input.managed.some((partition) => partition.adopting);
  const seeds: Range[] = [
    ...(takingOver || input.managed.length === 0 ? [EVERYTHING] : []),
    ...stale,
    ...records.filter((record) => !present.has(fold(record.name))),
    ...[...misfits, ...fitting.filter((partition) => findProblem(partition))].map((partition) => partition.tag),
    ...sealedRows.filter((period) => !held(period.tick)).map((period) => point(period.tick)),
  ];
  const slots = new RangeSet(seeds).ranges
    .filter((range) => range.to > keepFrom)
    .map((range) => ({ from: slotAt(Math.max(range.from, keepFrom)).from, to: slotAt(range.to - 1).to }));
  const survey = new RangeSet(slots.flatMap((range) => frozen.gapsIn(range)));
  return { slotAt, keepFrom, fitting, misfits, expired, findRecord, findProblem, survey };
}

/** The layout's slots, bent around adopted partitions and around merges that an earlier as-of would undo. */
function slotsAround(managed: ManagedPartition[], layout: Layout, heldHorizon?: number): (tick: number) => Slot {
  const current = managed.map((partition) => partition.tag).filter((tag) => tag.adopted || tag.layout === layout.id);
  const reachOf = (tags: PartitionTag[]): number =>
    tags.reduce((most, tag) => Math.max(most, tag.to === END && !tag.adopted ? tag.from : tag.to), layout.horizon);
  const horizon = heldHorizon ?? reachOf(current);
  // Otherwise each period between an earlier as-of and the catch-all could add a partition.
  const reached = reachOf(current.filter((tag) => !tag.adopted));
  const plainSlotAt = reached > layout.horizon && layout.slotsUpTo ? layout.slotsUpTo(reached) : layout.slotAt;
  const fixed = current.filter(
    (tag) => tag.adopted || (tag.from >= layout.keepFrom && tag.to < END && tag.to > plainSlotAt(tag.from).to),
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
  // Callers walk periods in order, so most ticks fall in the slot before.
  return (tick) => (last = last && contains(last, point(tick)) ? last : find(tick));
}

/** Finds a reason among those whose ranges touch a given one. */
function reasonFinder(forced: StaleRange[]): (range: Range) => string | undefined {
  const reasons = [...new Set(forced.map((range) => range.reason))];
  const sets = reasons.map((reason) => new RangeSet(forced.filter((range) => range.reason === reason)));
  return (range) => reasons[sets.findIndex((set) => set.touches(range))];
}
