// What cubekeeper remembers of one measure group, and how each step of a pass changes that.
import { sum } from '../common/collections.ts';
import { fold } from '../common/text.ts';
import { NO_TALLY, type Tally } from '../contracts/passes.ts';
import {
  type ChangeSet,
  isAsRecorded,
  type LoadRecord,
  type Method,
  type ObservedPartition,
  rowsToLoad,
  type StaleRange,
  withoutShortcuts,
} from './plan.ts';
import { END, type Range } from './ranges.ts';
import type { Gap } from './readings.ts';

/** A change set that is planned, and not known to be committed. */
export interface PendingChangeSet extends ChangeSet {
  id: string;
  /** In doubt: a Batch that held it may have committed. */
  sent?: boolean;
  /** Why this pass has given up on it. */
  failure?: string;
  /** Given up without a try of its own, because so many others failed. */
  untried?: boolean;
}

export interface Verdict {
  /** The group needs another round in this pass. */
  again?: boolean;
  problem?: string;
  warning?: string;
}

/** A partition whose contents no exact check of the totals has covered yet. */
export interface Unverified extends Range {
  name: string;
  /** How it first came by them. `assume` is for contents that were not read when they were loaded. */
  method: Method | 'assume';
  /** The table was read again after the load, and had not changed. */
  steady?: boolean;
  /** A check has asked for its reload, or that reload has been done. */
  reload?: 'asked' | 'done';
}

/** A difference between cube and table that no reload has cured. */
export interface Difference {
  message: string;
  /** By measure. Unset in format 1, which kept no measure's name. */
  gaps?: Record<string, Gap>;
  /** Each of these events earns the partitions that may hold it one more reload. */
  retriedAfter?: ('dimension' | 'audit')[];
}

/** What loaded partitions that are not kept equal to a table add to the cube's totals, while their stamps last. */
export interface Unmanaged {
  partitions: Pick<LoadRecord, 'name' | 'stamp'>[];
  /** By measure, as text. */
  totals: Record<string, string>;
}

/** What has been shown to be equal, and when, in milliseconds. */
export interface Proof {
  /** The cube's totals equalled those of the rows that were loaded. */
  totals?: { at: number; measures: string[] };
  /** The loaded rows were as many as the whole table's. */
  countedAt?: number;
  /** Their checksums were the table's in every period. */
  comparedAt?: number;
  /** What the last check of the totals could not show, as a sentence. */
  unproven?: string;
}

/** How much of the table a plan has accounted for. */
export type Coverage = 'counted' | 'compared';

/** Stored as JSON, so fields may be added but never change their meaning. */
export interface GroupLedger {
  key: string;
  revision: number;
  records: LoadRecord[];
  changeSets: PendingChangeSet[];
  /** The last plan, which a repeated attempt returns. */
  planned?: { epoch: number; round: number; warnings: string[]; verdict?: Verdict; coverage?: Coverage };
  /** Of the pass that made the last plan. */
  tally: Tally;
  /** Digests of the server's partitions, and of the settings, that the change sets were planned for. */
  signature?: string;
  settings?: string;
  asOf?: number;
  /** Where the next audit starts. */
  auditCursor: number;
  /** An audit or a request has compared every period, and the totals are still to be checked. */
  audited?: boolean;
  /** Rows may arrive by another way than staging, so until the next audit every pass totals the whole table. */
  bypassed?: boolean;
  unverified: Unverified[];
  difference?: Difference;
  unmanaged?: Unmanaged;
  proof?: Proof;
  /** The epoch in which stamps last moved under a command of ours, which may hide someone else's processing. */
  restampedIn?: number;
}

const IN_DOUBT = 'in doubt after an unanswered write';

export function newLedger(key: string): GroupLedger {
  return { key, revision: 0, records: [], changeSets: [], tally: NO_TALLY, auditCursor: -END, unverified: [] };
}

/** The partitions that were loaded, and whose rows in the table have not been read again since. */
export const justLoaded = ({ unverified }: GroupLedger): Unverified[] => unverified.filter((each) => !each.steady);

export const isGivenUp = ({ failure, untried }: PendingChangeSet): boolean => failure !== undefined || untried === true;

export function openChangeSets(ledger: GroupLedger): PendingChangeSet[] {
  return ledger.changeSets.filter((changeSet) => !isGivenUp(changeSet));
}

/** The records of the partitions that no pending change set loads or drops. */
export function leftAlone({ records, changeSets }: GroupLedger): LoadRecord[] {
  const planned = changeSets.flatMap((changeSet) => [...changeSet.puts.map((put) => put.tag), ...changeSet.drops]);
  const names = new Set(planned.map(({ name }) => fold(name)));
  return records.filter(({ name }) => !names.has(fold(name)));
}

/** What the change sets of an earlier plan leave for the next one. Rule 5 of the ledger: a partition in doubt is rebuilt. */
export function leftovers(ledger: GroupLedger): StaleRange[] {
  return ledger.changeSets.flatMap((changeSet) => {
    const failed = changeSet.alone || changeSet.failure !== undefined;
    const puts = changeSet.puts.map(({ tag: { from, to }, method, reason }) => {
      const forced = method === 'rebuild' ? reason : changeSet.sent ? IN_DOUBT : undefined;
      return { from, to, failed, reason: forced };
    });
    return [...puts, ...changeSet.drops.map(({ from, to }) => ({ from, to }))];
  });
}

