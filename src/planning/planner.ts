// From the diff and the table's fingerprints to the partitions to create, append to, merge, rebuild and drop.
import { groupBy, sum } from '../common/collections.ts';
import { fold } from '../common/text.ts';
import { diffPartitions, type PartitionDiff, type PlanInput } from './diff.ts';
import { combine, type PeriodFingerprint, sameFingerprint } from './fingerprint.ts';
import type { Slot } from './layout.ts';
import { partitionNamer } from './names.ts';
import type { ManagedPartition } from './ownership.ts';
import { type ChangeSet, type Drop, fuse, type Put } from './plan.ts';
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

interface SurveyedInput extends PlanInput {
  /** The start of every new partition's name. */
  prefix: string;
  /** The table's rows in the ranges that the diff asked to have read. */
  periods: PeriodFingerprint[];
  /** The query for the sealed rows in a range. */
  sealedQueryFor(range: Range): string;
  canMerge: boolean;
  /** Under a tight partition limit, one transaction keeps the count down. */
  atomic: boolean;
}

/** One slot, with all that is known about it. */
interface Case {
  slot: Slot;
  managed: ManagedPartition[];
  /** Missing where the table was not read. */
  periods?: PeriodFingerprint[];
  sealedRows: PeriodFingerprint[];
  /** Rows come to it from a partition that must go. */
  reshaped: boolean;
}

/** What happens to one slot, or to one partition that must go. */
interface Change extends Omit<ChangeSet, 'alone'> {
  range: Range;
  /** The table has other rows there than the cube. */
  differs?: boolean;
  /** It differs without having grown, so some of its rows were deleted, edited or given another date. */
  lostRows?: boolean;
}

/** The second half of planning: what must change for the partitions to equal the table, as change sets, newest first. */
export function planChangeSets(input: SurveyedInput, first: PartitionDiff): ChangeSet[] {
  const diff = holdCatchAll(input, first);
  const nameFor = namesFor(input, diff);
  const failed = new RangeSet(input.stale.filter((range) => range.failed));
  const dropping = (reason: string) => (partition: ManagedPartition) => ({
    puts: [],
    drops: [buildDrop(partition, reason)],
    range: partition.tag,
  });
  const changes = [
    ...listCases(input, diff, first.survey).map((each) => ({
      ...decide(each, input, diff, nameFor),
      ...changeIn(each, diff),
      range: each.slot,
    })),
    ...diff.misfits.map(dropping('the layout changed')),
    ...diff.expired.map(dropping('expired')),
  ].filter((change) => change.puts.length + change.drops.length > 0);
  const clustered = clusters<Change>(changes, (change) => change.range).reverse();
  let changeSets = withMovedRowsTogether(clustered)
    .map((cluster) => fuse(cluster.map((change) => ({ ...change, alone: failed.touches(change.range) }))))
    .map(alterInPlace);

  const replaced = input.replaced.map(({ name }) => ({ ...EVERYTHING, name, reason: 'replaced' }));
  const dropped = new Set(changeSets.flatMap((changeSet) => changeSet.drops.map((drop) => fold(drop.name))));
  const survivor =
    input.ignored.length + input.frozen.length > 0 ||
    input.managed.some((partition) => !dropped.has(fold(partition.name)));
  const loading = changeSets.find((changeSet) => changeSet.puts.length > 0);
  if (!survivor && !loading)
    return keepOne(input, diff, fuse([...changeSets, { puts: [], drops: replaced, alone: false }]));
  if (!survivor && loading) {
    // A measure group needs a partition at every moment, so nothing goes before something new has come.
    const bare = changeSets.filter((changeSet) => changeSet.puts.length === 0);
    changeSets = [
      fuse([loading, ...bare]),
      ...changeSets.filter((changeSet) => changeSet !== loading && changeSet.puts.length > 0),
    ];
  }
  const takeover =
    input.replaced.some((each) => each.processed) || input.managed.some((partition) => partition.adopting);
  if ((takeover || input.atomic || changeSets.length === 0) && changeSets.length + replaced.length > 0)
    changeSets = [fuse(changeSets)];
  // Whichever change set commits first takes the replaced partitions with it.
  return changeSets.map((changeSet) => ({ ...changeSet, drops: [...changeSet.drops, ...replaced] }));
}

