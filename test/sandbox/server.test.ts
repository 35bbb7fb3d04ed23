import { expect, onTestFinished, test, vi } from 'vitest';
import { parseXml } from '../../src/common/xml.ts';
import { startSandbox } from '../../src/sandbox/sandbox.ts';
import { translate } from '../../src/sandbox/tsql.ts';
import { openWarehouse } from '../../src/warehouse/open.ts';
import type { Sql } from '../../src/warehouse/sql.ts';
import { add, batch, create, day, gate, MODEL, openShop, process, ref, sessionHeader } from './shop.ts';

async function duckDb() {
  const warehouse = await openWarehouse('duckdb::memory:');
  onTestFinished(() => warehouse.close());
  return warehouse;
}

test('a session lasts until it is ended', async () => {
  const { begin, send, sessions } = await openShop();
  const { id, header } = await begin();
  expect(await sessions()).toContain(id);
  await send('<Statement/>', { header: sessionHeader(id, 'EndSession') });
  expect(await sessions()).not.toContain(id);
  expect((await send(add('One', day(3)), { header })).errors).toMatch(/session ID cannot be found/);
});

test("an empty Cancel rolls back the session's own command and leaves the session", async () => {
  const { sandbox, begin, send, discover, rows } = await openShop();
  sandbox.hooks.loadDelayMs = 3_600_000;
  const { id, header } = await begin();
  const sent = send(add('One', day(3)), { header });
  const status = async () =>
    (await discover('DISCOVER_SESSIONS', `<SESSION_ID>${id}</SESSION_ID>`)).values('SESSION_STATUS');
  await vi.waitFor(async () => expect(await status()).toEqual(['1']));
  await send('<Cancel/>', { header });
  expect((await sent).errors).toMatch(/cancelled/);
  expect([rows().One, await status()]).toEqual([3, ['0']]);
});

test('a request held up on its way fails once its session has been cancelled', async () => {
  const { sandbox, begin, send, rows } = await openShop();
  const held = gate();
  sandbox.hooks.intercept = ({ write }) => (write ? held.opened : undefined);
  const { id, header } = await begin();
  const sent = send(add('One', day(3)), { header });
  await send(`<Cancel><SessionID>${id}</SessionID></Cancel>`);
  held.open();
  expect([(await sent).errors, rows().One]).toEqual([expect.stringMatching(/cannot be found/), 3]);
});

test('writers take turns, and readers see only what has committed', async () => {
  const { sandbox, send, totals, rows } = await openShop();
  const seen: unknown[] = [];
  sandbox.hooks.beforeCommit = async () => seen.push(...(await totals('Rows')).values('Value'));
  await Promise.all([1, 2, 3].map(() => send(add('One', day(3)))));
  expect([seen, rows().One]).toEqual([['5', '6', '7'], 6]);
});

test('an explicit transaction commits at its outermost commit, or dies with its session', async () => {
  const { begin, send, rows } = await openShop();
  const { id, header } = await begin();
  const run = async (...commands: string[]) => {
    for (const command of commands) expect((await send(command, { header })).errors).toBe('');
    return rows().One;
  };
  const [start, commit] = ['<BeginTransaction/>', '<CommitTransaction/>'];
  expect(await run(start, start, add('One', day(3)), commit)).toBe(3);
  expect(await run(commit)).toBe(4);
  expect(await run(start, add('One', day(3)), '<RollbackTransaction/>')).toBe(4);
  await run(start, add('One', day(3)));
  await send('<Statement/>', { header: sessionHeader(id, 'EndSession') });
  await send(add('Two', day(3)));
  expect(rows()).toEqual({ One: 4, Two: 3 });
});

test('two transactions that wait for each other lose one to a deadlock', async () => {
  const { sandbox, begin, send } = await openShop();
  await sandbox.execute(`<Create><ObjectDefinition>${MODEL.replace(/Shop1?</g, 'Other<')}</ObjectDefinition></Create>`);
  const clear = (id: string) => process(`<DatabaseID>${id}</DatabaseID>`, 'Clear');
  const [first, second] = [await begin(), await begin()];
  for (const session of [first, second]) await send('<BeginTransaction/>', session);
  await send(clear('Shop1'), first);
  await send(clear('Other'), second);
  const answers = await Promise.all([send(clear('Other'), first), send(clear('Shop1'), second)]);
  expect(answers.map(({ errors }) => errors).filter(Boolean)).toEqual([expect.stringMatching(/because of deadlock/)]);
});

test('a connection can be cut before or after its command, or answered instead', async () => {
  const { sandbox, send, rows } = await openShop();
  sandbox.hooks.intercept = () => 'drop-before';
  await expect(send(add('One', day(3)))).rejects.toThrow('fetch failed');
  sandbox.hooks.intercept = () => ({ status: 503, headers: { 'Content-Type': 'text/html' }, body: '<p>Busy' });
  expect(await send(add('One', day(3)))).toMatchObject({ status: 503, text: '<p>Busy' });
  expect(rows().One).toBe(3);
  sandbox.hooks.intercept = () => 'drop-after';
  await expect(send(add('One', day(3)))).rejects.toThrow('fetch failed');
  expect(rows().One).toBe(4);
});

