// A join may look things up for the filtered rows. It may not use them to pick other rows, which the filtered rows of
// another partition would pick as well.
import { listOwnTokens, splitAtCommas } from './nodes.ts';
import { escapes, type Rows } from './rows.ts';
import { mergesRows } from './select-effects.ts';
import type { FromItem, Node, Select } from './syntax.ts';
import { isSymbol, isTable, isWord } from './tokens.ts';

/** One item of a FROM clause. */
export interface Input extends Rows {
  item: FromItem;
}

/** Whether rows of an unfiltered input may come out in several partitions. `anchor` is the input that is filtered. */
export function sharesRows(select: Select, inputs: Input[], anchor: Input): boolean {
  const columns = splitAtCommas(select.clauses.select?.nodes ?? []).map(listQualifiers);
  const selected = new Set(columns.flat());
  const selects = (input: Input): boolean => selected.has('*') || selected.has(findQualifier(input.item));
  const selectsOnly = (input: Input): boolean =>
    selects(input) && !selects(anchor) && columns.every((names) => names.includes(findQualifier(input.item)));
  const [merges, anchorAt] = [mergesRows(select), inputs.indexOf(anchor)];

  return inputs.some((other, at) => {
    if (other === anchor || !escapes(other.reach) || other.grain === 'total') return false;
    // A total is there in every partition, and a merged row, such as a customer, can be in several.
    if (anchor.grain === 'total') return true;
    if (anchor.grain === 'merged') return other.facts || selectsOnly(other);
    if (!anchor.facts || !other.facts) return false;
    // A summary of the fact table is looked up as a dimension is.
    if (other.grain === 'merged') return merges && selectsOnly(other);
    // Of two reads of the fact table, the output must be the rows of the filtered one.
    return at < anchorAt || selectsOnly(other) || (merges && selects(other));
  });
}

function findQualifier({ alias, source }: FromItem): string {
  return (alias ?? (source.kind === 'table' ? source.parts.at(-1) : undefined))?.text ?? '';
}

/** The inputs that one item of a select list names. `*` is all of them. */
function listQualifiers(item: Node[]): string[] {
  if (isSymbol(item[isWord(item[0], 'distinct', 'all') ? 1 : 0], '*')) return ['*'];
  return listOwnTokens(item)
    .filter((_, at, tokens) => isSymbol(tokens[at + 1], '.'))
    .map((token) => token.text);
}

/** {{filter}} is filled in with the column of a SELECT's first {{table}}. */
export const findFilteredTable = (inputs: Input[]): Input | undefined =>
  inputs.find(({ item: { source } }) => source.kind === 'table' && isTable(source.parts[0]));
