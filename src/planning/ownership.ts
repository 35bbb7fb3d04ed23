// Whose each partition on the server is: ours, adopted, replaced, ignored, frozen or a stranger's.
import { badInput } from '../common/failure.ts';
import { findNamed, list, sameName } from '../common/text.ts';
import { isProvablyEmpty } from '../sql/reach.ts';
import type { Layout } from './layout.ts';
import type { ObservedPartition, PartitionTag } from './plan.ts';
import { clusters, END, type Range } from './ranges.ts';

export interface Takeover {
  adopts: (Range & { name: string; frozen?: boolean })[];
  replaces: string[];
  ignores: string[];
}

/** A partition whose range is known. */
export interface ManagedPartition extends ObservedPartition {
  tag: PartitionTag;
  /** Listed under `adopts`, and not yet tagged on the server. */
  adopting?: boolean;
}

export interface Ownership {
  managed: ManagedPartition[];
  /** They go when their successors come. */
  replaced: ObservedPartition[];
  ignored: ObservedPartition[];
  /** They keep their ranges to themselves, and are never altered, processed or dropped. */
  frozen: ManagedPartition[];
}

export function isOurs(partition: ObservedPartition): partition is ManagedPartition {
  return partition.tag !== undefined && sameName(partition.tag.name, partition.name);
}

/** Of our partitions, the one that ends last. The catch-all counts only when there is no other. */
export function findNewest(partitions: ObservedPartition[]): ManagedPartition | undefined {
  const end = ({ tag }: ManagedPartition): number => (tag.to === END ? -END : tag.to);
  return partitions
    .filter(isOurs)
    .sort((a, b) => end(a) - end(b))
    .at(-1);
}

/** Templates are commonly filtered to no rows, and cannot overlap anything. */
export function holdsNothing({ query = '' }: { query?: string }): boolean {
  return query !== '' && isProvablyEmpty('tsql', query);
}

export function named(partitions: ObservedPartition[], names: string[]): Set<ObservedPartition | undefined> {
  return new Set(names.map((name) => findNamed(partitions, name)));
}

export function refuseStrangers(strangers: ObservedPartition[], fix: string): void {
  if (strangers.length === 0) return;
  const names = list(strangers.map((each) => `"${each.name}"`));
  const subject = strangers.length === 1 ? `partition ${names} was` : `partitions ${names} were`;
  throw badInput(`${subject} not made by cubekeeper and may hold the same rows. ${fix}`);
}

/** Sorts the server's partitions by whose they are, and refuses to work beside one that might double rows. */
export function establishOwnership(partitions: ObservedPartition[], layout: Layout, takeover: Takeover): Ownership {
  // `replaces: [Orders]` outlives the partition it named, and must not catch one of ours that took the name.
  const replaces = named(
    partitions.filter((each) => !isOurs(each) || each.tag.adopted),
    takeover.replaces,
  );
  const ignores = named(partitions, takeover.ignores);
  const adopts = new Map(takeover.adopts.map((each) => [findNamed(partitions, each.name), each]));
  const result: Ownership = { managed: [], replaced: [], ignored: [], frozen: [] };
  const strangers: ObservedPartition[] = [];
  for (const partition of partitions) {
    const range = adopts.get(partition);
    const adopted = ({ from, to }: Range): ManagedPartition => {
      const { name } = partition;
      return {
        ...partition,
        tag: { name, from, to, keyId: layout.keyId, layout: layout.id, label: name, adopted: true },
      };
    };
    if (range?.frozen) result.frozen.push(adopted(range));
    else if (replaces.has(partition)) result.replaced.push(partition);
    else if (isOurs(partition))
      (partition.tag.keyId === layout.keyId ? result.managed : result.replaced).push(partition);
    else if (range) result.managed.push({ ...adopted(range), adopting: true });
    else if (ignores.has(partition) || holdsNothing(partition)) result.ignored.push(partition);
    else strangers.push(partition);
  }
  refuseStrangers(strangers, 'List each under replaces, adopts or ignores in the config, then run apply.');
  refuseOverlaps([...result.frozen, ...result.managed.filter((partition) => partition.adopting)]);
  ensureFrozenLoaded(partitions, takeover);
  return result;
}

/** The table cannot bring back what a frozen partition held. */
function ensureFrozenLoaded(partitions: ObservedPartition[], { adopts }: Takeover): void {
  const lost = adopts.find(({ name, frozen }) => frozen && !findNamed(partitions, name)?.processed);
  if (!lost) return;
  throw badInput(
    `the frozen partition "${lost.name}" is missing or unprocessed. Restore the database from a backup, or remove ` +
      '"frozen" to load what the table has of its range.',
  );
}

/** A mistyped range would otherwise have both partitions deleted and their rows reloaded. */
function refuseOverlaps(adopting: ManagedPartition[]): void {
  const overlapping = clusters(adopting, (partition) => partition.tag).find((cluster) => cluster.length > 1);
  if (!overlapping) return;
  const names = list(overlapping.map((each) => `"${each.name}"`));
  throw badInput(
    `the ranges that adopts gives to ${names} overlap. Correct them, or list the partitions under replaces.`,
  );
}
