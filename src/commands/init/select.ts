// Takes apart the usual partition query. Whatever is not plainly one table's rows is left unread.
import { unique } from '../../common/collections.ts';
import { listTokens } from '../../sql/nodes.ts';
import { ifReadable, parseStatement } from '../../sql/parse.ts';
import { mergesRows } from '../../sql/select-effects.ts';
import type { FromItem, Node, Statement } from '../../sql/syntax.ts';
import { isName, isSymbol, isWord, type Token, unquote } from '../../sql/tokens.ts';

export interface Select {
  table: { schema?: string; name: string };
  /** The query for a config. Unset where it selects nothing but the table's own columns. */
  template?: string;
  /** The WHERE clause, with the qualifiers of its columns left out. */
  filter: Token[];
  /** The columns that the filter reads, as spelled. */
  filtered: string[];
}

/** `SELECT columns FROM [schema.]table [alias] [WHERE condition]` */
interface PlainSelect {
  columns: Token[];
  schema?: Token;
  name: Token;
  alias?: Token;
  condition: Token[];
}

const KEYWORDS = 'and or not between in is null like as date datetime datetime2 int'.split(' ');

const describeShape = (tokens: Token[]): string =>
  tokens.map((token) => (isName(token) ? 'n' : `<${token.text}>`)).join('');

export function readSelect(query: string): Select | undefined {
  const statement = ifReadable(() => parseStatement('tsql', query));
  const select = statement && findPlainSelect(statement);
  if (!select) return undefined;
  const { columns, schema, name, alias, condition } = select;

  const text = (token: Token): string => query.slice(token.start, token.end);
  const plain = /^((n<\.>)*(n|<\*>)(<,>|$))+$/.test(describeShape(columns));
  // The batch copy stands in under the table's bare name.
  const isSchema = (i: number): boolean => isSymbol(columns[i + 1], '.') && isSymbol(columns[i + 3], '.');
  const list = columns
    .map((token, i) => {
      const gap = i > 0 && columns[i - 1]!.end < token.start ? ' ' : '';
      return gap + (isSchema(i) || isSchema(i - 1) ? '' : text(token));
    })
    .join('');
  const filter = dropQualifiers(condition);
  const read = filter.filter(
    (token, i) => isName(token) && !isWord(token, ...KEYWORDS) && !isSymbol(filter[i + 1], '('),
  );
  return {
    table: { schema: schema && unquote(text(schema)), name: unquote(text(name)) },
    template: plain ? undefined : `SELECT ${list} FROM {{table}}${alias ? ` ${text(alias)}` : ''} WHERE {{filter}}`,
    filter,
    filtered: unique(read.map((token) => unquote(text(token)))),
  };
}

function findPlainSelect({ query: { body }, branches, tokens }: Statement): PlainSelect | undefined {
  if (branches.length > 1 || body.kind !== 'select' || !isWord(tokens[0], 'select')) return undefined;
  const { select, from, where, ...otherClauses } = body.clauses;
  const acrossRows = mergesRows(body) || tokens.some((token) => isWord(token, 'over'));
  if (acrossRows || Object.keys(otherClauses).length > 0 || !select?.nodes.length) return undefined;
  if (body.from?.kind !== 'item' || !isPlainTable(body.from, from!.nodes)) return undefined;
  const [name, schema] = body.from.source.parts.toReversed();
  const [columns, condition] = [listTokens(select.nodes), listTokens(where?.nodes ?? [])];
  return { columns, schema, name: name!, alias: body.from.alias, condition };
}

/** A table of this database, with at most one hint, such as WITH (NOLOCK). `written` is its FROM clause. */
function isPlainTable(item: FromItem, written: Node[]): item is FromItem & { source: { kind: 'table' } } {
  const { source, suffix } = item;
  if (source.kind !== 'table' || !source.parts.every(isName)) return false;
  const hinted = isWord(suffix[0], 'with') && describeShape(listTokens(suffix)) === 'n<(>n<)>';
  return written.filter((node) => isSymbol(node, '.')).length <= 1 && (suffix.length === 0 || hinted);
}

/** What followed a dot stays a name, even if it is spelled like a keyword. */
function dropQualifiers(tokens: Token[]): Token[] {
  return tokens.flatMap((token, i): Token[] => {
    if (isName(token) ? isSymbol(tokens[i + 1], '.') : isSymbol(token, '.') && isName(tokens[i - 1])) return [];
    return [token.kind === 'word' && isSymbol(tokens[i - 1], '.') ? { ...token, kind: 'name' } : token];
  });
}
