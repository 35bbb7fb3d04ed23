// Wraps a user's query in a statement of ours.
import type { Token } from '../sql/tokens.ts';
import type { Dialect } from './dialect.ts';

/** A statement that reads a user's query as the table `q`. `outer` gets the text for its FROM clause. */
export function overQuery(dialect: Dialect, query: string, outer: (from: string) => string): string {
  return dialect.lexing.wrapQuery(query, outer);
}

/** Returns a query's columns and none of its rows. */
export function withoutRows(dialect: Dialect, query: string): string {
  return overQuery(dialect, query, (from) => `SELECT * FROM ${from} WHERE 1=0`);
}

/** The text of the tokens that start between two offsets, without the comments and spaces around them. */
export function sliceQuery(query: string, tokens: Token[], from = 0, to = Infinity): string {
  const part = tokens.filter(({ start }) => from <= start && start < to);
  return part.length > 0 ? query.slice(part[0]!.start, part.at(-1)!.end) : '';
}
