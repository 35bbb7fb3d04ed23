// Follows a query's rows from its tables to its output, to tell whether all are subject to {{filter}}, or to a
// condition that is never true. Any doubt counts as an escape.
import { isConstantFalse, parseCondition } from './conditions.ts';
import { ensureShallow, listOwnTokens, listTokens } from './nodes.ts';
import { ifReadable, parseStatement } from './parse.ts';
import { despite, escapes, narrower, type Reach, type Rows, wider } from './rows.ts';
import { isTotal, limitsToZero, mayMakeUpRow, mergesRows } from './select-effects.ts';
import { findFilteredTable, type Input, sharesRows } from './shared-rows.ts';
import type { Body, Clause, Condition, From, FromItem, Join, Opaque, Query, Select, SetOperation } from './syntax.ts';
import { type Flavour, isFilter, isSymbol, isTable, isWord } from './tokens.ts';

interface Scope {
  /** In lower case, without its schema. */
  factTable?: string;
  ctes: Map<string, Rows>;
  outer?: Scope;
  /** How many joins it is nested in, across subqueries. */
  joinDepth: number;
}

/** The rows of a FROM clause, or of a part of it. */
interface Joined {
  reach: Reach;
  /** The input that brings the filter. Unset where a condition of this SELECT does. */
  anchor?: Input;
}

const UNKNOWN: Rows = { reach: 'absent', facts: false, grain: 'row' };
/** From the least merged to the most. */
const GRAINS: Rows['grain'][] = ['row', 'merged', 'total'];

/** `factTable` is the name under which the query may read the fact table, besides {{table}}. */
export function findReach(query: Query, factTable?: string): Reach {
  return followQuery(query, { factTable: factTable?.toLowerCase(), ctes: new Map(), joinDepth: 0 }).reach;
}

/** False also for text that cannot be read. */
export function isProvablyEmpty(flavour: Flavour, sql: string): boolean {
  return ifReadable(() => findReach(parseStatement(flavour, sql).query)) === 'none';
}

/** How often the fact table may be read here, leaving aside subqueries. */
export function countFactReads(source: FromItem['source'] | Opaque, factTable: string | undefined): number {
  if (source.kind === 'derived') return 0;
  const names = source.kind === 'table' ? source.parts.slice(-1) : listOwnTokens(source.nodes);
  return names.filter((name, at) => (isTable(name) || name.text === factTable) && !isSymbol(names[at + 1], '.')).length;
}

/** `self` is the name by which a recursive CTE reads the rows that it has so far. */
function followQuery({ ctes, recursive, body }: Query, outer: Scope, self?: string): Rows {
  const scope: Scope = { ...outer, ctes: new Map(), outer };
  if (recursive) for (const { name } of ctes) scope.ctes.set(name, { ...UNKNOWN, facts: name === scope.factTable });
  for (const { name, query } of ctes) scope.ctes.set(name, followQuery(query, scope, recursive ? name : undefined));
  return followBody(body, scope, self);
}

function followBody(body: Body, scope: Scope, self?: string): Rows {
  if (body.kind === 'select') return followSelect(body, scope);
  if (body.kind === 'opaque') return { ...UNKNOWN, facts: countFactReads(body, scope.factTable) > 0 };
  let rows = followBody(body.first, scope);
  for (const step of body.rest) {
    if (self !== undefined && rows.reach === 'filtered' && !scope.ctes.has(self)) scope.ctes.set(self, rows);
    rows = combineSets(rows, step, followBody(step.body, scope));
  }
  return rows;
}

function combineSets(left: Rows, { operator, all }: SetOperation['rest'][number], right: Rows): Rows {
  const facts = left.facts || right.facts;
  if (operator === 'intersect') return { reach: narrower(left.reach, right.reach), facts, grain: 'merged' };
  if (operator === 'except') return { reach: despite(left.reach, right.reach, 'except'), facts, grain: 'merged' };
  const grain = all && left.grain === 'row' && right.grain === 'row' ? 'row' : 'merged';
  return { reach: wider(left.reach, right.reach, 'union'), facts, grain };
}

