// Reads a T-SQL view's text, because SQL Server's list of dependencies needs rights on the whole database.
import { isName, isSymbol, isWord, readTokens, type Token, unquote } from '../../../sql/tokens.ts';

export interface ObjectName {
  name: string;
  schema?: string;
  database?: string;
  server?: string;
}

/**
 * What a delete from the view would reach: the names after its outermost FROMs.
 * Subqueries only filter, and SQL Server deletes through no join.
 */
export function parseViewSources(definition: string): ObjectName[] {
  const tokens = readTokens('tsql', definition);
  const sources = tokens.flatMap((token, at) => {
    if (!isWord(token, 'from') || isWord(tokens[at - 1], 'distinct') || !isName(tokens[at + 1])) return [];
    const [name, schema, database, server] = readParts(definition, tokens.slice(at + 1)).reverse();
    if (schema === undefined && definesQuery(tokens, tokens[at + 1]!.text)) return [];
    return [{ depth: token.depth, source: { name: name!, schema, database, server } }];
  });
  const outermost = Math.min(...sources.map(({ depth }) => depth));
  return sources.filter(({ depth }) => depth === outermost).map(({ source }) => source);
}

/** The parts of the dotted name that the tokens start with. One that is left out, as in `db..table`, is empty. */
function readParts(text: string, tokens: Token[]): string[] {
  const parts = [''];
  for (const token of tokens) {
    if (isSymbol(token, '.')) parts.push('');
    else if (isName(token) && parts.at(-1) === '')
      parts[parts.length - 1] = unquote(text.slice(token.start, token.end));
    else break;
  }
  return parts;
}

/** Whether a WITH clause gives a query this name. */
function definesQuery(tokens: Token[], name: string): boolean {
  return tokens.some((token, at) => {
    const listed = isWord(tokens[at - 1], 'with') || isSymbol(tokens[at - 1], ',');
    const body = isSymbol(tokens[at + 1], '(') || (isWord(tokens[at + 1], 'as') && isSymbol(tokens[at + 2], '('));
    return token.depth === 0 && token.text === name && listed && body;
  });
}
