// The structure of a query. Expressions are not taken apart: they stay lists of nodes.
import type { Token } from './tokens.ts';

export type Node = Token | Group;

/** What stands between a pair of brackets, or between CASE and END. */
export interface Group {
  kind: 'group';
  open: Token;
  nodes: Node[];
  close: Token;
  /** Set where the brackets hold a query. */
  query?: Query;
}

export interface Statement {
  /** Without the semicolons around it. */
  tokens: Token[];
  query: Query;
  /** Those of every query in it, at any depth. */
  branches: Branch[];
}

export interface Query {
  ctes: { name: string; query: Query }[];
  /** Whether a CTE that uses its own name reads itself. */
  recursive: boolean;
  body: Body;
  /** The first token after the CTEs. */
  bodyStart?: Token;
}

export type Body = Branch | SetOperation;
export type Branch = Select | Opaque;

/** Applied from left to right. INTERSECT binds tighter than the others, and so is nested in them. */
export interface SetOperation {
  kind: 'set';
  first: Body;
  rest: { operator: 'union' | 'except' | 'intersect'; all: boolean; body: Body }[];
}

export type ClauseName =
  | 'select'
  | 'from'
  | 'where'
  | 'group'
  | 'having'
  | 'window'
  | 'qualify'
  | 'using'
  | 'order'
  | 'limit'
  | 'offset'
  | 'fetch'
  | 'for'
  | 'option';

export interface Clause {
  keyword: Token;
  /** What follows the keyword, and its BY. */
  nodes: Node[];
}

/**
 * A branch in parentheses is a select with only that branch for its `from`.
 * An ORDER BY or LIMIT after a set operation stays with the last branch.
 */
export interface Select {
  kind: 'select';
  nodes: Node[];
  clauses: Partial<Record<ClauseName, Clause>>;
  from?: From;
}

/** Rows of which nothing is known, such as those of VALUES or a table function. */
export interface Opaque {
  kind: 'opaque';
  nodes: Node[];
}

export type From = FromItem | Joins;

export interface FromItem {
  kind: 'item';
  /** A table's name has a token for each part, or is one placeholder. */
  source: { kind: 'table'; parts: Token[] } | { kind: 'derived'; query: Query } | Opaque;
  alias?: Token;
  /** What follows the alias, such as hints or PIVOT. */
  suffix: Node[];
}

/** Applied from left to right. */
export interface Joins {
  kind: 'joins';
  first: From;
  rest: Join[];
}

export interface Join {
  /**
   * `inner` includes commas, CROSS JOIN and CROSS APPLY, and `left` includes OUTER APPLY. `probe` is a SEMI, ANTI or
   * ASOF join, which gives each left row at most once, whichever right rows match it.
   */
  type: 'inner' | 'left' | 'right' | 'full' | 'probe';
  from: From;
  on?: Condition;
}

/** A `test` is whatever has no AND or OR of its own: a comparison, a BETWEEN, a CASE, an EXISTS. */
export type Condition = { kind: 'and' | 'or'; sides: Condition[] } | { kind: 'not' | 'test'; nodes: Node[] };
