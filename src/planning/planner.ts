import { groupBy, sum } from '../common/collections.ts';
import { fold } from '../common/text.ts';
import { type Cell, combine, sameFingerprint } from './fingerprint.ts';
import type { Slot } from './layout.ts';
import { partitionNamer } from './names.ts';
import { type Outline, outline, type Situation } from './outline.ts';
import type { Piece } from './ownership.ts';
import { type Drop, fuse, type Put, type Unit } from './plan.ts';
import {
  clusters,
  contains,
  END,
  EVERYTHING,
  FIRST_DATE,
  overlaps,
  point,
  type Range,
  RangeSet,
  UNDATED,
} from './ranges.ts';

interface PlanInput extends Situation {
  /** The start of every new partition's name. */
  prefix: string;
  /** The table's rows in the outline's survey ranges. */
  cells: Cell[];
  /** The query for the batch's rows in a range. */
  batchQueryFor(range: Range): string;
  canMerge: boolean;
  /** Under a tight partition limit, one transaction keeps the count down. */
  atomic: boolean;
}

/** One slot, with all that is known about it. */
interface Case {
  slot: Slot;
  pieces: Piece[];
  /** Missing where the table was not read. */
  cells?: Cell[];
  batch: Cell[];
  /** Rows come to it from a partition that must go. */
  reshaped: boolean;
}

/** What happens to one slot, or to one partition that must go. */
interface Change extends Omit<Unit, 'alone'> {
  range: Range;
  /** The table has other rows there than the cube. */
  differs?: boolean;
  /** It differs without having grown, so some of its rows were deleted, edited or given another date. */
  lostRows?: boolean;
}

/** Wanted minus actual, as units, newest first. */
export function planUnits(input: PlanInput, first: Outline): Unit[] {
  const shape = holdCatchAll(input, first);
  const nameFor = namesFor(input, shape);
  const failed = new RangeSet(input.stale.filter((range) => range.failed));
  const dropping = (reason: string) => (piece: Piece) => ({
    puts: [],
    drops: [dropOf(piece, reason)],
    range: piece.mark,
  });
  const changes = [
    ...casesOf(input, shape, first.survey).map((each) => ({
      ...decide(each, input, shape, nameFor),
      ...changeIn(each, shape),
      range: each.slot,
    })),
    ...shape.misfits.map(dropping('the layout changed')),
    ...shape.expired.map(dropping('expired')),
  ].filter((change) => change.puts.length + change.drops.length > 0);
  const clustered = clusters<Change>(changes, (change) => change.range).reverse();
  let units = withMovedRowsTogether(clustered)
    .map((cluster) => fuse(cluster.map((change) => ({ ...change, alone: failed.touches(change.range) }))))
    .map(alterInPlace);

  const replaced = input.replaced.map(({ name }) => ({ ...EVERYTHING, name, reason: 'replaced' }));
  const dropped = new Set(units.flatMap((unit) => unit.drops.map((drop) => fold(drop.name))));
  const survivor =
    input.ignored.length + input.frozen.length > 0 || input.pieces.some((piece) => !dropped.has(fold(piece.name)));
  const loading = units.find((unit) => unit.puts.length > 0);
  if (!survivor && !loading)
    return keepOne(input, shape, fuse([...units, { puts: [], drops: replaced, alone: false }]));
  if (!survivor && loading) {
    // A measure group needs a partition at every moment, so nothing goes before something new has come.
    const bare = units.filter((unit) => unit.puts.length === 0);
    units = [fuse([loading, ...bare]), ...units.filter((unit) => unit !== loading && unit.puts.length > 0)];
  }
  const takeover = input.replaced.some((each) => each.processed) || input.pieces.some((piece) => piece.adopting);
  if ((takeover || input.atomic || units.length === 0) && units.length + replaced.length > 0) units = [fuse(units)];
  // Whichever unit commits first takes the replaced partitions with it.
  return units.map((unit) => ({ ...unit, drops: [...unit.drops, ...replaced] }));
}

