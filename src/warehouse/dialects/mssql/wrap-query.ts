import { listBranches, parseStatement } from '../../../sql/parse.ts';
import { limitsRows } from '../../../sql/select-effects.ts';
import { sliceQuery } from '../../query-text.ts';

/** SQL Server allows WITH and OPTION only around a whole statement, and no needless ORDER BY in a subquery. */
export function wrapTsqlQuery(query: string, outer: (from: string) => string): string {
  const { tokens, query: parsed } = parseStatement('tsql', query);
  const slice = (from: number, to?: number): string => sliceQuery(query, tokens, from, to);
  const last = listBranches(parsed.body).at(-1)!;
  const { order, offset, option } = last.kind === 'select' ? last.clauses : {};
  // After a UNION, a TOP belongs to its branch and the ORDER BY to the whole.
  const needsOrder = parsed.body.kind === 'select' ? limitsRows(parsed.body) : offset !== undefined;
  const start = parsed.bodyStart?.start ?? 0;
  const hints = option?.keyword.start ?? Infinity;
  const end = order && !needsOrder ? order.keyword.start : hints;
  return `${slice(0, start)} ${outer(`(${slice(start, end)}) AS q`)} ${slice(hints)}`.trim();
}