/** How a slot's rows in the table stand to those that were loaded or sealed. */
function changeIn(
  { managed, periods, sealedRows }: Case,
  diff: PartitionDiff,
): Pick<Change, 'changed' | 'differs' | 'lostRows'> {
  const loaded = managed.flatMap((partition) => (partition.processed ? (diff.findRecord(partition) ?? []) : []));
  const [actual, expected] = [periods && combine(periods), combine([...loaded, ...sealedRows])];
  if (!actual || sameFingerprint(actual, expected)) return {};
  // Rows can only have left a slot that was loaded before.
  const wasLoaded = loaded.length > 0;
  return { differs: true, changed: wasLoaded, lostRows: wasLoaded && actual.rows <= expected.rows };
}

/** A row that left one partition may be in any other that differs. Committed apart, both could hold it. */
function withMovedRowsTogether(clustered: Change[][]): Change[][] {
  if (!clustered.flat().some((change) => change.lostRows)) return clustered;
  const differs = (cluster: Change[]): boolean => cluster.some((change) => change.differs);
  return [clustered.filter(differs).flat(), ...clustered.filter((cluster) => !differs(cluster))];
}

/** A partition that must go passes its name to the overlapping slot with its label. Both are in one change set. */
function namesFor(input: SurveyedInput, diff: PartitionDiff): (slot: Slot) => string {
  const fresh = partitionNamer(input.prefix, [...input.managed, ...input.replaced, ...input.ignored, ...input.frozen]);
  const spare = new Map(diff.misfits.map((partition) => [partition.tag.label, partition]));
  return (slot) => {
    const heir = spare.get(slot.label);
    return heir && overlaps(heir.tag, slot) && spare.delete(slot.label) ? heir.name : fresh(slot);
  };
}

function alterInPlace(changeSet: ChangeSet): ChangeSet {
  const kept = new Set(changeSet.puts.map((put) => put.tag.name));
  return { ...changeSet, drops: changeSet.drops.filter((drop) => !kept.has(drop.name)) };
}

/** Moving the catch-all's bound costs a rebuild, so it waits until a period behind the bound has rows. */
function holdCatchAll(input: SurveyedInput, first: PartitionDiff): PartitionDiff {
  const lagging = first.misfits.find(({ tag }) => tag.to === END && tag.layout === input.layout.id);
  if (!lagging || lagging.tag.from < input.layout.keepFrom) return first;
  const passed = { from: lagging.tag.from, to: first.slotAt(UNDATED).from };
  const needed =
    input.periods.some((period) => contains(passed, point(period.tick))) ||
    input.managed.some((partition) => partition !== lagging && partition.tag.to > passed.from);
  return needed ? first : diffPartitions(input, passed.from);
}

function listCases(input: SurveyedInput, diff: PartitionDiff, surveyed: RangeSet): Case[] {
  const frozen = new RangeSet(input.frozen.map((partition) => partition.tag));
  const slots = new Map<number, Slot>();
  const keyOf = (tick: number): number => {
    const slot = diff.slotAt(tick);
    slots.set(slot.from, slot);
    return slot.from;
  };
  const bySlot = (periods: PeriodFingerprint[]): Map<number, PeriodFingerprint[]> =>
    groupBy(
      periods.filter((period) => period.tick >= diff.keepFrom && !frozen.touches(point(period.tick))),
      (period) => keyOf(period.tick),
    );
  const [periods, sealedRows] = [bySlot(input.periods), bySlot(input.sealedRows)];
  const managed = groupBy(diff.fitting, (partition) => keyOf(partition.tag.from));
  const leaving = new RangeSet(diff.misfits.map((partition) => partition.tag));
  return [...slots].map(([key, slot]) => ({
    slot,
    managed: managed.get(key) ?? [],
    periods: surveyed.touches(slot) ? (periods.get(key) ?? []) : undefined,
    sealedRows: sealedRows.get(key) ?? [],
    reshaped: leaving.touches(slot),
  }));
}

