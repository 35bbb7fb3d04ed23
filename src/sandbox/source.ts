import { withCancellation } from '../common/cancellation.ts';
import { classify } from '../common/classify.ts';
import { findNamed } from '../common/text.ts';
import type { ColumnKind, Db } from '../warehouse/db.ts';
import { overQuery } from '../warehouse/query-text.ts';
import { raw } from '../warehouse/sql.ts';
import { translate } from './tsql.ts';
import { CODES, serverError } from './xmla/errors.ts';

export interface SourceColumn {
  sql: string;
  kind: ColumnKind;
}

export type Row = Record<string, unknown>;

/** Writes one statement over a source. `column` finds a column in any case, as Analysis Services does. */
type Statement = (from: string, column: (name: string) => SourceColumn) => string;

const SQLSTATES: Record<string, string> = { Unreachable: '08S01', Busy: '40001' };

/** Runs a statement over a partition's or a dimension's query, and fails as the server's data provider would. */
export async function readSource(db: Db, signal: AbortSignal, query: string, statement: Statement): Promise<Row[]> {
  try {
    return await withCancellation(signal, async () => {
      const native = await translate(db, query);
      const columns = await db.columns(native);
      const column = (name: string): SourceColumn => {
        const found = columns.find((each) => each.name === name) ?? findNamed(columns, name);
        if (!found) throw new Error(`Invalid column name '${name}'.`);
        return { sql: `q.${db.dialect.quote(found.name)}`, kind: found.kind };
      };
      return db.query<Row>(raw(overQuery(db.dialect, native, (from) => statement(from, column))));
    });
  } catch (error) {
    signal.throwIfAborted();
    const { kind, message } = classify(error);
    throw serverError(CODES.source, `OLE DB error: OLE DB or ODBC error: ${message}; ${SQLSTATES[kind] ?? '42000'}.`);
  }
}

/** A value as MDX spells a key. Trailing spaces do not count. */
export function keyText(value: unknown): string {
  if (value instanceof Date) return value.toISOString().replace(/(\.000)?Z$/, '');
  return (typeof value === 'object' ? JSON.stringify(value) : String(value as string | number | boolean)).trimEnd();
}

/** One string for a key of any number of columns. Case does not count. */
export function writeKey(parts: string[]): string {
  return parts.join('\0').toLowerCase();
}
