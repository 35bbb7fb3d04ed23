import { ifPossible } from '../common/classify.ts';
import { digest } from '../common/digest.ts';
import type { Fingerprint } from '../planning/fingerprint.ts';
import type { SourceTable } from '../planning/source-table.ts';
import { quoteInBrackets } from '../sql/names.ts';
import { readTokens, unquote } from '../sql/tokens.ts';
import type { Db } from './db.ts';
import type { Dialect } from './dialect.ts';
import { overQuery } from './query-text.ts';
import { fingerprintFrom, type HashTotals, rowHash, selectHashTotals } from './row-hash.ts';
import { raw } from './sql.ts';
import { findColumn, findTable } from './tables.ts';

/** A query, and the SQL for a hash of the columns that are read from it as `q`. */
export interface HashedSource {
  query: string;
  hash: string;
}

export interface SourcesFingerprint {
  digest: string;
  /** The row count of each source. */
  rows: number[];
}

/** A digest of the rows that a dimension reads. Unset if the warehouse cannot run one of its sources. */
export async function fingerprintSources(db: Db, sources: SourceTable[]): Promise<SourcesFingerprint | undefined> {
  const parts: Fingerprint[] = [];
  for (const { query, hash } of (await hashedSources(db, sources)) ?? []) {
    const part = await ifPossible(sumHashes(db, query, hash));
    if (!part) return undefined;
    parts.push(part);
  }
  return parts.length > 0 ? { digest: digest(parts), rows: parts.map(({ rows }) => rows) } : undefined;
}

/** The row count and checksum of a query's whole output. Unset if the query does not run in the warehouse. */
export function fingerprintQuery(db: Db, query: string): Promise<Fingerprint | undefined> {
  return ifPossible(db.columns(query).then((columns) => sumHashes(db, query, rowHash(db.dialect, columns))));
}

/** Unset if the query does not run in the warehouse: it may be for another data source. */
export function countQuery(db: Db, query: string): Promise<number | undefined> {
  const run = async (): Promise<number> => {
    const counting = overQuery(db.dialect, query, (from) => `SELECT ${db.dialect.countAll} AS n FROM ${from}`);
    return Number((await db.query<{ n: string }>(raw(counting)))[0]!.n);
  };
  return ifPossible(run());
}

async function sumHashes(db: Db, query: string, hash: string): Promise<Fingerprint> {
  const totals = selectHashTotals(db.dialect, hash);
  const statement = overQuery(db.dialect, query, (from) => `SELECT ${totals} FROM ${from}`);
  return fingerprintFrom((await db.query<HashTotals>(raw(statement)))[0]!);
}

/** Each source's query and row hash. Unset unless the warehouse has every table and column. */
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
  const found = await findTable(
    db,
    [...(table.schema ? [table.schema] : []), table.name].map(quoteInBrackets).join('.'),
  );
  return found && `SELECT * FROM ${found.sql}`;
}

/** Turns the bracketed names of a data source view's query into the dialect's own quoting. */
export function requoted(dialect: Dialect, query: string): string {
  return readTokens('tsql', query)
    .filter((token) => token.kind === 'name')
    .reduceRight(
      (text, { start, end }) => text.slice(0, start) + dialect.quote(unquote(text.slice(start, end))) + text.slice(end),
      query,
    );
}
