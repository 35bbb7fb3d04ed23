import { badInput } from '../common/failure.ts';
import type { Dialect } from './dialect.ts';

export interface Token {
  /** Lower case, and without the quotes of a quoted name. */
  text: string;
  kind: 'word' | 'name' | 'string' | 'placeholder' | 'symbol';
  /** How many parentheses are open around it. */
  depth: number;
  start: number;
  end: number;
}

const WORD = String.raw`[\p{L}\p{N}_@#][\p{L}\p{N}_@#$]*`;
const lexer = (string: string, name: string): RegExp =>
  new RegExp(
    String.raw`\s+|--[^\r\n]*|(?<comment>/\*)|(?<string>${string})|(?<name>${name})|` +
      String.raw`(?<placeholder>\{\{\s*\w+\s*\}\})|(?<word>${WORD})|(?<symbol>.)`,
    'suy',
  );
const TSQL = lexer(`[Nn]?'(?:[^']|'')*'`, String.raw`"(?:[^"]|"")*"|\[(?:[^\]]|\]\])*\]`);
const STANDARD = lexer(
  String.raw`[Ee]'(?:[^'\\]|''|\\.)*'|'(?:[^']|'')*'|\$(?<tag>\w*)\$.*?\$\k<tag>\$`,
  `"(?:[^"]|"")*"`,
);
const KINDS = ['word', 'name', 'string', 'placeholder', 'symbol'] as const;

/** Enough of SQL to tell code from strings and comments, which are skipped. */
export function tokenize(dialect: Dialect, query: string): Token[] {
  const pattern = dialect.name === 'mssql' ? TSQL : STANDARD;
  const tokens: Token[] = [];
  for (let [start, depth] = [0, 0]; start < query.length;) {
    pattern.lastIndex = start;
    const { 0: text, groups } = pattern.exec(query)!;
    const end = groups!.comment ? endOfComment(query, start) : start + text.length;
    const kind = KINDS.find((each) => groups![each]);
    if (text === ')') depth--;
    const bare = kind === 'name' ? unquote(text) : kind === 'placeholder' ? text.replace(/\s/g, '') : text;
    if (kind) tokens.push({ text: bare.toLowerCase(), kind, depth, start, end });
    if (text === '(') depth++;
    start = end;
  }
  return tokens;
}

export function unquote(name: string): string {
  const close = name.at(-1)!;
  return /^["[]/.test(name) ? name.slice(1, -1).replaceAll(close + close, close) : name;
}

/** Block comments nest. */
function endOfComment(query: string, start: number): number {
  let open = 0;
  for (const mark of query.slice(start).matchAll(/\/\*|\*\//g)) {
    open += mark[0] === '/*' ? 1 : -1;
    if (open === 0) return start + mark.index + 2;
  }
  throw badInput('The query has a /* comment that never ends. Close it with */.');
}

export const isWord = (token: Token | undefined, ...words: string[]): boolean =>
  token?.kind === 'word' && words.includes(token.text);
export const isSymbol = (token: Token | undefined, symbol: string): boolean =>
  token?.kind === 'symbol' && token.text === symbol;

/**
 * A statement that reads a user's query as the table `q`. `outer` gets the text for its FROM clause.
 * SQL Server allows WITH and OPTION only around a whole statement, and no ORDER BY inside one, so they are moved.
 */
export function overQuery(dialect: Dialect, query: string, outer: (from: string) => string): string {
  const all = tokenize(dialect, query);
  const inside = (token: Token): boolean => !isSymbol(token, ';');
  const tokens = all.slice(all.findIndex(inside), all.findLastIndex(inside) + 1);
  if (tokens.length === 0 || !tokens.every(inside)) throw badInput('A query must be one SELECT statement.');
  const text = (from: number, to: number): string =>
    from < to ? query.slice(tokens[from]!.start, tokens[to - 1]!.end) : '';
  if (dialect.name !== 'mssql') return outer(`(${text(0, tokens.length)}) AS q`);

  const find = (...words: string[]): number | undefined => {
    const at = tokens.findIndex((token) => token.depth === 0 && isWord(token, ...words));
    return at < 0 ? undefined : at;
  };
  const body = isWord(tokens[0], 'with') ? (find('select') ?? 0) : 0;
  const hints = find('option') ?? tokens.length;
  const end = find('top', 'offset') === undefined ? (find('order') ?? hints) : hints;
  return `${text(0, body)} ${outer(`(${text(body, end)}) AS q`)} ${text(hints, tokens.length)}`.trim();
}

/** Returns a query's columns and none of its rows. */
export function withoutRows(dialect: Dialect, query: string): string {
  return overQuery(dialect, query, (from) => `SELECT * FROM ${from} WHERE 1=0`);
}
