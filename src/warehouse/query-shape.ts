// What a partition query does to its rows, as far as its words tell. Any doubt counts against a shortcut.
import { badInput } from '../common/failure.ts';
import { isSymbol, isWord, type Token } from './query-text.ts';
import type { Table } from './tables.ts';
import { isFilter, type Select, type Template } from './template.ts';

/** With these, a row of the output depends on rows of other dates. */
const ACROSS_ROWS = (
  'distinct over qualify top limit offset fetch sample tablesample pivot except intersect minus ' +
  'rollup cube grouping asof positional'
).split(' ');

/** Refuses the queries that would plainly put one row in several partitions. */
export function ensureFiltered(template: Template): void {
  if (template.selects.some(escapesFilter)) {
    throw badInput(
      'The query has an OR beside {{filter}}, so its rows would be in every partition. ' +
        'Write WHERE {{filter}} AND (a OR b).',
    );
  }
  const unions = template.tokens.filter((token) => token.depth === 0 && isWord(token, 'union'));
  const bounds = [-1, ...unions.map((union) => union.start), Infinity];
  const filters = template.tokens.filter(isFilter);
  const unfiltered = bounds.slice(1).some((end, i) => !filters.some(({ start }) => bounds[i]! < start && start < end));
  if (unfiltered) {
    throw badInput('Each side of a UNION in the query needs {{filter}}, or its rows would be in every partition.');
  }
}

function escapesFilter(select: Select): boolean {
  const where = whereOf(select);
  let cases = 0;
  const or = where.some((token) => {
    cases += Number(isWord(token, 'case')) - Number(isWord(token, 'end'));
    return cases === 0 && token.depth === select.depth && isWord(token, 'or');
  });
  return or && where.some(isFilter);
}

function whereOf({ tokens, depth }: Select): Token[] {
  const start = tokens.findIndex((token) => token.depth === depth && isWord(token, 'where'));
  const rest = start < 0 ? [] : tokens.slice(start);
  const end = rest.findIndex((token) => token.depth === depth && isWord(token, 'group', 'having', 'qualify', 'order'));
  return end < 0 ? rest : rest.slice(0, end);
}

/**
 * Whether each output row comes from rows of one date, so that the date can be selected beside it. Aggregates are
 * left to the server, which refuses that extra column unless the query groups by it.
 */
export function keepsDates(template: Template): boolean {
  const { outermost } = template;
  const filters = outermost.map((select) => whereOf(select).filter(isFilter).length);
  const mixes = (token: Token): boolean =>
    isWord(token, ...ACROSS_ROWS) ||
    (isWord(token, 'union') && !isWord(template.after(token), 'all')) ||
    (isWord(token, 'by') && isWord(template.after(token), 'all'));
  return (
    filters.every((found) => found === 1) &&
    filters.length === template.tokens.filter(isFilter).length &&
    !outermost.some((select) => select.tokens.some(mixes))
  );
}

/** Whether a query that keeps dates gives, for a table's new rows alone, just what they add to its output. */
export function worksRowByRow(template: Template, table: Table): boolean {
  const [select, ...others] = template.outermost;
  const [read] = template.reads;
  if (!select || others.length > 0 || !read || timesRead(template, table) > 1) return false;
  const joins = (token: Token, ...sides: string[]): boolean =>
    isWord(token, ...sides) && !isSymbol(template.after(token), '(');
  // An outer join towards the table makes up a row for each one that the table lacks.
  const makesUpRows = (token: Token): boolean =>
    joins(token, 'right', 'full') || (token.start < read.start && joins(token, 'left', 'outer', 'anti', 'semi'));
  return select.tokens.includes(read) && !select.tokens.some((token) => isWord(token, 'group') || makesUpRows(token));
}

/** As `{{table}}`, or by its name where a table can stand. A column may have that name too. */
export function timesRead(template: Template, table: Table): number {
  const named = template.selects.flatMap(({ tokens }) => {
    const from = tokens.findIndex((token) => isWord(token, 'from'));
    return tokens.filter((token, i) => {
      if (i < from || token.text !== table.name.toLowerCase() || isSymbol(tokens[i + 1], '.')) return false;
      while (isSymbol(tokens[i - 1], '.')) i -= isSymbol(tokens[i - 2], '.') ? 1 : 2;
      return isWord(tokens[i - 1], 'from', 'join', 'apply', 'only') || /^[,(]$/.test(tokens[i - 1]?.text ?? '');
    });
  });
  return template.reads.length + named.length;
}
