// Checks on a group's changes that Multidimensional and Tabular share.
import { groupBy } from '../common/collections.ts';
import { Failure } from '../common/failure.ts';
import { fold, groupLabel } from '../common/text.ts';
import type { ObservedPartition, Put } from '../planning/plan.ts';
import type { Group, GroupChanges } from './olap.ts';

export const identifyGroup = (group: Group): string => JSON.stringify([group.cubeId, group.id]);

/** Joins the entries for each group. Choosing unused IDs, and not deleting the last partition, needs them all. */
export function oncePerGroup(changes: GroupChanges[]): GroupChanges[] {
  return [...groupBy(changes, ({ group }) => identifyGroup(group)).values()].map((parts) => ({
    ...parts[0]!,
    puts: parts.flatMap((each) => each.puts),
    drops: parts.flatMap((each) => each.drops),
    process: parts.flatMap((each) => each.process),
  }));
}

export function unsafe(group: Group, why: string): never {
  throw new Failure('Failed', `Nothing was sent for ${groupLabel(group)}, because ${why}.`);
}

interface Resolved {
  find(this: void, name: string): ObservedPartition | undefined;
  existing(this: void, name: string): ObservedPartition;
  /** Each dropped partition, and the merge that consumes it, if any. */
  leaving: Map<ObservedPartition, Put | undefined>;
}

/** Refuses changes that could lose rows or load them twice. */
export function resolveChanges({ group, puts, drops }: GroupChanges): Resolved {
  const byName = new Map(group.partitions.map((each) => [fold(each.name), each]));
  const putsByName = new Map(puts.map((put) => [fold(put.tag.name), put]));
  const find = (name: string): ObservedPartition | undefined => byName.get(fold(name));
  const existing = (name: string): ObservedPartition => find(name) ?? unsafe(group, `partition "${name}" is gone`);
  if (putsByName.size < puts.length) unsafe(group, 'one partition would be loaded twice');

  const leaving = new Map<ObservedPartition, Put | undefined>();
  for (const { name, into } of drops) {
    const namesake = putsByName.get(fold(name));
    // A partition that is dropped and rebuilt under the same name is altered in place, and not deleted.
    if (namesake?.method === 'rebuild' && !into) continue;
    if (namesake) unsafe(group, `partition "${name}" would be both kept and removed`);
    const heir = into === undefined ? undefined : putsByName.get(fold(into));
    if (into && heir?.method !== 'merge' && heir?.method !== 'rebuild')
      unsafe(group, `the rows of "${name}" would be lost`);
    leaving.set(existing(name), heir?.method === 'merge' ? heir : undefined);
  }
  for (const { method, tag, added } of puts.filter((put) => put.method !== 'rebuild')) {
    const { processed } = existing(tag.name);
    // Without a query an append reads the whole partition again; on an unprocessed one it may load the new rows alone.
    if (method === 'append' && !added) unsafe(group, `the append to "${tag.name}" has no query`);
    if (added && !processed) unsafe(group, `partition "${tag.name}" is unprocessed and cannot be appended to`);
  }
  return { find, existing, leaving };
}
