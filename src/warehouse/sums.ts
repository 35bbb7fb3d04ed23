import { chunks } from '../common/collections.ts';
import { type Range, RangeSet } from '../planning/ranges.ts';
import type { Column, Db } from './db.ts';
import type { PartitionQuery } from './partition-query.ts';
import { overQuery } from './query-text.ts';
import { raw } from './sql.ts';
import { MOST_RANGES } from './survey.ts';

export interface Sums {
  rows: number;
  sums: number[];
}

/** What partitions with these ranges hold together. */
export async function sumsOf(
  db: Db,
  query: Pick<PartitionQuery, 'additive' | 'text'>,
  ranges: Range[],
  columns: Column[],
): Promise<Sums> {
  const items = [
    `${db.dialect.countAll} AS n`,
    ...columns.map((column, i) => `CAST(SUM(${summable(db, column)}) AS double precision) AS s${i}`),
  ];
  const total: Sums = { rows: 0, sums: columns.map(() => 0) };
  for (const some of query.additive ? chunks(new RangeSet(ranges).ranges, MOST_RANGES) : chunks(ranges, 1)) {
    const statement = overQuery(db.dialect, query.text(some), (from) => `SELECT ${items.join(', ')} FROM ${from}`);
    const [row] = await db.query<Record<string, string | number | null>>(raw(statement));
    total.rows += Number(row!.n);
    total.sums = total.sums.map((sum, i) => sum + Number(row![`s${i}`]));
  }
  return total;
}

/** Exact where the column is, and wide enough not to overflow. */
function summable(db: Db, { name, kind }: Column): string {
  const value = `q.${db.dialect.quote(name)}`;
  if (kind === 'decimal') return value;
  if (kind === 'integer') return `CAST(${value} AS decimal(38, 0))`;
  return kind === 'boolean' ? `CAST(CAST(${value} AS int) AS bigint)` : `CAST(${value} AS double precision)`;
}
