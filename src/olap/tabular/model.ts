import { groupBy, unique } from '../../common/collections.ts';
import { fold } from '../../common/text.ts';
import { isOurs } from '../../planning/ownership.ts';
import { findPartitionLimit } from '../limits.ts';
import type { Dimension, Model } from '../olap.ts';
import type { DatabaseDefinition } from './definition.ts';
import { storedOf } from './partition.ts';
import { readTableAsGroup, whyNotImported } from './table.ts';

/**
 * Every table is a group. An imported table with one untagged partition is also a dimension, if it is on the one side
 * of a relationship or has no relationships.
 */
export function buildModel(database: DatabaseDefinition, edition: string): Model {
  const { name, tables, relationships } = database;
  const limit = findPartitionLimit(edition, 'tabular');
  const groups = tables.map((table) => readTableAsGroup(table, database, limit));

  const directions = relationships.flatMap(({ from, to }) => [
    { from, to },
    { from: to, to: from },
  ]);
  const related = new Set(directions.map(({ to }) => fold(to.table)));
  const lookups = groupBy(
    directions.filter(({ to }) => to.one),
    ({ to }) => fold(to.table),
  );
  const reaching = (table: string): Set<string> => {
    const found = new Set([fold(table)]);
    for (const each of found) for (const { from } of lookups.get(each) ?? []) found.add(fold(from.table));
    found.delete(fold(table));
    return found;
  };

  // With several databases, a table of the same name in the warehouse may not be the one that is read.
  const imported = groups.filter((_, i) => !whyNotImported(tables[i]!));
  const databases = unique(
    imported.flatMap((group) => group.partitions.flatMap((each) => storedOf(each).reading.database ?? [])),
  );

  const dimensions = groups.flatMap((group, i): Dimension[] => {
    const [partition, ...more] = group.partitions;
    const alone = !related.has(fold(group.name));
    if (!partition || more.length > 0 || isOurs(partition) || !imported.includes(group)) return [];
    if (!alone && !lookups.has(fold(group.name))) return [];
    const { table, query } = storedOf(partition).reading;
    const columns = unique(tables[i]!.columns.map((column) => column.sourceColumn));
    const told = databases.length === 1 && columns.length > 0 && (table ?? query);
    const users = reaching(group.name);
    return [
      {
        id: group.id,
        name: group.name,
        processed: partition.processed,
        stamp: partition.stamp,
        sources: told ? [table ? { table, columns } : { query, columns }] : undefined,
        usedBy: groups.filter((each) => alone || users.has(fold(each.name))),
        group,
      },
    ];
  });
  return { id: name, name, groups, dimensions };
}
