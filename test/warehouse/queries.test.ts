import { beforeAll, expect, it } from 'vitest';
import { combine } from '../../src/planning/fingerprint.ts';
import { END, EVERYTHING } from '../../src/planning/ranges.ts';
import { openSource } from '../../src/warehouse/source.ts';
import { between, onEveryWarehouse, refusal, rolling, single, totalOf } from './fixture.ts';

const COLUMNS = 'id int, sold int, amount decimal(9, 2)';
const ROWS = ['1, 20260101, 1.5', '2, 20260101, 1.5', '3, 20260102, 1.5', '4, 20260102, -9'];
const DAYS = [between('2026-01-01', '2026-01-02'), between('2026-01-02', '2026-01-03')];

onEveryWarehouse('partition queries', (f) => {
  beforeAll(async () => {
    await f.run(`CREATE TABLE facts (${COLUMNS})`, `CREATE TABLE refunds (${COLUMNS})`);
    await f.run('CREATE TABLE dates (sold int, rate int)');
    await f.insert('facts', ...ROWS);
    await f.insert('refunds', '5, 20260103, -1');
    await f.insert('dates', '20260101, 2', '20260101, 3');
  });
  const open = (query: string) => openSource(f.db, rolling('facts', { query }), { summed: ['Amount'] });

  it.each([
    'SELECT id FROM {{table}} WHERE {{filter}} AND (amount > 0 OR id = 1) -- {{table}} or {{filter}}',
    "SELECT id, '{{filter}} GROUP BY' AS note /* DISTINCT */ FROM {{table}} AS o WHERE {{filter}} ORDER BY 1;",
    'SELECT o.id, d.rate FROM {{table}} o JOIN dates d ON d.sold = o.sold WHERE {{filter}}',
    'SELECT {{table}}.id, rate FROM {{table}} LEFT JOIN dates ON dates.sold = {{table}}.sold WHERE {{filter}}',
    'SELECT id, (SELECT MAX(rate) FROM dates) AS rate FROM {{table}} WHERE CASE WHEN id = 1 OR id = 4 THEN 1 END = 1 AND {{filter}}',
    'WITH r AS (SELECT DISTINCT rate FROM dates) SELECT id, rate FROM r, {{table}} WHERE {{filter}}',
  ])('can be appended, and are counted by their output: %s', async (query) => {
    const [table, staging] = [await f.table(COLUMNS, ...ROWS), await f.table(COLUMNS, ...ROWS.slice(0, 3))];
    const source = await openSource(f.db, rolling(table, { staging, query }));
    const [cells, ids] = [await source.survey(DAYS, END), await f.numbers(source.queryFor(DAYS[0]!))];
    const { copy } = await f.move(source);
    const added = await f.numbers(source.sealedQueryFor(copy!, DAYS[0]!));

    expect([source.appendable, cells[0]!.rows]).toEqual([true, ids.length]);
    expect(await f.numbers(source.queryFor(DAYS[0]!))).toEqual([...ids, ...added].sort((a, b) => a - b));
    expect(combine([...cells, ...(await source.survey(DAYS, END, copy))])).toEqual(
      combine(await source.survey(DAYS, END)),
    );
  });

  it.each([
    ['SELECT * FROM facts WHERE {{filter}}', [2, 2]],
    ['SELECT sold, SUM(amount) AS amount FROM {{table}} WHERE {{filter}} GROUP BY sold', [1, 1]],
    ['SELECT id FROM {{table}} WHERE {{filter}} AND id > (SELECT MIN(id) FROM {{table}})', [1, 2]],
    ['SELECT id FROM {{table}} WHERE {{filter}} AND id > (SELECT MIN(id) FROM facts)', [1, 2]],
    ['SELECT id FROM {{table}} WHERE {{filter}} UNION ALL SELECT id FROM refunds WHERE {{filter}}', [2, 2, 1]],
    ['SELECT o.id FROM dates d LEFT JOIN {{table}} o ON o.sold = d.sold WHERE {{filter}}', [4]],
    ['SELECT o.id FROM {{table}} o RIGHT JOIN dates d ON o.sold = d.sold WHERE {{filter}}', [4]],
  ])('cannot be appended, but are counted by their output: %s', async (query, rows) => {
    const source = await open(query);
    expect(source.appendable).toBe(false);
    expect((await source.survey([EVERYTHING], END)).map((cell) => cell.rows)).toEqual(rows);
  });

  it.each([
    ['SELECT DISTINCT amount FROM {{table}} WHERE {{filter}}', { rows: 3, sums: [-6] }],
    ['SELECT SUM(amount) AS amount FROM {{table}} WHERE {{filter}}', { rows: 2, sums: [-4.5] }],
    ['SELECT amount FROM {{table}} WHERE {{filter}} GROUP BY amount', { rows: 3, sums: [-6] }],
    ['SELECT ROW_NUMBER() OVER (ORDER BY id) AS amount FROM {{table}} WHERE {{filter}}', { rows: 4, sums: [6] }],
  ])("that mix dates are fingerprinted by the table's rows, and summed by partition: %s", async (query, totals) => {
    const [source, plain] = [await open(query), await openSource(f.db, rolling('facts'))];
    expect(source.appendable).toBe(false);
    expect((await openSource(f.db, single('facts', { query }))).appendable).toBe(false);
    expect(await source.survey(DAYS, END)).toEqual(
      (await plain.survey(DAYS, END)).map((period) => ({ ...period, totals: undefined })),
    );
    expect(await totalOf(source, DAYS)).toEqual(totals);
  });

  it.each([
    ['SELECT * FROM {{table}} -- WHERE {{filter}}', /needs \{\{filter\}\} outside/],
    ['SELECT * FROM {{table}} WHERE {{filter}} AND id = 1 OR id = 2', /OR beside/],
    ['SELECT id FROM {{table}} WHERE {{filter}} UNION ALL SELECT id FROM refunds', /Each side of a UNION/],
    ['SELECT id FROM {{table}} WHERE {{filter}} UNION SELECT id FROM refunds WHERE {{filter}}', /in a view/],
    ['SELECT * FROM {{tabel}} WHERE {{filter}}', /has \{\{tabel\}\}/],
    ['SELECT gone FROM {{table}} WHERE {{filter}}', /facts does not run.*gone/],
    ['SELECT * FROM {{table}} WHERE {{filter}}; SELECT 1', /one SELECT statement/],
  ])('are refused: %s', async (query, message) => {
    await expect(open(query)).rejects.toMatchObject(refusal(message));
  });

  it('can be appended where a column has the name of the table', async () => {
    await f.run('CREATE TABLE sales (sold int, sales int)');
    const query = 'SELECT sold, s.sales FROM {{table}} s WHERE {{filter}} AND sales > 0';
    expect((await openSource(f.db, rolling('sales', { query }))).appendable).toBe(true);
  });

  it('sum any kind of number without overflow', async () => {
    const row = `2147483647, 0.25, 0.1, ${f.db.dialect.literal(true)}, NULL`;
    const table = await f.table(
      `a int, b real, c decimal(9, 2), d ${f.db.dialect.types.boolean}, e int`,
      row,
      row,
      row,
    );
    // A flag is no number, and a column that the query lacks has no sum.
    const source = await openSource(f.db, single(table), { summed: ['a', 'b', 'c', 'd', 'e', 'z'] });
    expect(await totalOf(source, [EVERYTHING])).toEqual({ rows: 3, sums: [3 * 2147483647, 0.75, 0.3, 0] });
  });

  it('treat awkward names as names', async () => {
    const { quote } = f.db.dialect;
    const [by, amount] = [`sold "at" {{filter}} $1 @p1`, "it's -- $& select"];
    const [table, staging] = ["Fact's {{table}}.x", 'from; "here"'].map(quote);
    for (const name of [table, staging]) await f.run(`CREATE TABLE ${name} (${quote(by)} date, ${quote(amount)} int)`);
    await f.insert(staging!, "'2026-01-01', 3", "'2026-01-02', 4");
    const source = await openSource(f.db, rolling(table!, { staging }, { by }), { summed: [amount] });
    const { copy } = await f.move(source);
    expect(await totalOf(source, [DAYS[1]!])).toEqual({ rows: 1, sums: [4] });
    expect(await source.survey(DAYS, END, copy)).toEqual(await source.survey(DAYS, END));
  });

  const corrections = { sign: 'sign', negated: ['amount'], ignore: ['id'] };
  const signed = () =>
    f.table(
      `${COLUMNS}, note text, sign int`,
      '1, 20260101, 5, NULL, 1',
      '2, 20260101, 5, NULL, 1',
      '3, 20260101, -5, NULL, -1',
      "4, 20260101, 99, 'moved', 1",
      "5, 20260101, -99, 'moved', -1",
      "6, 20260102, 99, 'moved', 1",
      "7, 20260102, -8, 'no original', -1",
    );

  it.each([undefined, 'SELECT o.id, amount FROM {{table}} o WHERE {{filter}}'])(
    'cancel each reversal against one original, and keep the sums: %s',
    async (query) => {
      const settings = rolling(await signed(), { corrections, query });
      const [plain, netted] = await Promise.all(
        [false, true].map((netting) => openSource(f.db, settings, { netting, summed: ['amount'] })),
      );
      expect([plain.appendable, netted.appendable]).toEqual([true, false]);
      expect(await f.numbers(netted.queryFor(DAYS[0]!))).toEqual([2]);
      expect(await f.numbers(netted.queryFor(EVERYTHING))).toEqual([2, 6, 7]);
      expect((await netted.survey(DAYS, END)).map((cell) => cell.rows)).toEqual([1, 2]);
      expect(await totalOf(plain, DAYS)).toEqual({ rows: 7, sums: [96] });
      expect(await totalOf(netted, DAYS)).toEqual({ rows: 3, sums: [96] });
    },
  );

  it.each([
    [{ sign: 'note' }, /Corrections need a number/],
    [{ negated: ['gone'] }, /"gone" is not in/],
    [{ ignore: ['sold'] }, /reversal must repeat it/],
  ])('refuse the corrections %j', async (wrong, message) => {
    const settings = rolling(await signed(), { corrections: { ...corrections, ...wrong } });
    await expect(openSource(f.db, settings)).rejects.toMatchObject(refusal(message));
  });
});