function followSelect(select: Select, scope: Scope): Rows {
  const { where, group, having, qualify } = select.clauses;
  const inputs: Input[] = [];
  const from: Joined = select.from ? followFrom(select.from, scope, inputs) : { reach: 'absent' };
  // SQL Server's `GROUP BY ALL a` also returns the groups that WHERE leaves empty.
  const undoesWhere = isWord(group?.nodes[0], 'all') && group!.nodes.length > 1;
  const wanted = undoesWhere ? despite('absent', followClause(where), 'groupByAll') : followClause(where);
  const kept = narrower(followClause(having), followClause(qualify));

  let reach = narrower(wanted, from.reach);
  if (reach === 'none' && mayMakeUpRow(select)) reach = 'absent';
  reach = limitsToZero(select) ? 'none' : narrower(reach, kept);
  if (reach === 'filtered' && inputs.length > 1) {
    const anchor = (escapes(wanted) && escapes(kept) ? from.anchor : undefined) ?? findFilteredTable(inputs);
    if (anchor && sharesRows(select, inputs, anchor)) reach = 'shared';
  }
  return { reach, facts: inputs.some((input) => input.facts), grain: findGrain(select, inputs) };
}

function findGrain(select: Select, inputs: Input[]): Rows['grain'] {
  if (isTotal(select) || (inputs.length > 0 && inputs.every((input) => input.grain === 'total'))) return 'total';
  // Look-ups do not change what a row stands for.
  const filtered = inputs.filter((input) => input.reach === 'filtered');
  const sources = filtered.length > 0 ? filtered : inputs.filter((input) => input.facts);
  const merged = sources.length > 0 && sources.every((input) => input.grain !== 'row');
  return merged || mergesRows(select) ? 'merged' : 'row';
}

/** Adds each item to `inputs`. */
function followFrom(from: From, scope: Scope, inputs: Input[]): Joined {
  if (from.kind === 'item') {
    const input = { ...followItem(from, scope), item: from };
    inputs.push(input);
    return { reach: input.reach, anchor: input };
  }
  let joined = followFrom(from.first, scope, inputs);
  const inner: Scope = { ...scope, joinDepth: scope.joinDepth + 1 };
  ensureShallow(scope.joinDepth);
  for (const join of from.rest) joined = combineJoin(joined, join, followFrom(join.from, inner, inputs));
  return joined;
}

function combineJoin(left: Joined, { type, on }: Join, right: Joined): Joined {
  const matched: Joined = { reach: on ? followCondition(on) : 'absent' };
  if (type === 'inner') return [matched, left, right].reduce(chooseTighter);
  if (type === 'full') {
    const reach = despite(wider(left.reach, right.reach, 'join'), matched.reach, 'join');
    return { reach, anchor: (left.reach === 'none' ? right : left).anchor };
  }
  const [preserved, optional] = type === 'right' ? [right, left] : [left, right];
  return { ...preserved, reach: despite(despite(preserved.reach, optional.reach, 'join'), matched.reach, 'join') };
}

/** Of two filtered sides, the one whose rows are less merged holds the other more tightly. */
function chooseTighter(a: Joined, b: Joined): Joined {
  if (a.reach !== b.reach) return narrower(a.reach, b.reach) === a.reach ? a : b;
  return GRAINS.indexOf(b.anchor?.grain ?? 'row') < GRAINS.indexOf(a.anchor?.grain ?? 'row') ? b : a;
}

function followItem({ source, suffix }: FromItem, scope: Scope): Rows {
  const cte = source.kind === 'table' && source.parts.length === 1 ? findCte(source.parts[0]!.text, scope) : undefined;
  const rows =
    source.kind === 'derived'
      ? followQuery(source.query, scope)
      : (cte ?? { ...UNKNOWN, facts: countFactReads(source, scope.factTable) > 0 });
  if (!suffix.some((node) => isWord(node, 'pivot'))) return rows;
  // PIVOT aggregates, and may do so without groups.
  return { ...rows, reach: rows.reach === 'none' ? 'absent' : rows.reach, grain: 'merged' };
}

function findCte(name: string, scope: Scope | undefined): Rows | undefined {
  return scope && (scope.ctes.get(name) ?? findCte(name, scope.outer));
}

const followClause = (clause: Clause | undefined): Reach =>
  clause ? followCondition(parseCondition(clause.nodes)) : 'absent';

function followCondition(condition: Condition): Reach {
  if ('sides' in condition) {
    const sides = condition.sides.map(followCondition);
    return condition.kind === 'and' ? sides.reduce(narrower) : sides.reduce((a, b) => wider(a, b, 'or'));
  }
  const { nodes } = condition;
  if (nodes.length === 1 && isFilter(nodes[0])) return 'filtered';
  if (isConstantFalse(nodes)) return 'none';
  if (listOwnTokens(nodes).some(isFilter)) return 'wrapped';
  return listTokens(nodes).some(isFilter) ? 'subquery' : 'absent';
}
