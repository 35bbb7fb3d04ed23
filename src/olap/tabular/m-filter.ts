// A Table.SelectRows condition as SQL, where it only compares columns with constants.
import { DateTime } from 'luxon';
import { bracket } from '../names.ts';
import { is, splitAtCommas, type Term } from './m-text.ts';

/** `<>`, `not` and `null` are missing because M and SQL disagree about nulls. */
const OPERATORS = ['and', 'or', '=', '<', '<=', '>', '>='];

export function conditionSql(terms: Term[]): string | undefined {
  if (terms.length === 1 && is(terms[0], 'false')) return '1=0';
  const parts = terms.map((term, i): string | undefined => {
    const { kind, value, inside } = term;
    if (startsDate(term)) return dateSql(terms[i + 1]);
    if (startsDate(terms[i - 1])) return '';
    if (kind === 'number') return value;
    if (kind === 'text') return `'${value.replaceAll("'", "''")}'`;
    if (kind === '[') return bracket(inside[0]?.kind === 'name' ? inside[0].value : value.trim());
    if (kind !== '(') return OPERATORS.find((each) => is(term, each))?.toUpperCase();
    const nested = conditionSql(inside);
    return nested && `(${nested})`;
  });
  return parts.includes(undefined) ? undefined : parts.filter(Boolean).join(' ') || undefined;
}

const startsDate = (term: Term | undefined): boolean => is(term, '#date') || is(term, '#datetime');

/** With the T, SQL Server reads it the same under every language. */
function dateSql(list: Term | undefined): string | undefined {
  const parts = splitAtCommas(list?.inside ?? []);
  if (!parts.every(([first, ...more]) => first?.kind === 'number' && /^\d+$/.test(first.value) && more.length === 0))
    return undefined;
  const [year, month, day, hour, minute, second] = parts.map(([first]) => Number(first!.value));
  const date = DateTime.fromObject({ year, month, day, hour, minute, second }, { zone: 'utc' });
  return date.isValid ? `'${date.toISO({ includeOffset: false, suppressMilliseconds: true })}'` : undefined;
}
