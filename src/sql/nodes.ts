// Nests tokens in their brackets, so that whatever reads one level cannot be misled by the levels inside it.
import { badInput } from '../common/failure.ts';
import type { Group, Node } from './syntax.ts';
import { isSymbol, isWord, type Token } from './tokens.ts';

/** Bounds every recursion over a query. */
export const MOST_DEPTH = 200;

const CLOSERS = new Map([
  ['(', ')'],
  ['[', ']'],
  ['{', '}'],
  ['case', 'end'],
]);

export function ensureShallow(depth: number): void {
  if (depth <= MOST_DEPTH) return;
  throw badInput(
    `The query nests brackets, CASE or joins more than ${MOST_DEPTH} deep. Flatten it, or move a part into a view.`,
  );
}

export function nest(tokens: Token[]): Node[] {
  const open: { token: Token; outside: Node[] }[] = [];
  let nodes: Node[] = [];
  for (const [i, token] of tokens.entries()) {
    if (token.kind === 'unclosed') throw badInput('The query has a quote that never ends. Close it.');
    const mark = token.kind === 'symbol' || isKeyword(tokens, i, 'case', 'end') ? token.text : '';
    const innermost = open.at(-1);
    if (CLOSERS.has(mark)) {
      ensureShallow(open.push({ token, outside: nodes }));
      nodes = [];
    } else if (innermost && mark === CLOSERS.get(innermost.token.text)) {
      innermost.outside.push({ kind: 'group', open: innermost.token, nodes, close: token });
      nodes = open.pop()!.outside;
    } else if (/^[)\]}]$/.test(mark)) refuseUnpaired(innermost?.token ?? token);
    else nodes.push(token);
  }
  if (open.length > 0) refuseUnpaired(open.at(-1)!.token);
  return nodes;
}

function refuseUnpaired({ text }: Token): never {
  throw badInput(
    `The query has an unpaired "${text.toUpperCase()}". Check its brackets, and that each CASE has an END.`,
  );
}

/** After a dot or AS, any word is a name. */
export function isKeyword(nodes: Node[], at: number, ...words: string[]): boolean {
  return isWord(nodes[at], ...words) && !isSymbol(nodes[at - 1], '.') && !isWord(nodes[at - 1], 'as');
}

export const isParenthesised = (node: Node | undefined): node is Group =>
  node?.kind === 'group' && node.open.text === '(';

/** The runs of nodes between separators. `separates` is called once for each node, in order. */
export function split(nodes: Node[], separates: (at: number) => boolean): Node[][] {
  const runs: Node[][] = [[]];
  for (const [at, node] of nodes.entries()) {
    if (separates(at)) runs.push([]);
    else runs.at(-1)!.push(node);
  }
  return runs;
}

export const splitAtCommas = (nodes: Node[]): Node[][] => split(nodes, (at) => isSymbol(nodes[at], ','));

export const listTokens = (nodes: Node[]): Token[] => flatten(nodes, () => true, []);
/** Leaves out what is inside subqueries. */
export const listOwnTokens = (nodes: Node[]): Token[] => flatten(nodes, (group) => !group.query, []);

function flatten(nodes: Node[], enters: (group: Group) => boolean, tokens: Token[]): Token[] {
  for (const node of nodes) {
    if (node.kind === 'group') {
      tokens.push(node.open);
      if (enters(node)) flatten(node.nodes, enters, tokens);
      tokens.push(node.close);
    } else tokens.push(node);
  }
  return tokens;
}
