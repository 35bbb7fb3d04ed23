import { isKeyword, isParenthesised, split } from './nodes.ts';
import type { Condition, Node } from './syntax.ts';
import { isWord } from './tokens.ts';

/** OR binds loosest, then AND, then NOT. */
export function parseCondition(nodes: Node[]): Condition {
  const alternatives = split(nodes, (at) => isKeyword(nodes, at, 'or'));
  if (alternatives.length > 1) return { kind: 'or', sides: alternatives.map(parseCondition) };
  const requirements = splitAtAnd(nodes);
  if (requirements.length > 1) return { kind: 'and', sides: requirements.map(parseCondition) };
  const [first] = nodes;
  if (nodes.length === 1 && isParenthesised(first) && !first.query) return parseCondition(first.nodes);
  return { kind: isWord(first, 'not') ? 'not' : 'test', nodes };
}

/** Each BETWEEN takes one AND for itself. */
function splitAtAnd(nodes: Node[]): Node[][] {
  let betweens = 0;
  return split(nodes, (at) => {
    if (isKeyword(nodes, at, 'between')) betweens++;
    if (!isKeyword(nodes, at, 'and')) return false;
    if (betweens === 0) return true;
    betweens--;
    return false;
  });
}

/** FALSE, or a comparison of two small integers that fails, such as 1=0. */
export function isConstantFalse(nodes: Node[]): boolean {
  if (nodes.length === 1) return isWord(nodes[0], 'false');
  const text = nodes.map((node) => (node.kind === 'number' || node.kind === 'symbol' ? node.text : '?')).join('');
  const [, left, operator, right] = /^(-?\d{1,9})(<>|!=|[<>]=?|=)(-?\d{1,9})$/.exec(text) ?? [];
  if (!operator) return false;
  const relation = ['<', '=', '>'][Math.sign(Number(left) - Number(right)) + 1]!;
  return !operator.replace('!=', '<>').includes(relation);
}
