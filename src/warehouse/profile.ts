import type { Column, Db } from './db.ts';
import { type ColumnProfile, profileColumn } from './profile-column.ts';
import { raw } from './sql.ts';
import { type Table, tableLabel } from './tables.ts';

export interface Profile {
  table: string;
  /** Always exact. */
  rows: number;
  sampledRows: number;
  /** The columns' figures come from a sample. */
  estimated: boolean;
  /** The numeric, text and date columns. */
  columns: ColumnProfile[];
}

/** Enough to know any share of the table within one percentage point. */
const SAMPLE_ROWS = 20_000;
/** Keeps a column of documents from filling memory. */
const MOST_CHARACTERS = 200;

const canBeKey = ({ kind }: Column): boolean => kind !== 'boolean' && kind !== 'binary' && kind !== 'other';

/** Two queries, however many columns there are: a count and a sample. */
export async function profileTable(db: Db, table: Table, sampleRows = SAMPLE_ROWS): Promise<Profile> {
  const { dialect } = db;
  const [total] = await db.query<{ n: string }>(raw(`SELECT ${dialect.countAll} AS n FROM ${table.sql}`));
  const rows = Number(total!.n);
  const candidates = table.columns
    .map((column): Column => (dialect.columnTypes.isGuid(column) ? { ...column, kind: 'text' } : column))
    .filter(canBeKey);
  const nothing = { table: tableLabel(table), rows, sampledRows: 0, estimated: false, columns: [] };
  if (rows === 0 || candidates.length === 0) return nothing;

  const estimated = rows > sampleRows;
  const fields = candidates.map(
    (column, i) =>
      `LEFT(${dialect.hashing.asText(column, `q.${dialect.quote(column.name)}`)}, ${MOST_CHARACTERS}) AS c${i}`,
  );
  const where = estimated ? ` WHERE ${dialect.hashing.sample(sampleRows / rows)}` : '';
  const sample = await db.query<Record<string, string | null>>(
    raw(`SELECT ${fields.join(', ')} FROM ${table.sql} q${where}`),
  );
  // The table was emptied between the two queries.
  if (sample.length === 0) return { ...nothing, rows: 0 };
  const columns = candidates.map((column, i) => {
    const field = `c${i}`;
    return profileColumn(
      column,
      sample.map((row) => row[field] ?? null),
      rows,
    );
  });
  return { ...nothing, sampledRows: sample.length, estimated, columns };
}
