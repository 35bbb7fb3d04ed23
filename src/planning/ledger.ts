// What cubekeeper remembers of one measure group, and how each step of a pass changes that.
import { sum } from '../common/collections.ts';
import { fold } from '../common/text.ts';
import {
  type LoadRecord,
  type Method,
  type ObservedPartition,
  rowsToLoad,
  type StaleRange,
  type Unit,
  withoutShortcuts,
} from './plan.ts';
import { END, type Range } from './ranges.ts';

/** A unit that is planned, and not known to be committed. */
export interface PendingUnit extends Unit {
  id: string;
  /** In doubt: a Batch that held it may have committed. */
  sent?: boolean;
  /** Why this pass has given up on it. */
  failure?: string;
  /** Given up without a try of its own, because so many others failed. */
  untried?: boolean;
}

export interface Tally {
  rowsLoaded: number;
  rebuilt: number;
  appended: number;
  merged: number;
  dropped: number;
}

export interface Verdict {
  /** The group needs another round in this pass. */
  again?: boolean;
  problem?: string;
  warning?: string;
}

/** Stored as JSON, so fields may be added but never change their meaning. */
export interface GroupLedger {
  key: string;
  revision: number;
  records: LoadRecord[];
  units: PendingUnit[];
  /** The last plan, which a repeated attempt returns. */
  planned?: { epoch: number; round: number; warnings: string[]; verdict?: Verdict };
  /** Of the pass that made the last plan. */
  tally: Tally;
  /** Digests of the server's partitions, and of the settings, that the units were planned for. */
  signature?: string;
  settings?: string;
  asOf?: number;
  /** Where the next audit starts. */
  auditCursor: number;
  /** An audit has come to the end, and the totals are still to be compared. */
  audited?: boolean;
  /** Commits that no check of the totals has covered yet. */
  unverified: (Range & { name: string; method: Method; reason: string })[];
  /** A difference between cube and table that a rebuild did not cure. */
  difference?: string;
}

export const NO_TALLY: Tally = { rowsLoaded: 0, rebuilt: 0, appended: 0, merged: 0, dropped: 0 };
const IN_DOUBT = 'in doubt after an unanswered write';

export function newLedger(key: string): GroupLedger {
  return { key, revision: 0, records: [], units: [], tally: NO_TALLY, auditCursor: -END, unverified: [] };
}

export function openUnits(ledger: GroupLedger): PendingUnit[] {
  return ledger.units.filter((unit) => unit.failure === undefined);
}

/** What the units of an earlier plan leave for the next one. Rule 5: a partition in doubt is rebuilt. */
export function leftovers(ledger: GroupLedger): StaleRange[] {
  return ledger.units.flatMap((unit) => {
    const failed = unit.alone || (unit.failure !== undefined && !unit.untried);
    const puts = unit.puts.map(({ mark: { from, to }, method, reason }) => {
      const forced = method === 'rebuild' ? reason : unit.sent ? IN_DOUBT : undefined;
      return { from, to, failed, reason: forced };
    });
    return [...puts, ...unit.drops.map(({ from, to }) => ({ from, to }))];
  });
}

/** Rule 5, at the last moment: a shortcut stands only on partitions that hold just what the ledger says. */
export function shortcutGuard(
  ledger: GroupLedger,
  partitions: ObservedPartition[],
): (unit: PendingUnit) => PendingUnit {
  const records = new Map(ledger.records.map((record) => [fold(record.name), record]));
  const observed = new Map(partitions.map((partition) => [fold(partition.name), partition]));
  const processed = (name: string): boolean => observed.get(fold(name))?.processed === true;
  const untouched = (name: string): boolean =>
    processed(name) && records.get(fold(name))?.stamp === observed.get(fold(name))!.stamp;
  return (unit) => {
    if (unit.sent) return withoutShortcuts(unit, IN_DOUBT);
    const sound =
      unit.puts.every(
        ({ method, mark }) => method === 'rebuild' || (method === 'adopt' ? processed : untouched)(mark.name),
      ) && unit.drops.every((drop) => !drop.into || untouched(drop.name));
    return sound ? unit : withoutShortcuts(unit, 'processed by someone else');
  };
}

/** The ledger once these units, as they were sent, are known to be committed. */
export function committed(ledger: GroupLedger, units: PendingUnit[], after: ObservedPartition[]): GroupLedger {
  const puts = units.flatMap((unit) => unit.puts);
  const drops = units.flatMap((unit) => unit.drops);
  const stamps = new Map(after.map((partition) => [fold(partition.name), partition.stamp]));
  const gone = new Set([...puts.map((put) => put.mark), ...drops].map(({ name }) => fold(name)));
  const loaded = puts.map(({ mark: { name, from, to }, contents }) => ({
    ...contents,
    name,
    from,
    to,
    stamp: stamps.get(fold(name)) ?? 'missing',
  }));
  const ids = new Set(units.map((unit) => unit.id));
  const { tally } = ledger;
  return {
    ...ledger,
    records: [...ledger.records.filter((record) => !gone.has(fold(record.name))), ...loaded],
    units: ledger.units.filter((unit) => !ids.has(unit.id)),
    unverified: [
      ...ledger.unverified,
      ...puts.map(({ mark: { name, from, to }, method, reason }) => ({ name, from, to, method, reason })),
    ],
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
export function restamped(ledger: GroupLedger, before: ObservedPartition[], after?: ObservedPartition[]): GroupLedger {
  const stampsOf = (partitions: ObservedPartition[]): Map<string, string> =>
    new Map(partitions.map((partition) => [fold(partition.name), partition.stamp]));
  const [old, current] = [stampsOf(before), stampsOf(after ?? [])];
  const records = ledger.records.map((record) => {
    const name = fold(record.name);
    const matched = record.stamp === null || record.stamp === old.get(name);
    return matched ? { ...record, stamp: current.get(name) ?? null } : record;
  });
  return { ...ledger, records };
}
