// One table's TMSL commands. They work whether or not editing a partition drops its data.
import { fold } from '../../common/text.ts';
import type { Put } from '../../planning/plan.ts';
import { resolveChanges, unsafe } from '../changes.ts';
import type { GroupChanges } from '../olap.ts';
import { definitionFor, storedOf } from './partition.ts';
import { ensureManageable } from './table.ts';

export interface Refresh {
  type: 'clearValues' | 'full' | 'automatic' | 'add';
  object: { database: string; table: string; partition: string };
  /** What an `add` reads. */
  query?: string;
}

interface TableCommands {
  edits: object[];
  refreshes: Refresh[];
}

const MERGING = 'cubekeeper merging';

export function tableCommands(database: string, changes: GroupChanges): TableCommands {
  const { group, template, puts, process } = changes;
  if (puts.length + changes.drops.length > 0) ensureManageable(group);
  const { find, existing, leaving } = resolveChanges(changes);
  const parentObject = { database, table: group.name };
  const path = (partition: string): Refresh['object'] => ({ ...parentObject, partition });
  const edits: object[] = [];
  const refreshes = new Map<string, Refresh>();
  const refresh = (name: string, type: Refresh['type'], query?: string): unknown =>
    refreshes.set(fold(name), { type, object: path(name), query });
  const create = (partition: object): unknown => edits.push({ create: { parentObject, partition } });
  const replace = (name: string, partition: object): unknown =>
    edits.push({ createOrReplace: { object: path(name), partition } });

  /**
   * A merge cannot change its target's query. So the rows are merged into a temporary partition, and from there into a
   * new partition with the old name and the new query.
   */
  function merge(name: string, sources: string[], partition: object): void {
    create({ ...partition, name: MERGING });
    edits.push({ mergePartitions: { target: path(MERGING), sources } });
    create(partition);
    edits.push({ mergePartitions: { target: path(name), sources: [MERGING] } });
  }

  const unwanted = [...leaving].flatMap(([{ name }, heir]) => (heir ? [] : [name]));
  let count = group.partitions.length;
  for (const put of puts) {
    const { name } = put.tag;
    const current = find(name);
    const like = storedOf(current ?? existing((template ?? group.partitions.at(-1)!).name));
    if (put.method === 'rebuild') {
      // At the edition's limit, an unwanted partition is renamed to become the new one.
      const reused =
        current?.name ?? (count < (group.capabilities.partitionLimit ?? Infinity) ? undefined : unwanted.pop());
      if (reused === undefined) {
        create(definitionFor(put, like));
        count++;
      } else replace(reused, definitionFor(put, like));
      refresh(name, rebuilding(put));
      continue;
    }
    if (put.method === 'adopt') {
      replace(name, definitionFor(put, like));
    }
    if (put.method === 'merge') {
      const sources = [current!, ...[...leaving].flatMap(([source, heir]) => (heir === put ? [source] : []))];
      const empty = sources.find((each) => !each.processed);
      if (empty) unsafe(group, `partition "${empty.name}" is unprocessed and cannot be merged`);
      merge(
        name,
        sources.map((each) => each.name),
        definitionFor(put, like),
      );
    }
    if (!put.added) {
      // An automatic refresh loads nothing, unless the new tag or the merge left the partition without data.
      refresh(name, 'automatic');
      continue;
    }
    if (like.source.type !== 'query' || put.method === 'adopt')
      unsafe(group, `partition "${name}" cannot be appended to`);
    refresh(name, 'add', put.added.query);
  }

  for (const { partition, type } of process) {
    const current = existing(partition.name);
    const planned = refreshes.has(fold(current.name));
    if (leaving.has(current) || type === 'Indexes' || (planned && type === 'Default')) continue;
    if (planned && type === 'Clear') unsafe(group, `partition "${current.name}" would be both loaded and cleared`);
    // A reload takes the place of an append.
    refresh(current.name, type === 'Clear' ? 'clearValues' : type === 'Default' ? 'automatic' : 'full');
  }

  // Deletes come last, so that the table has a partition at every step.
  if (unwanted.length === count) unsafe(group, 'it would be left without a partition');
  edits.push(...unwanted.map((name) => ({ delete: { object: path(name) } })));
  return { edits, refreshes: [...refreshes.values()] };
}

function rebuilding({ process }: Put): Refresh['type'] {
  return process === 'Clear' ? 'clearValues' : process === 'Indexes' ? 'automatic' : 'full';
}
