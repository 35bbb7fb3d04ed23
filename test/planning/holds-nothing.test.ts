import { expect, it } from 'vitest';
import { holdsNothing } from '../../src/planning/ownership.ts';

it.each([
  'SELECT * FROM t WHERE 1=0',
  'WHERE (1 = 2)',
  'SELECT * FROM (SELECT * FROM t;\n) AS q WHERE 1=0',
  'select a from [dbo].[t] with (nolock) where (0 = 1); -- template',
  'SELECT CAST(a AS int) AS a, ISNULL(b, 0) AS b FROM t WHERE a > 5 AND 1 <> 1 ORDER BY a',
  'SELECT a, dbo.f(b) AS b, (SELECT MAX(x) FROM u) AS c, SUM(d) OVER () AS d FROM t WHERE false',
  'SELECT a, SUM(b) FROM t WHERE 1=0 GROUP BY a',
  'SELECT COUNT(*) FROM t HAVING 1=0',
  'SELECT TOP 0 * FROM t',
  'SELECT DISTINCT TOP (0) COUNT(*) FROM t',
  'SELECT * FROM t LIMIT 0',
  'SELECT * FROM t FETCH FIRST 0 ROWS ONLY',
  'SELECT * FROM t WHERE 1=0 UNION ALL SELECT TOP 0 * FROM u',
  'SELECT * FROM t WHERE 1=0 EXCEPT SELECT * FROM u',
  'SELECT * FROM t INTERSECT SELECT * FROM u WHERE 1=0',
  'SELECT * FROM t JOIN u ON 1=0',
  'WITH e AS (SELECT * FROM t WHERE 1=0) SELECT * FROM e LEFT JOIN u ON e.a = u.a',
])('holds nothing: %s', (query) => {
  expect(holdsNothing({ query })).toBe(true);
});

it.each([
  undefined,
  'SELECT * FROM t WHERE x NOT IN (SELECT x FROM u WHERE 1=0)',
  'SELECT * FROM t WHERE NOT EXISTS (SELECT 1 WHERE 1=0)',
  'SELECT * FROM t WHERE 1=0 OR a = 1',
  'SELECT * FROM t WHERE 1=0 AND a = 1OR b = 1',
  'SELECT * FROM t WHERE NOT 1=0',
  'SELECT * FROM t WHERE 1=0 + a',
  'SELECT * FROM t WHERE 1=01',
  'SELECT * FROM t -- WHERE 1=0',
  'SELECT * FROM t EXCEPT SELECT * FROM t WHERE 1=0',
  'SELECT * FROM t UNION SELECT * FROM u INTERSECT SELECT * FROM v WHERE 1=0',
  'SELECT TOP 0 * FROM t UNION ALL SELECT * FROM u',
  'SELECT TOP 0.5 PERCENT * FROM t',
  'SELECT * FROM t LEFT JOIN u ON 1=0',
  'SELECT * FROM t OUTER APPLY (SELECT * FROM u WHERE 1=0) e',
  'SELECT * FROM (SELECT * FROM u WHERE 1=0) e JOIN v ON a = b RIGHT JOIN t ON c = d',
  'WITH e AS (SELECT * FROM t WHERE 1=0) SELECT * FROM dbo.e',
  'SELECT ISNULL(SUM(a), 0) FROM t WHERE 1=0',
  'SELECT NULL AS a, dbo.Product(b) FROM t WHERE 1=0',
  'SELECT COUNT(*) FROM (SELECT TOP 0 * FROM t) e',
  'SELECT 1 FROM t WHERE 1=0 HAVING COUNT(*) = 0',
  'SELECT a, COUNT(*) FROM t WHERE 1=0 GROUP BY ROLLUP (a)',
  'SELECT COUNT(*) FROM t WHERE 1=0 GROUP BY ()',
  'SELECT a, COUNT(*) FROM t WHERE 1=0 GROUP BY ALL a',
  'SELECT * FROM t; SELECT * FROM t WHERE 1=0',
  'SELECT * FROM t SELECT * FROM t WHERE 1=0',
  'SELECT * FROM t /* WHERE 1=0',
  'SELECT * FROM t WHERE (1=0',
])('is not known to hold nothing: %s', (query) => {
  expect(holdsNothing({ query })).toBe(false);
});
