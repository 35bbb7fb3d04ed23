// Quotes, splits and compares the names of tables and columns.
import { fold } from '../common/text.ts';
import { unquote } from './tokens.ts';

const NAME_PART = /\s*(\[(?:[^\]]|\]\])*\]|"(?:[^"]|"")*"|[^.]+?)\s*(?:\.|$)/g;
const DEFAULT_SCHEMA = /^(dbo|public|main)\./;

/** As T-SQL quotes a name. SSAS models spell names this way, whatever the warehouse. */
export const quoteInBrackets = (name: string): string => `[${name.replaceAll(']', ']]')}]`;

export function splitTableName(typed: string): string[] {
  return [...typed.trim().matchAll(NAME_PART)].map(([, part]) => unquote(part!));
}

/** The same for every way to quote and capitalise a name. `orders` and `dbo.orders` have different keys. */
export function tableKey(typed: string): string {
  return splitTableName(typed).map(fold).join('.');
}

/** Like `tableKey`, but `orders` and `dbo.orders` have the same key. */
export function shortTableKey(typed = ''): string {
  return tableKey(typed).replace(DEFAULT_SCHEMA, '');
}
