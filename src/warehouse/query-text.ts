// Wraps a user's query in a statement of ours.
import { listBranches, parseStatement, readStatement } from '../sql/parse.ts';
import { limitsRows } from '../sql/select-effects.ts';
import { type Flavour, readTokens, type Token } from '../sql/tokens.ts';
import type { Dialect } from './dialect.ts';

export { isSymbol, isWord, type Token, unquote } from '../sql/tokens.ts';

export const chooseFlavour = (dialect: Dialect): Flavour => (dialect.name === 'mssql' ? 'tsql' : 'standard');

export function tokenize(dialect: Dialect, query: string): Token[] {
  return readTokens(chooseFlavour(dialect), query);
}

/**
 * A statement that reads a user's query as the table `q`. `outer` gets the text for its FROM clause.
 * SQL Server allows WITH and OPTION only around a whole statement, and no idle ORDER BY inside one, so they are moved.
 */
export function overQuery(dialect: Dialect, query: string, outer: (from: string) => string): string {
  const cut = (tokens: Token[], from = 0, to = Infinity): string => {
    const part = tokens.filter(({ start }) => from <= start && start < to);
    return part.length > 0 ? query.slice(part[0]!.start, part.at(-1)!.end) : '';
  };
  if (chooseFlavour(dialect) !== 'tsql') return outer(`(${cut(readStatement('standard', query))}) AS q`);

  const { tokens, query: parsed } = parseStatement('tsql', query);
  const last = listBranches(parsed.body).at(-1)!;
  const { order, offset, option } = last.kind === 'select' ? last.clauses : {};
  // After a UNION, a TOP belongs to its branch and the ORDER BY to the whole.
  const needsOrder = parsed.body.kind === 'select' ? limitsRows(parsed.body) : offset !== undefined;
  const start = parsed.bodyStart?.start ?? 0;
  const hints = option?.keyword.start ?? Infinity;
  const end = order && !needsOrder ? order.keyword.start : hints;
  return `${cut(tokens, 0, start)} ${outer(`(${cut(tokens, start, end)}) AS q`)} ${cut(tokens, hints)}`.trim();
}

/** Returns a query's columns and none of its rows. */
export function withoutRows(dialect: Dialect, query: string): string {
  return overQuery(dialect, query, (from) => `SELECT * FROM ${from} WHERE 1=0`);
}
