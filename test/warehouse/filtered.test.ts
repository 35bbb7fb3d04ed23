import fc from 'fast-check';
import { beforeAll, expect, it } from 'vitest';
import { EVERYTHING } from '../../src/planning/ranges.ts';
import { holdsNothing } from '../../src/planning/ownership.ts';
import { ensureFiltered } from '../../src/warehouse/query-shape.ts';
import { openSource } from '../../src/warehouse/source.ts';
import { raw } from '../../src/warehouse/sql.ts';
import { resolveTable } from '../../src/warehouse/tables.ts';
import { Template } from '../../src/warehouse/template.ts';
import { between, onEveryWarehouse, refusal, rolling, single, tick } from './fixture.ts';

const RANGES = [
  between('2026-01-01', '2026-01-02'),
  between('2026-01-02', '2026-01-03'),
  { from: tick('2026-01-03'), to: EVERYTHING.to },
];
const ALL = 'SELECT id FROM {{table}}';
const FILTERED = 'SELECT * FROM {{table}} WHERE {{filter}}';
const CUSTOMERS = 'SELECT DISTINCT customer FROM {{table}} WHERE {{filter}}';

const { condition } = fc.letrec<{ condition: string; test: string; compound: string }>((tie) => ({
  condition: fc.oneof({ maxDepth: 4, depthSize: 'medium' }, tie('test'), tie('compound'), tie('compound')),
  test: fc.constantFrom('{{filter}}', '{{filter}}', '{{filter}}', '1=0', '1=1', 'sold IS NULL', 'id BETWEEN 2 AND 4'),
  compound: fc
    .tuple(tie('condition'), tie('condition'))
    .chain(([a, b]) =>
      fc.constantFrom(
        `${a} AND ${b}`,
        `(${a}) AND (${b})`,
        `${a} OR ${b}`,
        `(${a} OR ${b})`,
        `NOT ${a}`,
        `CASE WHEN ${a} THEN 0 WHEN ${b} THEN 1 ELSE 1 END = 1`,
      ),
    ),
}));
const generatedQuery = fc
  .tuple(condition, condition)
  .chain(([a, b]) =>
    fc.constantFrom(
      `${ALL} WHERE ${a}`,
      `SELECT id FROM (SELECT * FROM {{table}} WHERE ${a}) q WHERE ${b}`,
      `${ALL} WHERE ${a} UNION ALL ${ALL} WHERE ${b}`,
      `${ALL} JOIN rates ON ${a} WHERE ${b}`,
      `${ALL} LEFT JOIN rates ON ${a}`,
      `SELECT id FROM rates LEFT JOIN (SELECT * FROM {{table}} WHERE ${a}) q ON rate = 2`,
    ),
  );

