import type { Measure, Olap } from '../olap/olap.ts';
import { sum } from '../common/collections.ts';
import { holdsNothing, isOurs } from '../planning/ownership.ts';
import type { Range } from '../planning/ranges.ts';
import type { Source } from '../warehouse/source.ts';
import { findColumn } from '../warehouse/tables.ts';
import type { Subject } from './subject.ts';

export interface Comparison {
  measure: string;
  cube: number;
  table: number;
  equal: boolean;
}

/** A partition that is not ours may add anything to the cube's totals. */
export function totalsAreOurs({ group }: Subject): boolean {
  return group.partitions.every((partition) => isOurs(partition) || holdsNothing(partition) || !partition.processed);
}

/** The row-count measure against the ledger. It reads no table, so it follows every commit. */
export async function compareCount(olap: Olap, { group, ledger }: Subject): Promise<Comparison[]> {
  const measure = group.measures.find((each) => each.comparable && each.aggregate === 'Rows');
  if (!measure) return [];
  const [cube] = await olap.totals(group, [measure]);
  const table = sum(ledger.records, (record) => record.rows);
  return [{ measure: measure.name, cube: cube!, table, equal: cube === table }];
}

/** Row counts and sums against the rows of the table, for partitions with these ranges. */
export async function compareTotals(
  olap: Olap,
  { group }: Subject,
  source: Pick<Source, 'outputColumns' | 'sums'>,
  ranges: Range[],
): Promise<Comparison[]> {
  const columnOf = (measure: Measure): string | undefined => {
    const column = findColumn(source.outputColumns, measure.column ?? '');
    return column && ['integer', 'decimal', 'float'].includes(column.kind) ? column.name : undefined;
  };
  const comparable = group.measures.filter((measure) => measure.comparable);
  const counts = comparable.filter((measure) => measure.aggregate === 'Rows');
  const summed = comparable.filter((measure) => measure.aggregate === 'Sum' && columnOf(measure));
  const measures = [...counts, ...summed];
  if (measures.length === 0) return [];
  const { rows, sums } = await source.sums(
    ranges,
    summed.map((measure) => columnOf(measure)!),
  );
  const tables = [...counts.map(() => rows), ...sums];
  const cubes = await olap.totals(group, measures);
  return measures.map(({ name, aggregate }, i) => {
    const [cube, table] = [cubes[i]!, tables[i]!];
    // Doubles add up differently in another order, and the server rounds each Currency value to four places.
    const tolerance = aggregate === 'Rows' ? 0 : Math.abs(table) * 1e-11 + Math.sqrt(rows) * 1e-4;
    return { measure: name, cube, table, equal: Math.abs(cube - table) <= tolerance };
  });
}

export function describeDifferences(comparisons: Comparison[]): string {
  return comparisons
    .filter((each) => !each.equal)
    .map(({ measure, cube, table }) => `${measure} is ${cube} in the cube and ${table} in the table`)
    .join('; ');
}
