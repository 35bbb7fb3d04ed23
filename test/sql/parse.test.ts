import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseCondition } from '../../src/sql/conditions.ts';
import { listTokens, MOST_DEPTH } from '../../src/sql/nodes.ts';
import { parseStatement } from '../../src/sql/parse.ts';
import { findReach, isProvablyEmpty } from '../../src/sql/reach.ts';
import type { Body, Condition, From, Query, Select } from '../../src/sql/syntax.ts';
import { type Flavour, readTokens } from '../../src/sql/tokens.ts';

function sketchQuery({ ctes, body }: Query): string {
  return [...ctes.map(({ name, query }) => `${name}=(${sketchQuery(query)})`), sketchBody(body)].join(' ');
}

function sketchBody(body: Body): string {
  if (body.kind === 'opaque') return '?';
  if (body.kind === 'select') return `${Object.keys(body.clauses).join()}[${body.from ? sketchFrom(body.from) : ''}]`;
  return `<${sketchBody(body.first)}${body.rest.map((step) => ` ${step.operator} ${sketchBody(step.body)}`).join('')}>`;
}

function sketchFrom(from: From): string {
  if (from.kind === 'joins') {
    const rest = from.rest.map((join) => ` ${join.type} ${sketchFrom(join.from)}${join.on ? ' on' : ''}`).join('');
    return rest ? `<${sketchFrom(from.first)}${rest}>` : sketchFrom(from.first);
  }
  const { source, alias } = from;
  const name = source.kind === 'table' ? source.parts.map((part) => part.text).join('.') : '?';
  return (source.kind === 'derived' ? `(${sketchQuery(source.query)})` : name) + (alias ? `:${alias.text}` : '');
}

function sketchCondition(condition: Condition): string {
  if ('sides' in condition) return `${condition.kind}(${condition.sides.map(sketchCondition).join(', ')})`;
  return `${condition.kind}:${listTokens(condition.nodes)[0]!.text}`;
}

describe('tokens', () => {
  it.each<[Flavour, string, string[]]>([
    ['tsql', `[a]]b] N'it''s' /* a /* b */ c */ "X" -- d`, ['a]b', "n'it''s'", 'x']],
    ['tsql', 'x=1OR y=2.AND z', ['x', '=', '1', 'or', 'y', '=', '2.', 'and', 'z']],
    ['standard', String.raw`E'a\'b' $t$ ' $t$ a[1]`, [String.raw`e'a\'b'`, "$t$ ' $t$", 'a', '[', '1', ']']],
    ['standard', '{{ Filter }}', ['{{filter}}']],
  ])('in %s: %s', (flavour, sql, texts) => {
    expect(readTokens(flavour, sql).map((token) => token.text)).toEqual(texts);
  });
});

