import type { Fingerprint } from '../planning/fingerprint.ts';
import type { Column } from './db.ts';
import type { Dialect } from './dialect.ts';

/** What `selectHashTotals` selects. */
export interface HashTotals {
  row_count: string;
  hash_sum: string | null;
}

/** SQL for a hash of some columns of the table `q`. It is cryptographic, as cheap checksums miss common edits. */
export function rowHash(dialect: Dialect, columns: Column[]): string {
  return columns.length === 0 ? '0' : dialect.hashing.hashRow(columns);
}

/** The select list that counts rows and adds up their hashes. */
export function selectHashTotals(dialect: Dialect, hash: string): string {
  return `${dialect.countAll} AS row_count, CAST(SUM(CAST(${hash} AS decimal(38, 0))) AS varchar(50)) AS hash_sum`;
}

export function fingerprintFrom(totals: HashTotals): Fingerprint {
  return { rows: Number(totals.row_count), checksum: totals.hash_sum ?? '0' };
}
