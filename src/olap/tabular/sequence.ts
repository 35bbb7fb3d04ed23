import { identifyGroup, oncePerGroup } from '../changes.ts';
import type { Changes, Model } from '../olap.ts';
import { type Refresh, tableCommands } from './table-commands.ts';

const MAX_PARALLELISM = 8;
/** In this order the server runs adjacent refreshes as one parallel job. */
const TYPES = ['clearValues', 'full', 'automatic', 'add'] as const;

/** All the changes as one transaction, or `undefined` if there are none. */
export function buildSequence({ name: database }: Model, changes: Changes): object | undefined {
  const groups = oncePerGroup(changes.groups).filter(
    ({ puts, drops, process }) => puts.length + drops.length + process.length > 0,
  );
  if (groups.length + changes.dimensions.length === 0) return undefined;
  const tables = groups.map((each) => tableCommands(database, each));
  // A dimension table that is also changed as a group is refreshed there, and its old partition may be gone.
  const changed = new Set(groups.map(({ group }) => identifyGroup(group)));
  const dimensions = changes.dimensions.flatMap(({ dimension: { group }, type }): Refresh[] => {
    if (!group || changed.has(identifyGroup(group)) || type === 'Indexes') return [];
    const object = { database, table: group.name, partition: group.partitions[0]!.name };
    return [{ type: type === 'Default' ? 'automatic' : 'full', object }];
  });
  const refreshes = [...dimensions, ...tables.flatMap((each) => each.refreshes)];
  const operations = [
    ...tables.flatMap((each) => each.edits),
    ...TYPES.flatMap((type) =>
      refreshCommand(
        type,
        refreshes.filter((each) => each.type === type),
      ),
    ),
    { refresh: { type: 'calculate', objects: [{ database }] } },
  ];
  return { sequence: { maxParallelism: MAX_PARALLELISM, operations } };
}

function refreshCommand(type: Refresh['type'], refreshes: Refresh[]): object[] {
  if (refreshes.length === 0) return [];
  const partitions = refreshes.map(({ object, query }) => ({
    originalObject: object,
    source: { type: 'query', query },
  }));
  const overrides = type === 'add' ? [{ partitions }] : undefined;
  return [{ refresh: { type, objects: refreshes.map(({ object }) => object), overrides } }];
}