describe('the parser', () => {
  it.each<[Flavour, string, string]>([
    [
      'tsql',
      ';WITH a (x) AS (SELECT 1) SELECT TOP (5) * FROM db..t AS o WITH (NOLOCK, INDEX(i)) ORDER BY 1 OPTION (RECOMPILE);',
      'a=(select[]) select,from,order,option[db.t:o]',
    ],
    [
      'tsql',
      'SELECT * FROM t (NOLOCK) LEFT HASH JOIN u ON LEFT(a, 1) = b OUTER APPLY dbo.f(t.x) f CROSS APPLY (SELECT 1) c',
      'select,from[<t left u on left ?:f inner (select[]):c>]',
    ],
    ['tsql', 'SELECT * FROM a LEFT JOIN b JOIN c ON x ON y', 'select,from[<a left <b inner c on> on>]'],
    ['tsql', 'SELECT limit, offset FROM t WHERE qualify = 1 AND window > limit', 'select,from,where[t]'],
    ['tsql', 'SELECT * FROM t FOR SYSTEM_TIME FROM @a TO @b WHERE x', 'select,from,where[t]'],
    [
      'standard',
      'SELECT a IS DISTINCT FROM b, t.from, 1 AS end FROM ONLY t, LATERAL (VALUES (1)) v FULL JOIN w USING (a)',
      'select,from[<t inner <(?):v full w>>]',
    ],
    ['standard', 'SELECT * FROM ((SELECT 1) a JOIN b ON x)', 'select,from[<(select[]):a inner b on>]'],
    ['standard', 'FROM t SELECT a WHERE b QUALIFY c LIMIT 1', 'from,select,where,qualify,limit[t]'],
    [
      'standard',
      'WITH RECURSIVE a AS NOT MATERIALIZED (FROM t) (FROM a) UNION ALL BY NAME FROM b INTERSECT FROM c EXCEPT FROM d',
      'a=(from[t]) <[(from[a])] union <from[b] intersect from[c]> except from[d]>',
    ],
  ])('reads %s: %s', (flavour, sql, sketch) => {
    expect(sketchQuery(parseStatement(flavour, sql).query)).toBe(sketch);
  });

  it.each([
    ['a OR b AND NOT c', 'or(test:a, and(test:b, not:not))'],
    ['a BETWEEN 1 AND 2 AND ((b OR c))', 'and(test:a, or(test:b, test:c))'],
    ['CASE WHEN a OR b THEN 1 END = 1 AND [c OR d][1]', 'and(test:case, test:[)'],
    ['(SELECT a OR b)', 'test:('],
  ])('reads the condition %s', (sql, sketch) => {
    const { where } = (parseStatement('standard', `SELECT 1 WHERE ${sql}`).query.body as Select).clauses;
    expect(sketchCondition(parseCondition(where!.nodes))).toBe(sketch);
  });

  it.each([
    ['SELECT (1', /unpaired "\("/],
    ['SELECT 1)', /unpaired "\)"/],
    ['SELECT (CASE WHEN a THEN 1)', /unpaired "CASE"/],
    ["SELECT 'a", /quote that never ends/],
    ['SELECT 1 /*', /comment that never ends/],
    ['SELECT 1 SELECT 2', /one SELECT statement/],
    [' ; ', /one SELECT statement/],
  ])('refuses %s', (sql, message) => {
    expect(() => parseStatement('tsql', sql)).toThrow(message);
  });

  const follow = (sql: string) => findReach(parseStatement('tsql', sql).query);
  const nested = (open: string, inside: string, close: string, times: number) =>
    open.repeat(times) + inside + close.repeat(times);
  const joins = `SELECT * FROM t${' JOIN t'.repeat(100)} JOIN (`;

  it('follows the deepest nesting that it allows', () => {
    expect(follow(nested('SELECT * FROM t JOIN (', 'SELECT 1 WHERE 1=0', ') q ON x', MOST_DEPTH))).toBe('none');
    expect(follow(`SELECT 1 WHERE ${nested('(a AND 1=0 OR ', '1=0', ')', MOST_DEPTH)}`)).toBe('none');
  });

  it.each([
    ['parentheses', nested('(', '1', ')', 100_000)],
    ['CASE', nested('CASE WHEN ', '1', ' END', 100_000)],
    ['joins', `SELECT * FROM t${nested(' JOIN t', '', ' ON x', 20_000)}`],
    ['joins across subqueries', nested(joins, 'SELECT 1', ') q', 150)],
  ])('refuses deeper %s', (_, sql) => {
    expect(() => follow(sql)).toThrow(`more than ${MOST_DEPTH} deep`);
    expect(isProvablyEmpty('tsql', sql)).toBe(false);
  });

  const MANY = 20_000;
  const chain = Array.from({ length: MANY }, (_, i) => `, c${i + 1} AS (SELECT * FROM c${i} a, c${i} b)`).join('');
  it.each([
    ['conditions', `SELECT 1 WHERE ${'a AND '.repeat(MANY)}{{filter}}`],
    ['unions', `SELECT 1 WHERE {{filter}}${' UNION SELECT 1 WHERE {{filter}}'.repeat(MANY)}`],
    ['joins', `SELECT ${'a.x, '.repeat(MANY)}1 FROM {{table}} a${' JOIN u ON x'.repeat(MANY)} WHERE {{filter}}`],
    ['CTEs', `WITH c0 AS (SELECT 1 WHERE {{filter}})${chain} SELECT * FROM c${MANY}`],
  ])('follows a long list of %s', { timeout: 20_000 }, (_, sql) => {
    expect(follow(sql)).toBe('filtered');
  });

  it('answers for any jumble of words', () => {
    const words = `select from where with as ( ) ( ) , . join left on using union intersect group by all top 0 1=0 t
      case end and or not between apply cross fetch first limit order ' [ ; {{filter}} {{table}}`.split(/\s+/);
    const jumble = fc.array(fc.constantFrom(...words), { maxLength: 14, size: 'max' });
    const answers = fc.property(jumble, (some) => void isProvablyEmpty('tsql', `select ${some.join(' ')}`));
    fc.assert(answers, { seed: 1, numRuns: 5000 });
  });
});
