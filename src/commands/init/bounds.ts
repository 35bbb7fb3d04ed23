// The days that a partition's filter selects, where they can be told for certain.
import { DateTime } from 'luxon';
import type { Range } from '../../planning/ranges.ts';
import { parseCondition } from '../../sql/conditions.ts';
import { listTokens, nest } from '../../sql/nodes.ts';
import type { Condition } from '../../sql/syntax.ts';
import { isName, isSymbol, isWord, type Token } from '../../sql/tokens.ts';

/** Half-open, in wall-clock ticks. An open end is infinite. */
export interface Bounds extends Range {
  /** It is written as yyyymm. */
  monthly: boolean;
}

interface Literal {
  start: number;
  end: number;
  /** Its time of day is the last second. */
  late: boolean;
  monthly: boolean;
}

/** Reads comparisons of one column with dates, joined by AND. */
export function readBounds(filter: Token[]): Bounds | undefined {
  const bounds = { from: -Infinity, to: Infinity, monthly: false };
  const narrow = (operator: string, value: Token | undefined): boolean => {
    const date = readLiteral(value);
    if (!date || !/^([<>]=?|=)$/.test(operator) || (date.late && operator !== '<=' && operator !== '>')) return false;
    if (!operator.startsWith('<')) bounds.from = Math.max(bounds.from, operator === '>' ? date.end : date.start);
    if (!operator.startsWith('>')) bounds.to = Math.min(bounds.to, operator === '<' ? date.start : date.end);
    bounds.monthly ||= date.monthly;
    return true;
  };
  const read = (condition: Condition): boolean => {
    if (condition.kind === 'and') return condition.sides.every(read);
    if (condition.kind !== 'test') return false;
    const [column, ...rest] = listTokens(condition.nodes).filter(
      (each) => !isSymbol(each, '(') && !isSymbol(each, ')'),
    );
    if (!isName(column)) return false;
    if (isWord(rest[0], 'between')) {
      return rest.length === 4 && isWord(rest[2], 'and') && narrow('>=', rest[1]) && narrow('<=', rest[3]);
    }
    const operator = rest.slice(0, -1).map((token) => (token.kind === 'symbol' ? token.text : '?'));
    return narrow(operator.join(''), rest.at(-1));
  };
  return read(parseCondition(nest(filter))) && bounds.from < bounds.to ? bounds : undefined;
}

function readLiteral(token: Token | undefined): Literal | undefined {
  const text =
    token?.kind === 'string' ? token.text.replace(/^n?'|'$/g, '') : token?.kind === 'number' ? token.text : '';
  const [, day = '', late] = /^([\d/.-]+)(?:[ t](?:00:00(?::00(?:\.0+)?)?|(23:59:59)(?:\.9\d*)?))?$/.exec(text) ?? [];
  // In quotes, six digits are yymmdd to a date column.
  const monthly = token?.kind === 'number' && /^\d{6}$/.test(day);
  const date = parseDay(monthly ? `${day}01` : day);
  if (!date?.isValid || date.year < 1900 || date.year > 2200) return undefined;
  const end = date.plus(monthly ? { months: 1 } : { days: 1 });
  return { start: date.toMillis(), end: end.toMillis(), late: Boolean(late), monthly };
}

function parseDay(text: string): DateTime | undefined {
  const yearFirst = /^(\d{4})(\d\d)(\d\d)$/.exec(text) ?? /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)$/.exec(text);
  if (yearFirst) return DateTime.utc(Number(yearFirst[1]), Number(yearFirst[2]), Number(yearFirst[3]));
  const [a, b, year] = /^(\d\d?)[-/.](\d\d?)[-/.](\d{4})$/.exec(text)?.slice(1).map(Number) ?? [];
  // 12/31 and 1/1 mean the same under every login's language. 1/2 does not.
  if (!a || !b || !year || (a !== b && Math.max(a, b) <= 12)) return undefined;
  return DateTime.utc(year, Math.min(a, b), Math.max(a, b));
}