/** How a slot's rows in the table stand to those that were loaded or sealed. */
function changeIn({ pieces, cells, batch }: Case, shape: Outline): Pick<Change, 'changed' | 'differs' | 'lostRows'> {
  const loaded = pieces.flatMap((piece) => (piece.processed ? (shape.recordOf(piece) ?? []) : []));
  const [actual, expected] = [cells && combine(cells), combine([...loaded, ...batch])];
  if (!actual || sameFingerprint(actual, expected)) return {};
  const changed = loaded.length > 0;
  return { differs: true, changed, lostRows: changed && actual.rows <= expected.rows };
}

/** A row that left one partition may be in any other that differs. Committed apart, both could hold it. */
function withMovedRowsTogether(clustered: Change[][]): Change[][] {
  if (!clustered.flat().some((change) => change.lostRows)) return clustered;
  const differs = (cluster: Change[]): boolean => cluster.some((change) => change.differs);
  return [clustered.filter(differs).flat(), ...clustered.filter((cluster) => !differs(cluster))];
}

/** A misfit hands its name to the slot with its label that it overlaps, which is always in the same unit. */
function namesFor(input: PlanInput, shape: Outline): (slot: Slot) => string {
  const fresh = partitionNamer(input.prefix, [...input.pieces, ...input.replaced, ...input.ignored, ...input.frozen]);
  const spare = new Map(shape.misfits.map((piece) => [piece.mark.label, piece]));
  return (slot) => {
    const heir = spare.get(slot.label);
    return heir && overlaps(heir.mark, slot) && spare.delete(slot.label) ? heir.name : fresh(slot);
  };
}

function alterInPlace(unit: Unit): Unit {
  const kept = new Set(unit.puts.map((put) => put.mark.name));
  return { ...unit, drops: unit.drops.filter((drop) => !kept.has(drop.name)) };
}

/** Moving the catch-all's bound costs a rebuild, so it waits until a period behind the bound has rows. */
function holdCatchAll(input: PlanInput, first: Outline): Outline {
  const lagging = first.misfits.find(({ mark }) => mark.to === END && mark.layout === input.layout.id);
  if (!lagging || lagging.mark.from < input.layout.keepFrom) return first;
  const passed = { from: lagging.mark.from, to: first.slotAt(UNDATED).from };
  const needed =
    input.cells.some((cell) => contains(passed, point(cell.tick))) ||
    input.pieces.some((piece) => piece !== lagging && piece.mark.to > passed.from);
  return needed ? first : outline(input, passed.from);
}

function casesOf(input: PlanInput, shape: Outline, surveyed: RangeSet): Case[] {
  const frozen = new RangeSet(input.frozen.map((piece) => piece.mark));
  const slots = new Map<number, Slot>();
  const keyOf = (tick: number): number => {
    const slot = shape.slotAt(tick);
    slots.set(slot.from, slot);
    return slot.from;
  };
  const bySlot = (cells: Cell[]): Map<number, Cell[]> =>
    groupBy(
      cells.filter((cell) => cell.tick >= shape.keepFrom && !frozen.touches(point(cell.tick))),
      (cell) => keyOf(cell.tick),
    );
  const [cells, batch] = [bySlot(input.cells), bySlot(input.batch)];
  const pieces = groupBy(shape.fitting, (piece) => keyOf(piece.mark.from));
  const leaving = new RangeSet(shape.misfits.map((piece) => piece.mark));
  return [...slots].map(([key, slot]) => ({
    slot,
    pieces: pieces.get(key) ?? [],
    cells: surveyed.touches(slot) ? (cells.get(key) ?? []) : undefined,
    batch: batch.get(key) ?? [],
    reshaped: leaving.touches(slot),
  }));
}

