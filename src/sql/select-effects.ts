// What one SELECT does to the rows that it reads, as far as its words tell.
import { isParenthesised, listOwnTokens, listTokens, splitAtCommas } from './nodes.ts';
import type { Node, Select } from './syntax.ts';
import { isName, isSymbol, isWord, type Token } from './tokens.ts';

const AGGREGATES = (
  'count count_big sum avg min max stdev stdevp stddev var varp variance string_agg array_agg checksum_agg list ' +
  'bool_and bool_or any_value median approx_count_distinct'
).split(' ');
/** Words before a parenthesis that are certainly no aggregate. */
const SCALARS = (
  'cast try_cast convert try_convert isnull coalesce nullif iif abs round floor ceiling year month day datepart ' +
  'dateadd datediff extract left right substring trim ltrim rtrim upper lower concat replace ' +
  'decimal numeric char nchar varchar nvarchar datetime2 top distinct as in and or not when then else over exists'
).split(' ');
/** With these, a row of the output may depend on other rows. */
const ACROSS_ROWS =
  'distinct over qualify top limit offset fetch sample tablesample pivot minus rollup cube grouping asof positional'.split(
    ' ',
  );
const CONSTANTS = /^(@|current_|local(time|timestamp)$|(null|true|false|user|session_user|system_user)$)/;

/** The select list's own TOP, with the count that follows it. */
function findTop({ clauses }: Select): Node | undefined {
  const list = clauses.select?.nodes ?? [];
  const at = isWord(list[0], 'all', 'distinct') ? 1 : 0;
  const count = list[at + 1];
  return isWord(list[at], 'top') && (count?.kind === 'number' || isParenthesised(count)) ? count : undefined;
}

/** With TOP, LIMIT, OFFSET or FETCH, its ORDER BY decides which rows it returns. */
export function limitsRows(select: Select): boolean {
  const { limit, offset, fetch } = select.clauses;
  return (findTop(select) ?? limit ?? offset ?? fetch) !== undefined;
}

export function limitsToZero(select: Select): boolean {
  const { limit, fetch } = select.clauses;
  const top = findTop(select);
  return [top && [top], limit?.nodes, fetch?.nodes.slice(1, -2)].some((count = []) =>
    /^\(*0\)*$/.test(
      listTokens(count)
        .map((token) => (token.kind === 'name' ? '?' : token.text))
        .join(''),
    ),
  );
}

/** Whether one of its rows may stand for several, or be picked from among several. */
export function mergesRows(select: Select): boolean {
  const { select: list, group, qualify } = select.clauses;
  const picks = qualify !== undefined || limitsRows(select) || isWord(list?.nodes[0], 'distinct');
  return picks || group !== undefined || isTotal(select);
}

/** Whether any of its own keywords, such as DISTINCT, OVER or TOP, works across rows. A plain GROUP BY does not count. */
export function mixesRows({ nodes }: Select): boolean {
  return listOwnTokens(nodes).some(
    (token, at, tokens) => isWord(token, ...ACROSS_ROWS) || (isWord(token, 'by') && isWord(tokens[at + 1], 'all')),
  );
}

/** Whether it aggregates without GROUP BY, and so returns one row whatever it reads. */
export function isTotal(select: Select): boolean {
  const { group, having } = select.clauses;
  return !group && (having !== undefined || listCalls(select).some((call) => AGGREGATES.includes(call.text)));
}

/** Whether it may return a row when it reads none. Any function that is not known could be an aggregate. */
export function mayMakeUpRow(select: Select): boolean {
  const { select: list, group } = select.clauses;
  if (group && !isWord(group.nodes[0], 'all')) {
    const isEmptySet = (key: Node[]): boolean => isParenthesised(key[0]) && key[0].nodes.length === 0;
    const addsTotals = group.nodes.some((node) => isWord(node, 'rollup', 'cube', 'grouping'));
    return addsTotals || splitAtCommas(group.nodes).some(isEmptySet);
  }
  if (isTotal(select)) return true;
  // No server takes a bare column beside a total.
  if (splitAtCommas(list?.nodes ?? []).some(isBareColumn)) return false;
  return listCalls(select).some((call) => !SCALARS.includes(call.text));
}

/** `a`, `t.a`, `*` or `t.*`, with or without an alias. */
function isBareColumn(item: Node[]): boolean {
  const column = isWord(item.at(-2), 'as') ? item.slice(0, -2) : item;
  const isPart = (node: Node): boolean => isSymbol(node, '*') || (isName(node) && !CONSTANTS.test(node.text));
  return column.length > 0 && column.every((node, at) => (at % 2 === 0 ? isPart(node) : isSymbol(node, '.')));
}

/** The functions that it calls on its output, other than over a window or in a subquery. */
function listCalls({ clauses }: Select): Token[] {
  const calls: Token[] = [];
  const search = (nodes: Node[]): void => {
    for (const [at, node] of nodes.entries()) {
      if (node.kind !== 'group' || node.query) continue;
      const name = nodes[at - 1];
      if (isParenthesised(node) && isName(name) && !isWord(nodes[at + 1], 'over')) calls.push(name);
      search(node.nodes);
    }
  };
  for (const clause of [clauses.select, clauses.order]) search(clause?.nodes ?? []);
  return calls;
}
