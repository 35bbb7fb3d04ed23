// Loaded partitions that cubekeeper does not keep equal to a table: ignored, frozen, or fed by another data source.
import { fold, list } from '../../common/text.ts';
import type { GroupSettings } from '../../config/settings.ts';
import type { Group } from '../../olap/olap.ts';
import type { Unmanaged } from '../../planning/ledger.ts';
import { CONFIRM, isUnusualLoss } from '../../planning/loss.ts';
import { named } from '../../planning/ownership.ts';
import type { ObservedPartition } from '../../planning/plan.ts';
import type { CheckedMeasure, Reading } from '../../planning/readings.ts';
import { amountIn, hasColumns } from '../../planning/totals.ts';
import type { Db } from '../../warehouse/db.ts';
import type { GroupSnapshot } from '../group-snapshot.ts';
import { listColumns, totalBindings } from './measures.ts';

export function frozenIn({ partitions }: Group, { adopts }: GroupSettings): Set<ObservedPartition | undefined> {
  return named(
    partitions,
    adopts.flatMap(({ name, frozen }) => (frozen ? [name] : [])),
  );
}

/** Those on record that someone has processed since. */
export function findReprocessed({ ledger, group }: GroupSnapshot): ObservedPartition[] {
  const stamps = new Map(ledger.unmanaged?.partitions.map(({ name, stamp }) => [fold(name), stamp]));
  return group.partitions.filter(({ name, stamp }) => (stamps.get(fold(name)) ?? stamp) !== stamp);
}

/** Set if someone has processed a frozen partition, and so lost its rows. `ours` is a reading that leaves it out. */
export function describeFrozenLoss(snapshot: GroupSnapshot, ours: Reading): string | undefined {
  const frozen = frozenIn(snapshot.group, snapshot.installed.settings);
  const names = findReprocessed(snapshot).flatMap((partition) => (frozen.has(partition) ? `"${partition.name}"` : []));
  const [before, now] = [Number(snapshot.ledger.unmanaged?.totals[ours.measure]), ours.cube - ours.table];
  if (names.length === 0 || !isUnusualLoss(Math.abs(before), Math.abs(now))) return undefined;
  return (
    `someone has processed the frozen ${list(names)}, and what cubekeeper does not load of ${ours.measure} has gone ` +
    `from ${before} to ${now}. Restore the database from a backup. To accept the loss, ${CONFIRM}`
  );
}

/** What they add to each measure, if that is on record and nobody has processed them since. */
export function recordedShares(
  known: Unmanaged | undefined,
  partitions: ObservedPartition[],
  measures: CheckedMeasure[],
): number[] | undefined {
  if (partitions.length === 0) return measures.map(() => 0);
  const stamps = new Map(known?.partitions.map(({ name, stamp }) => [fold(name), stamp]));
  const unchanged = ({ name, stamp }: ObservedPartition): boolean => [stamp, null].includes(stamps.get(fold(name))!);
  return stamps.size === partitions.length && partitions.every(unchanged) ? sharesIn(known, measures) : undefined;
}

export function sharesIn(known: Unmanaged | undefined, measures: CheckedMeasure[]): number[] | undefined {
  if (!known || !measures.every(({ name }) => Object.hasOwn(known.totals, name))) return undefined;
  return measures.map(({ name }) => Number(known.totals[name]));
}

/** What they would add if they were processed now. */
export async function queriedShares(
  db: Db,
  group: Group,
  partitions: ObservedPartition[],
  measures: CheckedMeasure[],
): Promise<number[] | undefined> {
  const totals = await totalBindings(db, group, partitions);
  return hasColumns(totals, listColumns(measures))
    ? measures.map(({ column }) => amountIn(totals, column).value)
    : undefined;
}

export function recordShares(
  partitions: ObservedPartition[],
  measures: CheckedMeasure[],
  shares: number[],
): Unmanaged | undefined {
  if (partitions.length === 0) return undefined;
  return {
    partitions: partitions.map(({ name, stamp }) => ({ name, stamp })),
    totals: Object.fromEntries(measures.map(({ name }, i) => [name, String(shares[i])])),
  };
}
