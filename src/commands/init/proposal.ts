// What to propose for one measure group. A proposal must load the same rows that the group's partitions load today.
import { unique } from '../../common/collections.ts';
import { fold, list, sameName } from '../../common/text.ts';
import type { DateColumn, Group, Model, SourceHints } from '../../olap/olap.ts';
import type { BoundPartition } from '../../planning/listed.ts';
import { holdsNothing, isOurs } from '../../planning/ownership.ts';
import { quoteInBrackets } from '../../sql/names.ts';
import { type Bounds, readBounds } from './bounds.ts';
import { readSelect, type Select } from './select.ts';

export interface Proposal {
  group: Group;
  /** Why it is commented out, as a clause. */
  obstacle?: string;
  table?: Select['table'];
  query?: string;
  by?: DateColumn & { monthly: boolean };
  adopts: (Bounds & { name: string })[];
  replaces: { name: string; reason?: string }[];
  /** Some partition has a filter, so the table may have rows that the cube has not. */
  filtered?: boolean;
}

const NO_FACTS: SourceHints = { dateColumns: [], calculations: [] };

/** A table that others look up is refreshed as a dimension, and needs no entry. */
export function proposeAll({ groups, dimensions }: Model): Proposal[] {
  const lookedUp = new Set(
    dimensions.flatMap(({ group, usedBy }) => (group && !usedBy.includes(group) ? [group] : [])),
  );
  return groups.filter((group) => !lookedUp.has(group)).map(propose);
}

export function propose(group: Group): Proposal {
  const sourceHints = group.sourceHints ?? NO_FACTS;
  const refuse = (obstacle: string): Proposal => ({
    group,
    obstacle,
    table: sourceHints.table,
    adopts: [],
    replaces: [],
  });
  if (sourceHints.obstacle) return refuse(sourceHints.obstacle);
  if (group.partitions.length === 0) return refuse('the model shows no partitions in it');
  if (group.partitions.some(isOurs)) return refuse('cubekeeper keeps it already, under a config that has its entry');

  const reads: (Select & { name: string; bounds?: Bounds })[] = [];
  const loaded = group.partitions.filter((each) => !holdsNothing(each));
  for (const partition of loaded) {
    const select = buildSelect(partition, sourceHints);
    if (!select)
      return refuse(`the source of partition "${partition.name}" is more than a plain SELECT from one table`);
    reads.push({ ...select, name: partition.name, bounds: readBounds(select.filter) });
  }
  const sources =
    reads.length > 0
      ? reads
      : [buildSelect({ binding: sourceHints }, sourceHints)].filter((each) => each !== undefined);
  if (sources.length === 0) return refuse('its partitions read no rows, and the model names no one table for it');
  const tables = unique(sources.map(({ table }) => fold(`${table.schema ?? 'dbo'}.${table.name}`)));
  if (tables.length > 1) return refuse(`its partitions read several tables: ${list(tables)}`);
  if (unique(sources.map(({ template }) => template)).length > 1)
    return refuse('its partitions select different expressions');

  const filtering = reads.filter(({ filter }) => filter.length > 0);
  const columns = unique(filtering.flatMap((each) => each.filtered));
  const [column] = columns;
  const known = column
    ? sourceHints.dateColumns.find(({ name }) => sameName(name, column))
    : sourceHints.dateColumns[0];
  // A number that only looks like a date, such as a customer's key, is no evidence.
  const spellsDates = filtering.every(({ bounds, filter }) => bounds && filter.some(({ kind }) => kind === 'string'));
  const oneDate = filtering.every(
    ({ filtered }) => filtered.length > 0 && filtered.every((each) => sameName(each, column!)),
  );
  if (!oneDate || (column && !known && !spellsDates)) {
    return refuse(`its partitions filter on something other than one date column (${list(columns) || 'constants'})`);
  }
  const dated = known ?? (column ? { name: column, integer: false } : undefined);
  const by = group.capabilities.partitionLimit === 1 ? undefined : dated;

  const { table, template: query } = sources[0]!;
  const monthly = reads.some(({ bounds }) => bounds?.monthly);
  const proposal: Proposal = { group, table, query, by: by && { ...by, monthly }, adopts: [], replaces: [] };
  for (const read of reads) {
    const { name, bounds, filter } = read;
    const overlaps = reads.some((each) => each !== read && bounds && each.bounds && overlap(bounds, each.bounds));
    if (filter.length === 0) proposal.replaces.push({ name });
    else if (!bounds) proposal.replaces.push({ name, reason: 'its dates cannot be told for certain' });
    else if (overlaps) proposal.replaces.push({ name, reason: "its dates overlap another partition's" });
    else if (bounds.to === Infinity) proposal.replaces.push({ name, reason: 'it has no end, and would grow for ever' });
    else if (group.capabilities.partitionLimit)
      proposal.replaces.push({ name, reason: 'the edition has no room for it' });
    else proposal.adopts.push({ name, ...bounds });
  }
  return { ...proposal, filtered: filtering.length > 0 };
}

const overlap = (a: Bounds, b: Bounds): boolean => a.from < b.to && b.from < a.to;

function buildSelect(
  { query, binding }: Pick<BoundPartition, 'query'> & { binding?: Pick<SourceHints, 'table' | 'query'> },
  sourceHints: SourceHints,
): Select | undefined {
  if (query !== undefined) return readSelect(query);
  const select = binding?.table ? { table: binding.table, filter: [], filtered: [] } : readSelect(binding?.query ?? '');
  if (!select || sourceHints.calculations.length === 0) return select;
  // Calculations over a named query may read its expressions.
  if (!binding?.table) return undefined;
  const added = sourceHints.calculations.map(({ name, expression }) => `(${expression}\n) AS ${quoteInBrackets(name)}`);
  return { ...select, template: `SELECT *, ${added.join(', ')} FROM {{table}} WHERE {{filter}}` };
}