onEveryWarehouse('the filter of a query', (f) => {
  beforeAll(async () => {
    await f.run('CREATE TABLE facts (id int, sold int, customer int)', 'CREATE TABLE rates (rate int)');
    await f.insert('facts', '1, 20260101, 1', '2, 20260101, 2', '3, 20260102, 1', '4, 20260103, 2', '5, NULL, 1');
    await f.insert('rates', '2', '3');
  });
  const open = (query: string) => openSource(f.db, rolling('facts', { query }));
  const idsOf = async (queries: string[]) => {
    const ids: number[] = [];
    for (const query of queries) ids.push(...(await f.numbers(query)));
    return ids.sort((a, b) => a - b);
  };
  const expectEveryRowOnce = async (query: string) => {
    const source = await open(query);
    const whole = await idsOf([source.queryFor(EVERYTHING)]);
    expect(whole).not.toEqual([]);
    expect(await idsOf(RANGES.map((range) => source.queryFor(range)))).toEqual(whole);
  };

  it.each([
    `${ALL} WHERE (({{filter}} AND id = 1) OR (id > 2 AND {{filter}}) OR 1=0)`,
    `${ALL} WHERE id BETWEEN 1 AND 4 AND {{filter}} AND NOT (id = 2 OR id = 3)`,
    `${ALL} JOIN rates ON rate = 2 AND {{filter}}`,
    `${ALL} GROUP BY id, sold HAVING {{filter}}`,
    `WITH a AS (${FILTERED}), b AS (SELECT * FROM a) SELECT id FROM b LEFT JOIN rates ON rate = id`,
    `SELECT id FROM rates RIGHT JOIN (${FILTERED}) q ON rate = id`,
    `(${ALL} WHERE {{filter}}) UNION ALL (${ALL} WHERE {{filter}} AND id = 1)`,
    `${ALL} WHERE {{filter}} UNION ALL SELECT rate FROM rates WHERE 1=0`,
    `${ALL} WHERE {{filter}} EXCEPT SELECT rate FROM rates`,
    `SELECT rate AS id FROM rates INTERSECT ${ALL} WHERE {{filter}}`,
    `${ALL} WHERE {{filter}} AND customer IN (SELECT customer FROM {{table}} WHERE id = 4)`,
    'SELECT a.id, b.sold FROM {{table}} a LEFT JOIN {{table}} b ON b.id = a.id - 1 WHERE {{filter}}',
    `WITH a AS (${FILTERED}) SELECT a.id, b.sold FROM a LEFT JOIN facts b ON b.id = a.id - 1`,
    `SELECT id, n FROM (SELECT customer, COUNT(*) AS n FROM {{table}} GROUP BY customer) c
      JOIN {{table}} a ON a.customer = c.customer WHERE {{filter}}`,
    'SELECT id, n FROM (SELECT id FROM {{table}} WHERE {{filter}} GROUP BY id) a, (SELECT COUNT(*) AS n FROM facts) c',
    `${f.pick('WITH', 'WITH RECURSIVE')} r AS (SELECT id, 1 AS n FROM {{table}} WHERE {{filter}}
      UNION ALL SELECT id, n + 1 FROM r WHERE n < id) SELECT id FROM r`,
    f.pick(
      'SELECT id, x FROM {{table}} o WITH (NOLOCK) OUTER APPLY (SELECT id AS x) a WHERE {{filter}} OPTION (RECOMPILE)',
      'SELECT id, x FROM {{table}} o LEFT JOIN LATERAL (SELECT (ARRAY[id])[1] AS x) a ON true WHERE {{filter}};',
      'FROM {{table}} SELECT id WHERE {{filter}}',
    ),
  ])('gives every row once: %s', expectEveryRowOnce);

  it.each([
    [`${ALL} WHERE ({{filter}} OR sold IS NULL)`, /OR beside/],
    [`${ALL} WHERE id > 0 AND (id < 9 AND ({{filter}} OR id = 1))`, /OR beside/],
    [`SELECT id FROM (${FILTERED} OR id = 1) q`, /OR beside/],
    [`${ALL} WHERE NOT {{filter}}`, /under NOT/],
    [`${ALL} WHERE {{filter}} IS NOT NULL`, /under NOT/],
    [`${ALL} WHERE {{filter}} = false`, /under NOT/],
    [`${ALL} WHERE true BETWEEN false AND {{filter}}`, /under NOT/],
    [`${ALL} WHERE CASE WHEN id > 1 AND {{filter}} AND id < 9 THEN 1 ELSE 1 END = 1`, /inside a CASE/],
    [`${ALL} WHERE customer IN (${CUSTOMERS})`, /only in a subquery/],
    [`SELECT id FROM (${ALL} WHERE {{filter}} UNION ALL ${ALL}) q`, /Each side of a UNION/],
    [`${ALL} WHERE {{filter}} UNION ALL SELECT COUNT(*) FROM rates WHERE 1=0`, /Each side of a UNION/],
    [`${ALL} EXCEPT ${ALL} WHERE {{filter}}`, /only after EXCEPT/],
    [`${ALL} LEFT JOIN rates ON {{filter}}`, /optional side/],
    [`SELECT id FROM rates LEFT JOIN (${FILTERED}) q ON rate = id`, /optional side/],
    [`SELECT id FROM (${FILTERED}) q FULL JOIN rates ON rate = id`, /optional side/],
    [`SELECT id FROM {{table}} SEMI JOIN (${FILTERED}) q USING (customer)`, /optional side/],
    [`${ALL} WHERE {{filter}} GROUP BY ALL id`, /GROUP BY ALL/],
    ['SELECT id, CASE WHEN {{filter}} THEN 1 END AS x FROM {{table}}', /limits no rows/],
    [`WITH a AS (${FILTERED}) ${ALL}`, /limits no rows/],
    [`WITH a AS (${FILTERED}) SELECT id FROM (WITH a AS (${ALL}) SELECT id FROM a) q`, /limits no rows/],
    [`SELECT id FROM (${CUSTOMERS}) c JOIN facts a ON a.customer = c.customer`, /unfiltered rows/],
    [`WITH a AS (${ALL}), c AS (${CUSTOMERS}) SELECT id FROM a JOIN c ON customer = id`, /unfiltered rows/],
    [`SELECT a.id FROM {{table}} a JOIN (${FILTERED}) c ON a.customer = c.customer`, /unfiltered rows/],
    ['SELECT b.id FROM {{table}} a JOIN {{table}} b ON a.customer = b.customer WHERE {{filter}}', /unfiltered rows/],
    ['SELECT rate, n FROM rates, (SELECT COUNT(*) AS n FROM {{table}} WHERE {{filter}}) c', /unfiltered rows/],
  ])('is refused where rows get past it: %s', async (query, message) => {
    await expect(open(query)).rejects.toMatchObject(refusal(message));
  });

  it('need not hold in a group with one partition', async () => {
    await expect(openSource(f.db, single('facts', { query: `${FILTERED} OR id = 1` }))).resolves.toBeDefined();
  });

  it('must hold in a fingerprint, which may add the values of other tables', async () => {
    const sign = (fingerprint: string) => openSource(f.db, rolling('facts', { fingerprint }));
    const latest = 'SELECT MAX(id) AS v FROM {{table}} WHERE {{filter}}';
    await expect(sign(`${latest} OR id = 5`)).rejects.toMatchObject(refusal(/fingerprint of .*OR beside/));
    await expect(sign(`WITH a AS (${FILTERED}) SELECT MAX(id) FROM {{table}}`)).rejects.toThrow(/limits no rows/);
    await expect(sign(`SELECT (${latest}) AS a, (SELECT SUM(rate) FROM rates) AS b`)).resolves.toBeDefined();
    await expect(sign(`${latest} UNION ALL SELECT SUM(rate) FROM rates`)).resolves.toBeDefined();
  });

  it('gives every row once in any generated query that is accepted', async () => {
    const table = await resolveTable(f.db, 'facts');
    const isAccepted = (query: string) => {
      try {
        ensureFiltered(new Template(f.db.dialect, table, query));
        return true;
      } catch {
        return false;
      }
    };
    const parts = ['(sold < 20260102)', '(sold = 20260102)', '(sold > 20260102 OR sold IS NULL)'];
    const addsUp = fc.asyncProperty(generatedQuery.filter(isAccepted), async (query) => {
      const template = new Template(f.db.dialect, table, query);
      const fill = (filter: string) => template.fill({ filter: () => filter });
      expect(await idsOf(parts.map(fill))).toEqual(await idsOf([fill('1=1')]));
    });
    await fc.assert(addsUp, { seed: 7, numRuns: 200 });
  });

  it('returns no rows from any generated query that is taken to hold nothing', async () => {
    const queries = generatedQuery.map((each) => each.replaceAll('{{table}}', 'facts').replaceAll('{{filter}}', '0=1'));
    const isEmpty = fc.asyncProperty(
      queries.filter((query) => holdsNothing({ query })),
      async (query) => (await f.db.query(raw(query))).length === 0,
    );
    await fc.assert(isEmpty, { seed: 7, numRuns: 200 });
  });
});
