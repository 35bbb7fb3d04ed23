// Row counts and sums of a query's output.
import { chunks } from '../common/collections.ts';
import { fold } from '../common/text.ts';
import { type Range, RangeSet } from '../planning/ranges.ts';
import { addTotals, type Totals } from '../planning/totals.ts';
import type { Column, Db } from './db.ts';
import type { PartitionQuery } from './partition-query.ts';
import { overQuery } from './query-text.ts';
import { raw } from './sql.ts';

/** With many more terms in a filter, optimisers give up on indexes. */
export const MOST_RANGES = 50;

/** A row with `row_count`, and the items of `sumItems`. */
export type SumsRow = Record<string, string | number | null>;

export const isNumeric = ({ kind }: Column): boolean => kind === 'integer' || kind === 'decimal' || kind === 'float';

/** A column of the table `q`, in a type that SUM cannot overflow. */
export function summable({ dialect }: Db, column: Column): string {
  return dialect.columnTypes.widenForSum(column, `q.${dialect.quote(column.name)}`);
}

/** For a select list: each value's sum, and the sum of its absolute values. */
export function sumItems(values: string[]): string[] {
  return values.flatMap((value, i) => [
    `CAST(SUM(${value}) AS double precision) AS s${i}`,
    `CAST(SUM(ABS(${value})) AS double precision) AS a${i}`,
  ]);
}

export function readTotals(row: SumsRow, columns: Column[]): Totals {
  const text = (item: string): string => String(Number(row[item]));
  return {
    rows: Number(row.row_count),
    sums: Object.fromEntries(columns.map(({ name }, i) => [fold(name), [text(`s${i}`), text(`a${i}`)]])),
  };
}

export async function totalQuery(db: Db, query: string, columns: Column[]): Promise<Totals> {
  const items = [`${db.dialect.countAll} AS row_count`, ...sumItems(columns.map((column) => summable(db, column)))];
  const statement = overQuery(db.dialect, query, (from) => `SELECT ${items.join(', ')} FROM ${from}`);
  return readTotals((await db.query<SumsRow>(raw(statement)))[0]!, columns);
}

/** The combined totals of partitions with these ranges. */
export async function totalRanges(
  db: Db,
  query: Pick<PartitionQuery, 'additive' | 'text'>,
  ranges: Range[],
  columns: Column[],
): Promise<Totals> {
  const parts: Totals[] = [];
  for (const some of query.additive ? chunks(new RangeSet(ranges).ranges, MOST_RANGES) : chunks(ranges, 1)) {
    parts.push(await totalQuery(db, query.text(some), columns));
  }
  return addTotals(parts);
}