/** Rule 5 of the ledger, at the last moment: a shortcut stands only on partitions that hold just what the ledger says. */
export function shortcutGuard(
  ledger: GroupLedger,
  partitions: ObservedPartition[],
  epoch?: number,
): (changeSet: PendingChangeSet) => PendingChangeSet {
  const records = new Map(ledger.records.map((record) => [fold(record.name), record]));
  const observed = new Map(partitions.map((partition) => [fold(partition.name), partition]));
  const stampsBlurred = epoch !== undefined && ledger.restampedIn === epoch;
  const processed = (name: string): boolean => observed.get(fold(name))?.processed === true;
  const untouched = (name: string): boolean => {
    const record = records.get(fold(name));
    // A record without a stamp would pass any partition, which is not enough to build on.
    if (stampsBlurred || !processed(name) || !record || record.stamp === null) return false;
    return isAsRecorded(record, observed.get(fold(name))!);
  };
  return (changeSet) => {
    if (changeSet.sent) return withoutShortcuts(changeSet, IN_DOUBT);
    const sound =
      changeSet.puts.every(
        ({ method, tag }) => method === 'rebuild' || (method === 'adopt' ? processed : untouched)(tag.name),
      ) && changeSet.drops.every((drop) => !drop.into || untouched(drop.name));
    return sound ? changeSet : withoutShortcuts(changeSet, 'processed by someone else');
  };
}

/** The ledger once these change sets, as they were sent, are known to be committed. */
export function committed(
  ledger: GroupLedger,
  changeSets: PendingChangeSet[],
  after: ObservedPartition[],
): GroupLedger {
  const puts = changeSets.flatMap((changeSet) => changeSet.puts);
  const drops = changeSets.flatMap((changeSet) => changeSet.drops);
  const stamps = new Map(after.map((partition) => [fold(partition.name), partition.stamp]));
  const gone = new Set([...puts.map((put) => put.tag), ...drops].map(({ name }) => fold(name)));
  const inherited = new Set(ledger.records.filter((record) => record.inherited).map(({ name }) => fold(name)));
  const loaded = puts.map(({ tag: { name, from, to }, contents, method }) => ({
    ...contents,
    inherited: method === 'adopt' || (method !== 'rebuild' && inherited.has(fold(name))) || undefined,
    name,
    from,
    to,
    stamp: stamps.get(fold(name)) ?? null,
    superseded: stamps.has(fold(name)) ? undefined : true,
  }));
  const ids = new Set(changeSets.map((changeSet) => changeSet.id));
  const asked = new Map(
    ledger.unverified.filter((each) => each.reload === 'asked').map((each) => [fold(each.name), each]),
  );
  const unverified = puts.map(({ tag: { name, from, to }, method }): Unverified => {
    const first = asked.get(fold(name));
    return first ? { name, from, to, method: first.method, reload: 'done' } : { name, from, to, method };
  });
  const { tally } = ledger;
  return {
    ...ledger,
    records: [...ledger.records.filter((record) => !gone.has(fold(record.name))), ...loaded],
    changeSets: ledger.changeSets.filter((changeSet) => !ids.has(changeSet.id)),
    unverified: [...ledger.unverified.filter(({ name }) => !gone.has(fold(name))), ...unverified],
    tally: {
      rowsLoaded: tally.rowsLoaded + sum(puts, rowsToLoad),
      rebuilt: tally.rebuilt + puts.filter((put) => put.method === 'rebuild').length,
      appended: tally.appended + puts.filter((put) => put.added).length,
      merged: tally.merged + drops.filter((drop) => drop.into).length,
      dropped: tally.dropped + drops.filter((drop) => !drop.into).length,
    },
  };
}

/**
 * Moves the stamps of the records that matched the server `before` a command of ours, which changes no rows.
 * Without `after` they become unknown, so that losing that command's answer does not cost a reload.
 */
export function restamped(
  ledger: GroupLedger,
  epoch: number,
  before: ObservedPartition[],
  after?: ObservedPartition[],
): GroupLedger {
  const stampsOf = (partitions: ObservedPartition[]): Map<string, string> =>
    new Map(partitions.map((partition) => [fold(partition.name), partition.stamp]));
  const [old, current] = [stampsOf(before), stampsOf(after ?? [])];
  const follow = <T extends Pick<LoadRecord, 'name' | 'stamp'>>(record: T): T => {
    const name = fold(record.name);
    const matched = record.stamp === null || record.stamp === old.get(name);
    return matched ? { ...record, stamp: current.get(name) ?? null } : record;
  };
  const moved = [...current].some(([name, stamp]) => old.has(name) && old.get(name) !== stamp);
  return {
    ...ledger,
    records: ledger.records.map(follow),
    unmanaged: ledger.unmanaged && { ...ledger.unmanaged, partitions: ledger.unmanaged.partitions.map(follow) },
    restampedIn: moved ? epoch : ledger.restampedIn,
  };
}

/** The ledger once these partitions may hold something else than their records say, whatever their stamps are. */
export function superseded(ledger: GroupLedger, partitions: { name: string }[]): GroupLedger {
  const names = new Set(partitions.map(({ name }) => fold(name)));
  const records = ledger.records.map((each) => (names.has(fold(each.name)) ? { ...each, superseded: true } : each));
  return { ...ledger, records };
}

/** The proof once a plan has been carried out in full, and no difference stands. */
export function withCoverage({ proof, planned }: GroupLedger, now: number): Proof | undefined {
  if (!planned?.coverage) return proof;
  return { ...proof, countedAt: now, ...(planned.coverage === 'compared' && { comparedAt: now }) };
}