test('a throw before the commit rolls back, and the hooks see commands and commits', async () => {
  const { sandbox, send, rows } = await openShop();
  const [commands, committed]: [string[], unknown[]] = [[], []];
  sandbox.hooks.onCommand = (xml) => commands.push(xml);
  sandbox.hooks.afterCommit = () => committed.push(rows().One);
  sandbox.hooks.beforeCommit = vi.fn().mockRejectedValueOnce(new Error('locking conflicts'));
  expect((await send(add('One', day(3)))).errors).toBe('locking conflicts');
  await send(add('One', day(3)));
  expect(committed).toEqual([4]);
  expect(commands.map((xml) => parseXml(xml).name)).toEqual(['Process', 'Process']);
  expect(commands[0]).toMatch(/^<Process [^>]*xmlns:xsi=/);
});

test('what a hook throws after a commit comes out when the simulator closes', async () => {
  const { sandbox, send } = await openShop();
  sandbox.hooks.afterCommit = () => Promise.reject(new Error('totals differ'));
  expect((await send(add('One', day(3)))).status).toBe(500);
  await expect(sandbox.close()).rejects.toThrow('totals differ');
});

test('Parallel reads no more than MaxParallel sources at once, and sound rows come back as totals', async () => {
  const warehouse = await duckDb();
  let [running, most, returned] = [0, 0, 0];
  async function query<Row>(statement: Sql) {
    most = Math.max(most, ++running);
    const rows = await warehouse.query<Row>(statement);
    await new Promise((resolve) => setTimeout(resolve, 20));
    running--;
    returned += rows.length;
    return rows;
  }
  const { sql, send, rows } = await openShop({ warehouse: { ...warehouse, query } });
  await sql('INSERT INTO dbo.orders SELECT 1 + range % 3, 7, range FROM range(10000)');
  const ids = ['A', 'B', 'C', 'D', 'E'];
  const loads = `<Parallel MaxParallel="2">${ids.map((id) => process(ref(id), 'Full')).join('')}</Parallel>`;
  [most, returned] = [0, 0];
  await send(batch(...ids.map((id) => create(id, 'SELECT * FROM dbo.orders')), loads));
  // One total for each value of the distinct count.
  expect([most, returned, rows().E]).toEqual([2, 5 * 3, 10_006]);
});

test('Basic authentication guards XMLA and the state', async () => {
  const { sandbox, send } = await openShop({ basic: { user: 'etl', password: 'pä:ss' } });
  const login = (text: string) => ({ headers: { authorization: `Basic ${Buffer.from(text).toString('base64')}` } });
  const state = new URL('/state', sandbox.url);
  expect((await send('<Statement/>', login('etl:wrong'))).status).toBe(401);
  expect((await send('<Statement/>', login('etl:pä:ss'))).status).toBe(200);
  expect((await fetch(state)).status).toBe(401);
  expect(await (await fetch(state, login('etl:pä:ss'))).json()).toEqual(sandbox.state());
});

test('what is not XMLA is refused', async () => {
  const { post, send } = await openShop();
  expect((await post('<Envelope>')).errors).toMatch(/XML parsing failed/);
  expect((await post('<a/>', { headers: { 'content-type': 'text/plain' } })).status).toBe(415);
  expect((await send('<Backup/>')).errors).toMatch(/does not support the Backup command/);
});

test.each([
  [{ model: '{}' }, /Give the text of a \.bim/],
  [{ model: 'Shop' }, /not XML/],
  [{ model: '<Cube/>' }, /defines no database/],
  [{ model: MODEL.replace('<Language>', '<StorageEngineUsed>InMemory</StorageEngineUsed>$&') }, /"Shop" is Tabular/],
  [{ model: MODEL, edition: 'Standrad' }, /Did you mean "Standard"/],
  [{ model: MODEL, switches: JSON.parse('{"emptyAddFail":true}') }, /Did you mean "emptyAddFails"/],
])('it does not start on bad input: %#', async (options, reason) => {
  const started = startSandbox({ ...options, warehouse: await duckDb() });
  await expect(started).rejects.toMatchObject({ kind: 'BadInput', message: expect.stringMatching(reason) });
});

test.each([
  ["SELECT [a]]b] FROM [S].[T x] WHERE d <= '12/31/2013'", `SELECT "a]b" FROM "S"."T x" WHERE d <= '2013-12-31'`],
  ["SELECT DATEPART(year, d) + '-' + x, 1 + 2", "SELECT date_part('year', d) || '-' || x, 1 + 2"],
  ["SELECT '[a]', x[i], [1, 2], d + INTERVAL '1 day' + n /* [b] */ FROM t", undefined],
])('T-SQL is respelled and all else is left alone: %s', async (query, expected) => {
  expect(await translate(await duckDb(), query)).toBe(expected ?? query);
});
