import type { Fingerprint } from '../planning/fingerprint.ts';
import type { Column } from './db.ts';
import type { Dialect } from './dialect.ts';

/** What `totalsOf` selects. */
export interface HashTotals {
  row_count: string;
  hash_sum: string | null;
}

const firstBytes = (value: string): string => `CAST(CAST(${value} AS binary(8)) AS bigint)`;
const sha = (value: string): string => firstBytes(`HASHBYTES('SHA2_256', ${value})`);

/** Text that tells values apart. SQL Server's plain casts round floats, money and times. */
export function asText(dialect: Dialect, { kind, type }: Column, value: string): string {
  if (dialect.name !== 'mssql') return `CAST(${value} AS text)`;
  if (kind === 'float') return `CAST(${firstBytes(value)} AS varchar(20))`;
  if (kind === 'binary') return `CAST(${sha(`CAST(${value} AS varbinary(max))`)} AS varchar(20))`;
  if (kind.startsWith('date')) return `CONVERT(varchar(40), ${value}, 126)`;
  if (type.endsWith('money')) return `CAST(CAST(${value} AS decimal(19, 4)) AS varchar(50))`;
  if (kind === 'text' || kind === 'other') return `CAST(${value} AS nvarchar(max)) COLLATE DATABASE_DEFAULT`;
  return `CAST(${value} AS varchar(50))`;
}

/** An integer from a cryptographic hash of some columns of `q`. The servers' cheap checksums miss common edits. */
export function rowHash(dialect: Dialect, columns: Column[]): string {
  if (columns.length === 0) return '0';
  const valueOf = (column: Column): string => `q.${dialect.quote(column.name)}`;
  const row = `CAST(ROW(${columns.map(valueOf).join(', ')}) AS text)`;
  if (dialect.name === 'duckdb') return `md5_number_lower(${row})`;
  if (dialect.name === 'postgres') return `('x' || left(md5(${row}), 16))::bit(64)::bigint`;
  const fields = columns.map((column) => {
    const text = asText(dialect, column, valueOf(column));
    // Free text may hold the separator, so its length goes first.
    const free = column.kind === 'text' || column.kind === 'other';
    return `${free ? `COALESCE(CAST(DATALENGTH(${text}) AS varchar(20)), '') + ':' + ` : ''}COALESCE(${text}, '') + '|'`;
  });
  // Without the max type in front, SQL Server would cut the text at 4,000 characters.
  const whole = ["CAST('' AS nvarchar(max))", ...fields.map((field) => `(${field})`)].join(' + ');
  return sha(whole);
}

/** The select list that counts rows and adds up their hashes. */
export function selectHashTotals(dialect: Dialect, hash: string): string {
  return `${dialect.countAll} AS row_count, CAST(SUM(CAST(${hash} AS decimal(38, 0))) AS varchar(50)) AS hash_sum`;
}

export function fingerprintFrom(totals: HashTotals): Fingerprint {
  return { rows: Number(totals.row_count), checksum: totals.hash_sum ?? '0' };
}
