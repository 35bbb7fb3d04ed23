// Cuts SQL into tokens: enough to tell code from strings and comments.
import { badInput } from '../common/failure.ts';

/** T-SQL quotes names in brackets. PostgreSQL and DuckDB put lists there, and have E'' and $$ strings. */
export type Flavour = 'tsql' | 'standard';

export interface Token {
  /** Lower case, and without the quotes of a quoted name. */
  text: string;
  /** A `name` is in quotes, and a `word` is not. `unclosed` is all that follows a quote that never ends. */
  kind: 'word' | 'name' | 'number' | 'string' | 'placeholder' | 'symbol' | 'unclosed';
  /** How many parentheses are open around it. */
  depth: number;
  start: number;
  end: number;
}

const buildLexer = (stringOpener: string, nameOpener: string): RegExp =>
  new RegExp(
    [
      String.raw`\s+|--[^\r\n]*|(?<comment>/\*)`,
      `(?<string>${stringOpener})|(?<name>${nameOpener})`,
      String.raw`(?<placeholder>\{\{\s*\w+\s*\}\})`,
      // A number ends where a keyword begins, as in `x=1OR y=2`.
      String.raw`(?<number>0[xX][\da-fA-F]*|\d[\d_]*(?:\.\d*)?(?:[eE][+-]?\d+)?)`,
      String.raw`(?<word>[\p{L}\p{N}_@#][\p{L}\p{N}_@#$]*)|(?<symbol>.)`,
    ].join('|'),
    'suy',
  );
const LEXERS: Record<Flavour, RegExp> = {
  tsql: buildLexer(`[Nn]?'`, String.raw`["\[]`),
  standard: buildLexer(String.raw`[Ee]?'|\$\w*\$`, '"'),
};
const KINDS = ['word', 'name', 'number', 'string', 'placeholder', 'symbol'] as const;

/** Spaces and comments are skipped. */
export function readTokens(flavour: Flavour, sql: string): Token[] {
  const lexer = LEXERS[flavour];
  const tokens: Token[] = [];
  let depth = 0;
  for (let start = 0; start < sql.length;) {
    lexer.lastIndex = start;
    const { 0: matched, groups } = lexer.exec(sql)!;
    let kind: Token['kind'] | undefined = KINDS.find((each) => groups![each]);
    let end = groups!.comment ? findEndOfComment(sql, start) : start + matched.length;
    if (kind === 'string' || kind === 'name') {
      const closed = findEndOfQuote(sql, matched, end);
      if (closed === undefined) kind = 'unclosed';
      end = closed ?? sql.length;
    }
    if (matched === ')') depth--;
    if (kind) tokens.push({ text: normalise(kind, sql.slice(start, end)), kind, depth, start, end });
    if (matched === '(') depth++;
    start = end;
  }
  return tokens;
}

function normalise(kind: Token['kind'], written: string): string {
  if (kind === 'name') return unquote(written).toLowerCase();
  return (kind === 'placeholder' ? written.replace(/\s/g, '') : written).toLowerCase();
}

export function unquote(name: string): string {
  const close = name.at(-1)!;
  return /^["[]/.test(name) ? name.slice(1, -1).replaceAll(close + close, close) : name;
}

function findEndOfQuote(sql: string, opener: string, from: number): number | undefined {
  if (opener.startsWith('$')) {
    const at = sql.indexOf(opener, from);
    return at < 0 ? undefined : at + opener.length;
  }
  const close = opener === '[' ? ']' : opener.at(-1);
  const escapes = /^e/i.test(opener);
  for (let at = from; at < sql.length; at++) {
    if ((escapes && sql[at] === '\\') || (sql[at] === close && sql[at + 1] === close)) at++;
    else if (sql[at] === close) return at + 1;
  }
  return undefined;
}

/** Block comments nest. */
function findEndOfComment(sql: string, start: number): number {
  const marks = /\/\*|\*\//g;
  marks.lastIndex = start;
  let open = 0;
  for (let mark = marks.exec(sql); mark; mark = marks.exec(sql)) {
    open += mark[0] === '/*' ? 1 : -1;
    if (open === 0) return marks.lastIndex;
  }
  throw badInput('The query has a /* comment that never ends. Close it with */.');
}

/** A token, or anything else that can stand among tokens. */
type Tagged = { kind: string; text?: string } | undefined;

export const isWord = (token: Tagged, ...words: string[]): boolean =>
  token?.kind === 'word' && words.includes(token.text!);
export const isSymbol = (token: Tagged, symbol: string): boolean => token?.kind === 'symbol' && token.text === symbol;
/** Whether it could name a table or a column. */
export const isName = (token: Tagged): token is Token & { kind: 'word' | 'name' } =>
  token?.kind === 'word' || token?.kind === 'name';
export const isFilter = (token: Tagged): boolean => token?.kind === 'placeholder' && token.text === '{{filter}}';
export const isTable = (token: Tagged): boolean => token?.kind === 'placeholder' && token.text === '{{table}}';
