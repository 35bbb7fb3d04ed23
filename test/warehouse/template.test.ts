import { describe, expect, it } from 'vitest';
import { MSSQL } from '../../src/warehouse/dialects/mssql/dialect.ts';
import { POSTGRES } from '../../src/warehouse/dialects/postgres/dialect.ts';
import { keepsDates, timesRead, worksRowByRow } from '../../src/warehouse/query-shape.ts';
import { overQuery } from '../../src/warehouse/query-text.ts';
import { Template } from '../../src/warehouse/template.ts';

const table = { schema: 'dw', name: 'Facts', sql: 'dw.Facts', columns: [] };

describe('a template', () => {
  // Partitions on users' servers hold these spellings.
  it.each([
    ['; SELECT * FROM {{table}} WHERE {{ filter }}; -- x', 'SELECT *, by FROM copy(true) AS [Facts] WHERE f'],
    [
      'SELECT a /* b */\nFROM {{table}} AS [O] WHERE {{filter}}',
      'SELECT a, [O].by /* b */\nFROM copy(true) AS [O] WHERE [O].f',
    ],
    [
      'SELECT {{table}}.a FROM {{table}} WITH (NOLOCK) WHERE {{filter}}',
      'SELECT [Facts].a, [Facts].by FROM copy(true) AS [Facts] WITH (NOLOCK) WHERE [Facts].f',
    ],
    [
      'SELECT a FROM (SELECT * FROM {{table}} o) q WHERE {{filter}} UNION ALL SELECT b FROM u WHERE {{filter}}',
      'SELECT a, by FROM (SELECT * FROM copy(false) o) q WHERE f UNION ALL SELECT b, by FROM u WHERE f',
    ],
    ['FROM {{table}} o WHERE {{filter}}', 'FROM copy(false) o WHERE f'],
    ['FROM {{table}} SELECT a WHERE {{filter}}', 'FROM copy(false) SELECT a WHERE f'],
  ])('fills %j', (query, text) => {
    const filled = new Template(MSSQL, table, query).fill({
      filter: (qualifier) => `${qualifier}f`,
      standIn: (filtered) => `copy(${filtered})`,
      extra: (qualifier) => [`${qualifier}by`],
    });
    expect(filled).toBe(text);
  });

  it.each([
    ['SELECT facts, EXTRACT(year FROM facts) FROM {{table}} WHERE {{filter}} ORDER BY a, facts', 1, true],
    ['SELECT a FROM d LEFT JOIN e ON x JOIN {{table}} ON y WHERE {{filter}}', 1, true],
    ['SELECT a FROM d LEFT JOIN e JOIN {{table}} ON y ON x WHERE {{filter}}', 1, false],
    ['SELECT a FROM (SELECT * FROM {{table}}) q WHERE {{filter}}', 1, false],
    ['SELECT a FROM {{table}}, (d JOIN db.dw."facts" b ON x) WHERE {{filter}}', 2, false],
    ['SELECT a FROM {{table}} WHERE {{filter}} AND a IN (TABLE facts)', 2, false],
  ])('counts the reads of %s', (query, reads, rowByRow) => {
    const template = new Template(POSTGRES, table, query);
    expect(keepsDates(template)).toBe(true);
    expect([timesRead(template, table), worksRowByRow(template, table)]).toEqual([reads, rowByRow]);
  });
});

it.each([
  [
    ';WITH a AS (SELECT TOP 1 x FROM t ORDER BY x) SELECT x FROM a ORDER BY x OPTION (MAXDOP 1); -- y',
    'WITH a AS (SELECT TOP 1 x FROM t ORDER BY x) SELECT 1 FROM (SELECT x FROM a) AS q OPTION (MAXDOP 1)',
  ],
  ['WITH a AS (SELECT 1 x) (SELECT x FROM a)', 'WITH a AS (SELECT 1 x) SELECT 1 FROM ((SELECT x FROM a)) AS q'],
  ['SELECT TOP 2 x FROM t ORDER BY x', 'SELECT 1 FROM (SELECT TOP 2 x FROM t ORDER BY x) AS q'],
  ['SELECT x FROM t ORDER BY x OFFSET 1 ROWS', 'SELECT 1 FROM (SELECT x FROM t ORDER BY x OFFSET 1 ROWS) AS q'],
  ['SELECT offset FROM t ORDER BY offset', 'SELECT 1 FROM (SELECT offset FROM t) AS q'],
])('wraps %s for SQL Server', (query, text) => {
  expect(overQuery(MSSQL, query, (from) => `SELECT 1 FROM ${from}`)).toBe(text);
});
