import { ifPossible } from '../common/classify.ts';
import { digest } from '../common/digest.ts';
import type { Fingerprint } from '../planning/fingerprint.ts';
import type { Db } from './db.ts';
import { type Dialect, MSSQL } from './dialect.ts';
import { overQuery, tokenize, unquote } from './query-text.ts';
import { fingerprintFrom, rowHash, type Totals, totalsOf } from './row-hash.ts';
import { raw } from './sql.ts';
import { findColumn, findTable } from './tables.ts';

/** The columns that a dimension reads from one table or named query. */
export interface SourceTable {
  table?: { schema?: string; name: string };
  query?: string;
  columns: string[];
}

/** Changes when what a dimension reads does. Unset where that cannot be told. */
export async function fingerprintOf(db: Db, sources: SourceTable[]): Promise<string | undefined> {
  const parts: Fingerprint[] = [];
  for (const source of sources) {
    const part = await ifPossible(fingerprintOne(db, source));
    if (!part) return undefined;
    parts.push(part);
  }
  return parts.length > 0 ? digest(parts) : undefined;
}

async function fingerprintOne(db: Db, source: SourceTable): Promise<Fingerprint | undefined> {
  const query = await queryOf(db, source);
  if (!query) return undefined;
  const known = await db.columns(query);
  const columns = source.columns.map((name) => findColumn(known, name));
  if (!columns.every((column) => column !== undefined)) return undefined;
  const totals = totalsOf(db.dialect, rowHash(db.dialect, columns));
  const [row] = await db.query<Totals>(raw(overQuery(db.dialect, query, (from) => `SELECT ${totals} FROM ${from}`)));
  return fingerprintFrom(row!);
}

async function queryOf(db: Db, { table, query }: SourceTable): Promise<string | undefined> {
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
