// Reads a FROM clause: its tables, and how they are joined.
import { parseCondition } from './conditions.ts';
import { ensureShallow, isKeyword, isParenthesised, splitAtCommas } from './nodes.ts';
import type { From, FromItem, Join, Joins, Node } from './syntax.ts';
import { isName, isSymbol, isWord, type Token } from './tokens.ts';

const JOIN_WORDS = 'inner left right full outer cross natural asof semi anti positional'.split(' ');
const JOIN_HINTS = ['hash', 'loop', 'merge', 'remote'];
/** Words that can follow a table and are not its alias. */
const SUFFIX_WORDS = 'with tablesample for pivot unpivot window qualify limit offset fetch option'.split(' ');

/** A stretch of a FROM clause, after the words that join it on, or after ON or USING. */
interface Segment {
  lead: string[];
  nodes: Node[];
}

export function parseFrom(nodes: Node[], depth = 0): From {
  const [first, ...others] = splitAtCommas(nodes).map((run) => parseJoins(run, depth));
  if (others.length === 0) return first!;
  return { kind: 'joins', first: first!, rest: others.map((from) => ({ type: 'inner', from })) };
}

/** In `a LEFT JOIN b JOIN c ON x ON y`, a join that awaits its ON takes those that follow into its right side. */
function parseJoins(nodes: Node[], depth: number): From {
  const [head, ...segments] = cutIntoSegments(nodes);
  const startChain = (item: Node[], level: number): Joins => {
    ensureShallow(level);
    return { kind: 'joins', first: parseItem(item, level), rest: [] };
  };
  const outermost = startChain(head!.nodes, depth);
  const awaiting: { join: Join; right: Joins }[] = [];
  for (const { lead, nodes: run } of segments) {
    if (lead[0] === 'on' || lead[0] === 'using') {
      const closed = awaiting.pop();
      if (closed && lead[0] === 'on') closed.join.on = parseCondition(run);
      continue;
    }
    const right = startChain(run, depth + awaiting.length + 1);
    const join: Join = { type: classifyJoin(lead), from: right };
    (awaiting.at(-1)?.right ?? outermost).rest.push(join);
    if (!lead.some((word) => ['cross', 'natural', 'positional', 'apply'].includes(word)))
      awaiting.push({ join, right });
  }
  return outermost.rest.length > 0 ? outermost : outermost.first;
}

function cutIntoSegments(nodes: Node[]): Segment[] {
  const segments: Segment[] = [{ lead: [], nodes: [] }];
  for (const [at, node] of nodes.entries()) {
    const before = segments.at(-1)!.nodes;
    const joins = isKeyword(nodes, at, 'join') || (isWord(node, 'apply') && isWord(nodes[at - 1], 'cross', 'outer'));
    if (!joins && !isKeyword(nodes, at, 'on', 'using')) {
      before.push(node);
      continue;
    }
    let start = before.length;
    if (joins && isWord(before[start - 1], ...JOIN_HINTS) && isWord(before[start - 2], ...JOIN_WORDS)) start--;
    while (joins && isKeyword(before, start - 1, ...JOIN_WORDS)) start--;
    segments.push({ lead: [...before.splice(start), node].map((word) => (word as Token).text), nodes: [] });
  }
  return segments;
}

function classifyJoin(words: string[]): Join['type'] {
  const has = (...some: string[]): boolean => some.some((word) => words.includes(word));
  if (has('full', 'positional')) return 'full';
  if (has('right')) return 'right';
  if (has('left', 'outer')) return 'left';
  return has('semi', 'anti', 'asof') ? 'probe' : 'inner';
}

function parseItem(written: Node[], depth: number): From {
  const nodes = isWord(written[0], 'lateral', 'only') ? written.slice(1) : written;
  const [first] = nodes;
  if (isParenthesised(first)) {
    if (!first.query) return parseFrom(first.nodes, depth + 1);
    return nameItem({ kind: 'derived', query: first.query }, nodes.slice(1));
  }
  let end = 1;
  while (isSymbol(nodes[end], '.')) end += isName(nodes[end + 1]) ? 2 : 1;
  const [name, next] = [nodes.slice(0, end), nodes[end]];
  const parts = name.filter((node): node is Token => isName(node) || node.kind === 'placeholder');
  if (isParenthesised(next) && !isBareHint(next.nodes)) {
    return nameItem({ kind: 'opaque', nodes: [...name, next] }, nodes.slice(end + 1));
  }
  return nameItem(parts.length > 0 ? { kind: 'table', parts } : { kind: 'opaque', nodes: name }, nodes.slice(end));
}

/** SQL Server takes these without WITH, where they look like a function's argument. */
const isBareHint = (nodes: Node[]): boolean =>
  isWord(nodes[0], 'nolock', 'readuncommitted', 'readcommitted', 'readpast', 'tablock', 'noexpand');

function nameItem(source: FromItem['source'], after: Node[]): FromItem {
  const at = isWord(after[0], 'as') ? 1 : 0;
  const alias = after[at];
  if (!isName(alias) || isWord(alias, ...SUFFIX_WORDS)) return { kind: 'item', source, suffix: after };
  return { kind: 'item', source, alias, suffix: after.slice(at + 1) };
}

/** In the order written. */
export function listItems(from: From | undefined, items: FromItem[] = []): FromItem[] {
  if (from?.kind === 'item') items.push(from);
  if (from?.kind === 'joins') {
    listItems(from.first, items);
    for (const join of from.rest) listItems(join.from, items);
  }
  return items;
}
