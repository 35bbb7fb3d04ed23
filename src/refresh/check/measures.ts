// The measures that can be checked against the warehouse, and their totals on both sides.
import { ifPossible } from '../../common/classify.ts';
import { unique } from '../../common/collections.ts';
import { fold } from '../../common/text.ts';
import type { Group, Measure, Olap } from '../../olap/olap.ts';
import type { Binding, BoundPartition } from '../../planning/listed.ts';
import type { CheckedMeasure } from '../../planning/readings.ts';
import { addTotals, type Totals } from '../../planning/totals.ts';
import type { Column, Db } from '../../warehouse/db.ts';
import { findQuery } from '../../warehouse/fingerprints.ts';
import { isNumeric, totalQuery } from '../../warehouse/sums.ts';
import { findColumn } from '../../warehouse/tables.ts';

export function summedColumns({ measures }: Group): string[] {
  return unique(
    measures.flatMap(({ comparable, aggregate, column }) => (comparable && aggregate === 'Sum' && column) || []),
  );
}

/** Row counts first, then the sums of those `columns` that are numbers. Without `columns`, every sum. */
export function findCheckedMeasures(group: Group, columns?: Column[]): CheckedMeasure[] {
  const comparable = group.measures.filter((measure) => measure.comparable);
  const counts = comparable.filter(({ aggregate }) => aggregate === 'Rows');
  const sums = comparable.flatMap(({ name, aggregate, column, dataType }): CheckedMeasure[] => {
    if (aggregate !== 'Sum' || !column) return [];
    const found = columns && findColumn(columns, column);
    if (columns && !(found && isNumeric(found))) return [];
    return [{ name, dataType, column: fold(column), fractional: found?.kind !== 'integer' }];
  });
  return [...counts.map(({ name, dataType }) => ({ name, dataType })), ...sums];
}

export const listColumns = (measures: CheckedMeasure[]): string[] => measures.flatMap(({ column }) => column ?? []);

export function readCubeTotals(olap: Olap, group: Group, measures: CheckedMeasure[]): Promise<number[]> {
  const find = ({ name, column }: CheckedMeasure): Measure =>
    group.measures.find((each) => each.name === name && (each.aggregate === 'Rows') === (column === undefined))!;
  return olap.totals(group, measures.map(find));
}

/** What a partition's own query or table returns now. Unset where the warehouse cannot run it. */
export function totalBinding(db: Db, group: Group, binding: Binding | undefined): Promise<Totals | undefined> {
  const read = async (): Promise<Totals | undefined> => {
    const query = binding && (await findQuery(db, binding));
    if (!query) return undefined;
    const known = await db.columns(query);
    const columns = summedColumns(group).flatMap((name) => findColumn(known, name) ?? []);
    return totalQuery(db, query, columns.filter(isNumeric));
  };
  return ifPossible(read());
}

export async function totalBindings(db: Db, group: Group, partitions: BoundPartition[]): Promise<Totals | undefined> {
  const parts: Totals[] = [];
  for (const { binding } of partitions) {
    const totals = await totalBinding(db, group, binding);
    if (!totals) return undefined;
    parts.push(totals);
  }
  return addTotals(parts);
}

export function whyNotChecked({ aggregate, comparable }: Measure): string {
  if (aggregate !== 'Rows' && aggregate !== 'Sum') return `it is a ${aggregate}, and not a row count or a sum`;
  if (!comparable) return 'an expression, the MDX script or a default member may change its total';
  return 'it is not bound to a numeric column of the query';
}
