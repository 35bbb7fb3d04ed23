// Takes apart the usual partition query. Whatever is not plainly one table's rows is left unread.
import { unique } from '../common/collections.ts';
import { Failure } from '../common/failure.ts';
import { MSSQL } from '../warehouse/dialect.ts';
import { isSymbol, isWord, type Token, tokenize, unquote } from '../warehouse/query-text.ts';

export interface Select {
  table: { schema?: string; name: string };
  /** The query for a config. Unset where it selects nothing but the table's own columns. */
  template?: string;
  /** The WHERE clause, with the qualifiers of its columns left out. */
  filter: Token[];
  /** The columns that the filter reads, as spelled. */
  filtered: string[];
}

const NOT_ROW_BY_ROW = 'select distinct top over group having union except intersect join apply order option'.split(
  ' ',
);
const KEYWORDS = 'and or not between in is null like as date datetime datetime2 int'.split(' ');

const isName = (token: Token | undefined): boolean =>
  token?.kind === 'name' || (token?.kind === 'word' && !/^\d/.test(token.text));
const shapeOf = (tokens: Token[]): string => tokens.map((token) => (isName(token) ? 'n' : `<${token.text}>`)).join('');

export function readSelect(query: string): Select | undefined {
  const [first, ...tokens] = tokensOf(query);
  if (isSymbol(tokens.at(-1), ';')) tokens.pop();
  if (!isWord(first, 'select') || tokens.some((token) => isWord(token, ...NOT_ROW_BY_ROW))) return undefined;
  const at = (word: string): number => tokens.findIndex((token) => token.depth === 0 && isWord(token, word));
  const where = at('where') < 0 ? tokens.length : at('where');
  if (at('from') < 1) return undefined;
  const columns = tokens.slice(0, at('from'));
  const source = tokens.slice(at('from') + 1, where).filter((token) => !isWord(token, 'as'));
  // [schema.]table [alias] [WITH (NOLOCK)]
  const hint = source.findIndex((token) => isWord(token, 'with'));
  const named = hint < 0 ? source : source.slice(0, hint);
  if (hint >= 0 && shapeOf(source.slice(hint)) !== 'n<(>n<)>') return undefined;
  const [matched, qualified, aliased] = /^(n<\.>)?n(n)?$/.exec(shapeOf(named)) ?? [];
  if (!matched) return undefined;

  const text = (token: Token): string => query.slice(token.start, token.end);
  const [schema, name] = qualified ? [named[0]!, named[2]!] : [undefined, named[0]!];
  const plain = /^((n<\.>)*(n|<\*>)(<,>|$))+$/.test(shapeOf(columns));
  // The batch copy stands in under the table's bare name.
  const isSchema = (i: number): boolean => isSymbol(columns[i + 1], '.') && isSymbol(columns[i + 3], '.');
  const list = columns
    .map((token, i) => {
      const gap = i > 0 && columns[i - 1]!.end < token.start ? ' ' : '';
      return gap + (isSchema(i) || isSchema(i - 1) ? '' : text(token));
    })
    .join('');
  const clause = tokens.slice(where + 1);
  const filter = clause.filter(
    (token, i) => !(isName(token) && isSymbol(clause[i + 1], '.')) && !(isSymbol(token, '.') && isName(clause[i - 1])),
  );
  const read = filter.filter(
    (token, i) => isName(token) && !isWord(token, ...KEYWORDS) && !isSymbol(filter[i + 1], '('),
  );
  const alias = aliased ? ` ${text(named.at(-1)!)}` : '';
  return {
    table: { schema: schema && unquote(text(schema)), name: unquote(text(name)) },
    template: plain ? undefined : `SELECT ${list} FROM {{table}}${alias} WHERE {{filter}}`,
    filter,
    filtered: unique(read.map((token) => unquote(text(token)))),
  };
}

function tokensOf(query: string): Token[] {
  try {
    return tokenize(MSSQL, query);
  } catch (error) {
    if (error instanceof Failure) return [];
    throw error;
  }
}
