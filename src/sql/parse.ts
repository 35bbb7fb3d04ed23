// Reads a statement into CTEs, set operations and clauses. Judging whether it is valid is left to the server.
import { badInput, Failure } from '../common/failure.ts';
import { parseFrom } from './from.ts';
import { isKeyword, isParenthesised, nest, split, splitAtCommas } from './nodes.ts';
import type { Body, Branch, ClauseName, Node, Query, Select, SetOperation, Statement } from './syntax.ts';
import { type Flavour, isName, isSymbol, isWord, readTokens, type Token } from './tokens.ts';

const ONE_STATEMENT = 'A query must be one SELECT statement.';
const BODY_STARTS = ['select', 'from', 'values', 'table', 'pivot', 'unpivot'];
const SET_OPERATORS = ['union', 'except', 'intersect'];
const AFTER_COLUMN = 'and or not is in like ilike similar between collate at as from'.split(' ');

/** Whether the word at `at` starts its clause. Several are also names of columns, or parts of expressions. */
const STARTS_CLAUSE: Record<ClauseName, (nodes: Node[], at: number) => boolean> = {
  select: () => true,
  from: (nodes, at) =>
    !isWord(nodes[at - 1], 'system_time') && !(isWord(nodes[at - 1], 'distinct') && isWord(nodes[at - 2], 'is', 'not')),
  where: () => true,
  group: (nodes, at) => isWord(nodes[at + 1], 'by'),
  having: () => true,
  window: (nodes, at) => isWord(nodes[at + 2], 'as') && isParenthesised(nodes[at + 3]),
  qualify: (nodes, at) => nodes[at + 1]?.kind !== 'symbol' && !isWord(nodes[at + 1], ...AFTER_COLUMN),
  using: (nodes, at) => isWord(nodes[at + 1], 'sample'),
  order: (nodes, at) => isWord(nodes[at + 1], 'by'),
  limit: (nodes, at) => isCount(nodes[at + 1]),
  offset: (nodes, at) => isCount(nodes[at + 1]),
  fetch: (nodes, at) => isWord(nodes[at + 1], 'first', 'next'),
  for: (nodes, at) => isWord(nodes[at + 1], 'xml', 'json', 'browse', 'update', 'share', 'no', 'key', 'read'),
  option: (nodes, at) => isParenthesised(nodes[at + 1]),
};
const CLAUSE_WORDS = Object.keys(STARTS_CLAUSE);

const isCount = (node: Node | undefined): boolean =>
  node?.kind === 'number' ||
  isParenthesised(node) ||
  isWord(node, 'all', 'null') ||
  (node?.kind === 'word' && node.text.startsWith('@'));

/** The tokens of a text that holds one statement, without the semicolons around it. */
export function readStatement(flavour: Flavour, sql: string): Token[] {
  const all = readTokens(flavour, sql);
  const isCode = (token: Token): boolean => !isSymbol(token, ';') || token.depth > 0;
  const tokens = all.slice(all.findIndex(isCode), all.findLastIndex(isCode) + 1);
  if (tokens.length === 0 || !tokens.every(isCode)) throw badInput(ONE_STATEMENT);
  return tokens;
}

/** Takes linear time. Refuses several statements, unpaired quotes or brackets, and very deep nesting. */
export function parseStatement(flavour: Flavour, sql: string): Statement {
  const tokens = readStatement(flavour, sql);
  const nodes = nest(tokens);
  const parser = new QueryParser(flavour);
  parser.parseSubqueries(nodes);
  return { tokens, query: parser.parseQuery(nodes), branches: parser.branches };
}

/** For text that is not ours to refuse. */
export function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof Failure) return undefined;
    throw error;
  }
}

/** The operands of a set operation, in the order written. */
export function listBranches(body: Body): Branch[] {
  return body.kind === 'set' ? [body.first, ...body.rest.map((each) => each.body)].flatMap(listBranches) : [body];
}

class QueryParser {
  readonly branches: Branch[] = [];

  constructor(private readonly flavour: Flavour) {}