function decide(item: Case, input: PlanInput, shape: Outline, nameFor: (slot: Slot) => string): Omit<Unit, 'alone'> {
  const { slot, pieces, cells, batch } = item;
  const records = pieces.flatMap((piece) => (piece.adopting ? [] : (shape.recordOf(piece) ?? [])));
  const added = combine(batch);
  const expected = combine([...records, added]);
  const actual = cells ? combine(cells) : expected;
  const target = pieces.find((piece) => piece.mark.label === slot.label);
  const sources = pieces.filter((piece) => piece !== target);
  if (actual.rows === 0 && !target?.mark.adopted) return { puts: [], drops: pieces.map((p) => dropOf(p, 'no rows')) };

  const name = target?.name ?? nameFor(slot);
  const put = (method: Put['method'], reason: string, range: Range = slot): Omit<Unit, 'alone'> => {
    const appending = method !== 'rebuild' && added.rows > 0;
    const carried = method === 'rebuild' ? [] : records;
    const { axis, id: layout } = input.layout;
    const mark = {
      name,
      from: range.from,
      to: range.to,
      axis,
      layout,
      label: slot.label,
      adopted: target?.mark.adopted,
    };
    const wanted: Put = {
      method,
      reason,
      mark: method === 'append' ? target!.mark : mark,
      query: input.queryFor(range),
      slice: mark.adopted ? target?.slice : input.sliceFor(slot),
      added: appending ? { query: input.batchQueryFor(range), rows: added.rows } : undefined,
      contents: {
        ...actual,
        appends: sum(carried, (record) => record.appends) + Number(appending),
        appendedRows: sum(carried, (record) => record.appendedRows) + (appending ? added.rows : 0),
      },
    };
    const into = method === 'merge' ? name : undefined;
    return { puts: [wanted], drops: sources.map((piece) => ({ ...dropOf(piece, `rolled into ${name}`), into })) };
  };

  const problem = pieces.map((piece) => shape.problemOf(piece)).find(Boolean);
  if (problem) return put('rebuild', problem);
  if (item.reshaped) return put('rebuild', target ? 'its range changed' : 'new partition');
  if (!target) return put('rebuild', pieces.length > 0 ? 'finer periods roll up' : 'new partition');
  if (target.adopting) {
    if (added.rows > 0) return put('rebuild', 'adopted, with new rows');
    return mayMisplaceUndated(target, input) ? put('rebuild', 'adopted, with undated rows') : put('adopt', 'adopted');
  }
  if (!sameFingerprint(actual, expected)) return put('rebuild', 'the table changed');
  if (sources.length > 0) {
    const mergeable = input.canMerge && sources.every((piece) => piece.structure === target.structure);
    return put(mergeable ? 'merge' : 'rebuild', 'finer periods roll up');
  }
  // Alter then ProcessAdd is never used: if the Alter unprocessed it, the append could become its only rows.
  const outside = [...(cells ?? []), ...batch].some((cell) => !contains(target.mark, point(cell.tick)));
  if (outside) return put('rebuild', 'its range grew');
  return added.rows > 0 ? put('append', 'staged rows', target.mark) : { puts: [], drops: [] };
}

/** A query that is open at one end takes in placeholder dates, or leaves out nulls. Both belong to the last slot. */
function mayMisplaceUndated({ mark }: Piece, { cells }: PlanInput): boolean {
  const openEnds = Number(mark.from <= FIRST_DATE) + Number(mark.to === END);
  return openEnds === 1 && cells.some((cell) => cell.tick === UNDATED);
}

/** No slot has rows: the group keeps one empty partition. */
function keepOne(input: PlanInput, shape: Outline, unit: Unit): Unit[] {
  const [only] = shape.fitting;
  const alreadyEmpty = only && unit.drops.length === 1 && shape.recordOf(only)?.rows === 0 && !shape.problemOf(only);
  if (alreadyEmpty) return [];
  const slot = shape.slotAt(UNDATED);
  const { from, to, label } = slot;
  const name = shape.fitting.find((piece) => piece.mark.label === label)?.name ?? namesFor(input, shape)(slot);
  const put: Put = {
    method: 'rebuild',
    reason: 'a measure group needs one partition',
    mark: { name, from, to, label, axis: input.layout.axis, layout: input.layout.id },
    query: input.queryFor({ from, to }),
    contents: { ...combine([]), appends: 0, appendedRows: 0 },
  };
  return [alterInPlace({ ...unit, puts: [put] })];
}

function dropOf({ name, mark }: Piece, reason: string): Drop {
  return { name, from: mark.from, to: mark.to, reason };
}
