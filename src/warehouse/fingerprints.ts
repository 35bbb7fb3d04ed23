import { ifPossible } from '../common/classify.ts';
import { digest } from '../common/digest.ts';
import type { Fingerprint } from '../planning/fingerprint.ts';
import type { Db } from './db.ts';
import { type Dialect, MSSQL } from './dialect.ts';
import { overQuery, tokenize, unquote } from './query-text.ts';
import { fingerprintFrom, type HashTotals, rowHash, selectHashTotals } from './row-hash.ts';
import { raw } from './sql.ts';
import { findColumn, findTable } from './tables.ts';

/** The columns that a dimension reads from one table or named query. */
export interface SourceTable {
  table?: { schema?: string; name: string };
  query?: string;
  columns: string[];
}

/** A query, and the SQL for a hash of the columns that are read from it as `q`. */
export interface HashedSource {
  query: string;
  hash: string;
}

export interface SourcesFingerprint {
  digest: string;
  /** Of each source. */
  rows: number[];
}

/** Changes when what a dimension reads does. Unset where that cannot be told. */
export async function fingerprintSources(db: Db, sources: SourceTable[]): Promise<SourcesFingerprint | undefined> {
  const parts: Fingerprint[] = [];
  for (const { query, hash } of (await hashedSources(db, sources)) ?? []) {
    const statement = overQuery(
      db.dialect,
      query,
      (from) => `SELECT ${selectHashTotals(db.dialect, hash)} FROM ${from}`,
    );
    const rows = await ifPossible(db.query<HashTotals>(raw(statement)));
    if (!rows) return undefined;
    parts.push(fingerprintFrom(rows[0]!));
  }
  return parts.length > 0 ? { digest: digest(parts), rows: parts.map(({ rows }) => rows) } : undefined;
}

/** Unset unless the warehouse has every table and column. */
export async function hashedSources(db: Db, sources: SourceTable[]): Promise<HashedSource[] | undefined> {
  const found: HashedSource[] = [];
  for (const source of sources) {
    const query = await ifPossible(findQuery(db, source));
    const known = query && (await ifPossible(db.columns(query)));
    const columns = known ? source.columns.map((name) => findColumn(known, name)) : [undefined];
    if (!query || !columns.every((column) => column !== undefined)) return undefined;
    found.push({ query, hash: rowHash(db.dialect, columns) });
  }
  return found;
}

/** A table or query of the model, as the warehouse spells it. */
export async function findQuery(db: Db, { table, query }: Omit<SourceTable, 'columns'>): Promise<string | undefined> {
  if (!table) return query && requoted(db.dialect, query);
  const found = await findTable(db, [...(table.schema ? [table.schema] : []), table.name].map(MSSQL.quote).join('.'));
  return found && `SELECT * FROM ${found.sql}`;
}

/** A data source view quotes names in brackets. */
export function requoted(dialect: Dialect, query: string): string {
  return tokenize(MSSQL, query)
    .filter((token) => token.kind === 'name')
    .reduceRight(
      (text, { start, end }) => text.slice(0, start) + dialect.quote(unquote(text.slice(start, end))) + text.slice(end),
      query,
    );
}