  /** Innermost first, so that each level finds the queries inside it already read. */
  parseSubqueries(nodes: Node[]): void {
    for (const node of nodes) {
      if (node.kind !== 'group') continue;
      this.parseSubqueries(node.nodes);
      if (isParenthesised(node) && holdsQuery(node.nodes)) node.query = this.parseQuery(node.nodes);
    }
  }

  parseQuery(nodes: Node[]): Query {
    const startsBody = (node: Node, at: number): boolean =>
      isKeyword(nodes, at, ...BODY_STARTS) || (!!queryIn(node) && !isWord(nodes[at - 1], 'as', 'materialized'));
    const start = isWord(nodes[0], 'with') ? Math.max(nodes.findIndex(startsBody), 0) : 0;
    const saysRecursive = start > 0 && isWord(nodes[1], 'recursive');
    const ctes = splitAtCommas(nodes.slice(saysRecursive ? 2 : 1, start)).flatMap(([name, ...definition]) => {
      const query = queryIn(definition.find(queryIn));
      return isName(name) && query ? [{ name: name.text, query }] : [];
    });
    const first = nodes[start];
    return {
      ctes,
      recursive: saysRecursive || this.flavour === 'tsql',
      body: parseChain(nodes.slice(start), ['union', 'except'], (operand) =>
        parseChain(operand, ['intersect'], (branch) => this.parseBranch(branch)),
      ),
      bodyStart: first?.kind === 'group' ? first.open : first,
    };
  }

  private parseBranch(nodes: Node[]): Branch {
    const branch: Branch = parseSelect(nodes) ?? { kind: 'opaque', nodes };
    this.branches.push(branch);
    return branch;
  }
}

const queryIn = (node: Node | undefined): Query | undefined => (node?.kind === 'group' ? node.query : undefined);

/** `((SELECT 1) + 1)` and `((SELECT 1) AS a JOIN b ON c)` only begin with a query. */
function holdsQuery(nodes: Node[]): boolean {
  if (!queryIn(nodes[0])) return isWord(nodes[0], 'with', ...BODY_STARTS);
  return nodes.length === 1 || isWord(nodes[1], ...SET_OPERATORS) || startsClause(nodes, 1);
}

function parseChain(nodes: Node[], operators: string[], parseOperand: (nodes: Node[]) => Body): Body {
  const separates = (at: number): boolean => isKeyword(nodes, at, ...operators);
  const [head, ...runs] = split(nodes, separates);
  const first = parseOperand(head!);
  if (runs.length === 0) return first;
  const keywords = nodes.filter((_, at) => separates(at)) as Token[];
  const rest = runs.map((run, i) => {
    let start = isWord(run[0], 'all', 'distinct') ? 1 : 0;
    if (isWord(run[start], 'by') && isWord(run[start + 1], 'name')) start += 2;
    const operator = keywords[i]!.text as SetOperation['rest'][number]['operator'];
    return { operator, all: isWord(run[0], 'all'), body: parseOperand(run.slice(start)) };
  });
  return { kind: 'set', first, rest };
}

function startsClause(nodes: Node[], at: number): boolean {
  return isKeyword(nodes, at, ...CLAUSE_WORDS) && STARTS_CLAUSE[(nodes[at] as Token).text as ClauseName](nodes, at);
}

/** Any clause may be missing or come first, as FROM may in DuckDB. */
function parseSelect(nodes: Node[]): Select | undefined {
  const [head, ...runs] = split(nodes, (at) => startsClause(nodes, at));
  const parenthesised = head!.length === 1 && queryIn(head![0]) !== undefined;
  if (head!.length > 0 && !parenthesised) return undefined;
  const clauses: Select['clauses'] = {};
  for (const [i, keyword] of (nodes.filter((_, at) => startsClause(nodes, at)) as Token[]).entries()) {
    const name = keyword.text as ClauseName;
    // SQL Server needs no semicolon between statements.
    if (clauses[name] || (parenthesised && name === 'select')) throw badInput(ONE_STATEMENT);
    clauses[name] = { keyword, nodes: runs[i]!.slice(isWord(keyword, 'group', 'order') ? 1 : 0) };
  }
  const from = parenthesised ? head : clauses.from?.nodes;
  return { kind: 'select', nodes, clauses, from: from && parseFrom(from) };
}
