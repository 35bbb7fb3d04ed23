// Made-up rows for the demo's tables.
import { randomInt } from 'node:crypto';
import type { Value } from '../../warehouse/sql.ts';

export type Row = Record<string, Value>;

export const DAY = 86_400_000;
export const FIRST_USERS = 200;
export const PRODUCTS = 40;
const COUNTRIES = ['Brazil', 'Canada', 'Germany', 'India', 'Japan', 'Spain'];
const CATEGORIES = ['Books', 'Garden', 'Kitchen', 'Toys'];

export function times(n: number, row: (position: number) => Row): Row[] {
  return Array.from({ length: n }, (_, i) => row(i + 1));
}

export function dateKey(at: number): number {
  return Number(new Date(at).toISOString().slice(0, 10).replaceAll('-', ''));
}

export function user(key: number): Row {
  return { user_key: key, user_name: `User ${key}`, country: COUNTRIES[key % COUNTRIES.length] };
}

export function product(key: number): Row {
  return { product_key: key, product_name: `Product ${key}`, category: CATEGORIES[key % CATEGORIES.length] };
}

export function date(at: number): Row {
  const text = new Date(at).toISOString();
  return { date_key: dateKey(at), month_name: text.slice(0, 7), year_name: text.slice(0, 4) };
}

/** A fact from the last `span` milliseconds before `now`, by one of the first users. */
function fact(now: number, span: number): Row {
  const at = now - randomInt(span);
  const keys = { user_key: 1 + randomInt(FIRST_USERS), product_key: 1 + randomInt(PRODUCTS), date_key: dateKey(at) };
  return { happened_at: new Date(at), ...keys };
}

export function payment(now: number, span: number): Row {
  return { ...fact(now, span), amount: randomInt(100, 20_000) / 100 };
}

export function visit(now: number, span: number): Row {
  return { ...fact(now, span), seconds: randomInt(5, 600) };
}