function decide(
  item: Case,
  input: SurveyedInput,
  diff: PartitionDiff,
  nameFor: (slot: Slot) => string,
): Omit<ChangeSet, 'alone'> {
  const { slot, managed, periods, sealedRows } = item;
  const records = managed.flatMap((partition) => (partition.adopting ? [] : (diff.findRecord(partition) ?? [])));
  const added = combine(sealedRows);
  const expected = combine([...records, added]);
  const actual = periods ? combine(periods) : expected;
  const target = managed.find((partition) => partition.tag.label === slot.label);
  const sources = managed.filter((partition) => partition !== target);
  if (actual.rows === 0 && !target?.tag.adopted)
    return { puts: [], drops: managed.map((p) => buildDrop(p, 'no rows')) };

  const name = target?.name ?? nameFor(slot);
  const put = (method: Put['method'], reason: string, range: Range = slot): Omit<ChangeSet, 'alone'> => {
    const appending = method !== 'rebuild' && added.rows > 0;
    const carried = method === 'rebuild' ? [] : records;
    const { keyId, id: layout } = input.layout;
    const tag = {
      name,
      from: range.from,
      to: range.to,
      keyId,
      layout,
      label: slot.label,
      adopted: target?.tag.adopted,
    };
    const wanted: Put = {
      method,
      reason,
      tag: method === 'append' ? target!.tag : tag,
      query: input.queryFor(range),
      slice: tag.adopted ? target?.slice : input.sliceFor(slot),
      added: appending ? { query: input.sealedQueryFor(range), rows: added.rows } : undefined,
      contents: {
        ...actual,
        appends: sum(carried, (record) => record.appends) + Number(appending),
        appendedRows: sum(carried, (record) => record.appendedRows) + (appending ? added.rows : 0),
      },
    };
    const into = method === 'merge' ? name : undefined;
    return {
      puts: [wanted],
      drops: sources.map((partition) => ({ ...buildDrop(partition, `rolled into ${name}`), into })),
    };
  };

  const problem = managed.map((partition) => diff.findProblem(partition)).find(Boolean);
  if (problem) return put('rebuild', problem);
  if (item.reshaped) return put('rebuild', target ? 'its range changed' : 'new partition');
  if (!target) return put('rebuild', managed.length > 0 ? 'finer periods roll up' : 'new partition');
  if (target.adopting) {
    if (added.rows > 0) return put('rebuild', 'adopted, with new rows');
    return mayMisplaceUndated(target, input) ? put('rebuild', 'adopted, with undated rows') : put('adopt', 'adopted');
  }
  if (!sameFingerprint(actual, expected)) return put('rebuild', 'the table changed');
  if (sources.length > 0) {
    const mergeable = input.canMerge && sources.every((partition) => partition.structure === target.structure);
    return put(mergeable ? 'merge' : 'rebuild', 'finer periods roll up');
  }
  // Alter then ProcessAdd is never used: if the Alter unprocessed it, the append could become its only rows.
  const outside = [...(periods ?? []), ...sealedRows].some((period) => !contains(target.tag, point(period.tick)));
  if (outside) return put('rebuild', 'its range grew');
  return added.rows > 0 ? put('append', 'staged rows', target.tag) : { puts: [], drops: [] };
}

/** A query that is open at one end takes in placeholder dates, or leaves out nulls. Both belong to the last slot. */
function mayMisplaceUndated({ tag }: ManagedPartition, { periods }: SurveyedInput): boolean {
  const openEnds = Number(tag.from <= FIRST_DATE) + Number(tag.to === END);
  return openEnds === 1 && periods.some((period) => period.tick === UNDATED);
}

/** No slot has rows: the group keeps one empty partition. */
function keepOne(input: SurveyedInput, diff: PartitionDiff, changeSet: ChangeSet): ChangeSet[] {
  const [only] = diff.fitting;
  const alreadyEmpty =
    only && changeSet.drops.length === 1 && diff.findRecord(only)?.rows === 0 && !diff.findProblem(only);
  if (alreadyEmpty) return [];
  const slot = diff.slotAt(UNDATED);
  const { from, to, label } = slot;
  const name = diff.fitting.find((partition) => partition.tag.label === label)?.name ?? namesFor(input, diff)(slot);
  const put: Put = {
    method: 'rebuild',
    reason: 'a measure group needs one partition',
    tag: { name, from, to, label, keyId: input.layout.keyId, layout: input.layout.id },
    query: input.queryFor({ from, to }),
    contents: { ...combine([]), appends: 0, appendedRows: 0 },
  };
  return [alterInPlace({ ...changeSet, puts: [put] })];
}

function buildDrop({ name, tag }: ManagedPartition, reason: string): Drop {
  return { name, from: tag.from, to: tag.to, reason };
}
