import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import type { InterceptedRequest, Interception, Reply } from '../../src/sandbox/hooks.ts';
import { error, EXCEPTION, executed, messages, results, root, rowset, warning } from '../olap/mock-server.ts';
import { group, isCommit, type Shop, shopSpec, startShop, startTemporalShop, unchecked } from '../support/shop.ts';

const asOf = '2026-03-10T12:00';
const LOCKED = error(3239837705, 'Die Sperren konnten nicht abgerufen werden.');
const refusal = (...errors: string[]) => ({ body: executed(root(EXCEPTION + messages(...errors))) });
const isCancel = ({ body }: InterceptedRequest) => body.includes('<Cancel');

/** Stands between worker and simulator. `pass` runs the request there, and gives the true answer. */
function meddle(
  { sandbox }: Shop,
  answer: (request: InterceptedRequest, pass: () => Promise<string>) => Interception | Promise<Interception>,
) {
  // A trailing line break tells a forwarded request from the worker's own.
  const forward = async (body: string) =>
    (await fetch(sandbox.url, { method: 'POST', headers: { 'content-type': 'text/xml' }, body: `${body}\n` })).text();
  sandbox.hooks.intercept = (request) =>
    request.body.endsWith('\n') ? undefined : answer(request, () => forward(request.body));
}

/** A loaded cube with one more row staged, and nothing but the ledger to keep an append right. */
async function loadedShop(options: Parameters<typeof startTemporalShop>[0] = {}, start = startShop) {
  const shop = await start({ spec: shopSpec(unchecked), ...options });
  await shop.stage('2026-03-09', '2026-03-10');
  await shop.refresh({ asOf });
  await shop.stage('2026-03-10');
  const writes: string[] = [];
  shop.sandbox.hooks.onCommand = (xml) => xml.startsWith('<Batch') && writes.push(xml);
  const heals = async () => {
    shop.sandbox.hooks.intercept = undefined;
    await shop.refresh({ asOf });
    await shop.expectEqual('Orders');
    expect(writes.join()).not.toContain('<Delete');
  };
  return { ...shop, writes, heals };
}

type Spoiler = [name: string, spoil: (real: string, request: string) => Reply, message: RegExp];
const withoutPartitions = (real: string) => real.replace(/<Partitions>[^]*?<\/Partitions>/g, '<Partitions/>');
const emptied = (type: string) => (real: string, request: string) => ({
  body: request.includes(type) ? rowset() : real,
});
const GARBLED: Spoiler[] = [
  ['truncated XML', (real) => ({ body: real.slice(0, -20) }), /cut off/],
  ['a web page', () => ({ body: '<!DOCTYPE html><html><body>Sign in<br></html>' }), /web page/],
  [
    'a localised error',
    () => refusal(error(3239313412, 'Erreurs dans le gestionnaire de métadonnées.')),
    /métadonnées/,
  ],
  ['an oversized body', (body) => ({ body, headers: { 'content-length': String(2 ** 30) } }), /over the limit/],
];
const EMPTY: Spoiler[] = [
  ['no databases', emptied('DBSCHEMA_CATALOGS'), /this account may see/],
  ['no definitions', emptied('XML_METADATA'), /administrator/],
  ['no partitions', (real) => ({ body: withoutPartitions(real) }), /administrator/],
];

test('a garbled answer or an empty list fails the pass that reads it, and nothing is written', async () => {
  const shop = await loadedShop();
  for (const [name, spoil, message] of [...GARBLED, ...EMPTY]) {
    meddle(shop, async ({ body }, pass) => spoil(await pass(), body));
    expect((await shop.attempt({ asOf })).failure?.message, name).toMatch(message);
    expect(shop.writes, name).toEqual([]);
  }
  await shop.heals();
});

test.each([
  ['rolled back', 'Batch', false],
  ['ran', 'Batch', true],
  ['committed', 'CommitTransaction', true],
])('a garbled answer to an append that %s leads to a rebuild', async (_, command, committed) => {
  const shop = await loadedShop();
  for (const [name, spoil] of GARBLED) {
    const before = shop.writes.length;
    meddle(shop, async ({ body }, pass) => {
      if (!body.includes(`<${command} `)) return undefined;
      const real = committed ? await pass() : executed();
      shop.sandbox.hooks.intercept = undefined;
      return spoil(real, body);
    });
    expect(await shop.refresh({ asOf }), name).toMatchObject({ groups: [{ appended: 0, rebuilt: 1 }] });
    expect(shop.writes[before], name).toContain('ProcessAdd');
    await shop.expectEqual('Orders');
    await shop.stage('2026-03-10');
  }
  expect(shop.writes.join()).not.toContain('<Delete');
});

describe('an account with too few rights', () => {
  test('that is shown no partitions just after a commit counts no row twice', async () => {
    const shop = await loadedShop();
    meddle(shop, async ({ method }, pass) =>
      method === 'Discover' && shop.writes.length > 0 ? { body: withoutPartitions(await pass()) } : undefined,
    );
    expect((await shop.attempt({ asOf })).failure?.message).toMatch(/administrator/);
    expect(shop.writes).toHaveLength(1);
    await shop.heals();
  });

  test('that is shown no sessions does not take a lost write for ended', async () => {
    const shop = await loadedShop();
    const writesAtEachList: number[] = [];
    meddle(shop, (request) => {
      const { body } = request;
      if (isCommit(request) && shop.writes.length === 1) return 'drop-after';
      if (!body.includes('DISCOVER_SESSIONS') || writesAtEachList.length === 6) return undefined;
      writesAtEachList.push(shop.writes.length);
      return { body: rowset() };
    });
    await shop.refresh({ asOf });
    expect(writesAtEachList).toEqual([1, 1, 1, 1, 1, 1]);
    await shop.expectEqual('Orders');
  });
});

test('lock errors inside answers that began well are retried, and the rows load once', async () => {
  const shop = await loadedShop();
  const answers = [executed(root(messages(LOCKED))), executed(results(root(), root(messages(LOCKED))))];
  const before = shop.sandbox.state();
  meddle(shop, ({ write }) => (write && answers.length > 0 ? { body: answers.shift() } : undefined));
  expect(await shop.refresh({ asOf })).toMatchObject({ commits: 1, groups: [{ rowsLoaded: 1 }] });
  expect(shop.sandbox.state()).toMatchObject({ commits: before.commits + 1, rowsLoaded: before.rowsLoaded + 1 });
  await shop.expectEqual('Orders');
  expect(await shop.refresh({ asOf })).toMatchObject({ commits: 0 });
  expect(shop.writes).toHaveLength(3);
});

test('when one of three groups fails, the others finish, and the pass fails with the cause among 40 echoes', async () => {
  const shop = await startTemporalShop({
    groups: [group('Orders'), group('Margins'), group('Visits')],
    timeouts: { retryMs: 2 },
  });
  await shop.stage('2026-03-10');
  await shop.visit('2026-03-10');
  const ole = (text: string) => error(3240165379, `OLE DB-Fehler: OLE DB- oder ODBC-Fehler: ${text}`);
  const echoes = Array.from({ length: 40 }, (_, n) => ole(`Vorgang ${n} abgebrochen; HY008.`));
  const failWith = (cause: string) =>
    meddle(shop, ({ write, body }) =>
      write && body.includes('Fact Visits 1') ? refusal(...echoes.toSpliced(16, 0, ole(cause))) : undefined,
    );
  failWith('Ungültiger Objektname; 42S02.');
  const { failure, groups } = await shop.attempt({ asOf });
  expect(failure).toMatchObject({ kind: 'Failed', message: expect.stringMatching(/^Sales\/Visits: .*42S02\.$/) });
  expect(groups.filter(({ problem }) => problem)).toMatchObject([{ group: 'Sales/Visits' }]);
  await shop.expectEqual('Orders', 'Margins');

  failWith('Abfragetimeout abgelaufen; HYT00.');
  expect((await shop.attempt({ asOf })).failure).toEqual({
    kind: 'Busy',
    message: 'OLE DB-Fehler: OLE DB- oder ODBC-Fehler: Abfragetimeout abgelaufen; HYT00.',
  });
});

test('an answer with only a warning succeeds, and the pass shows the warning', async () => {
  const shop = await loadedShop();
  const body = executed(root(messages(warning(1092550658, 'The aggregation design is empty.'))));
  meddle(shop, async ({ write }, pass) => (write ? (await pass(), { body }) : undefined));
  expect(await shop.refresh({ asOf })).toMatchObject({ commits: 1, warnings: ['The aggregation design is empty.'] });
  await shop.expectEqual('Orders');
});

test('of routine, audit and manual passes that start together, no two write at once', async () => {
  const shop = await loadedShop({}, startTemporalShop);
  let [writing, most, count] = [0, 0, 0];
  meddle(shop, async ({ write }, pass) => {
    if (!write) return undefined;
    most = Math.max(most, ++writing);
    await shop.run(`INSERT INTO dw.products VALUES (${10 + count++}, 'c')`);
    await shop.stage('2026-03-10');
    await sleep(200);
    return { body: await pass().finally(() => writing--) };
  });
  await Promise.all(
    [{}, { audit: true }, { measureGroups: ['Orders'] }].map((each) => shop.refresh({ asOf, ...each })),
  );
  expect(count).toBeGreaterThanOrEqual(3);
  expect(most).toBe(1);
  await shop.heals();
});

test('a server that is silent for longer than a heartbeat is waited for', async () => {
  const shop = await loadedShop({ timeouts: { heartbeatMs: 3000 } }, startTemporalShop);
  shop.sandbox.hooks.loadDelayMs = 4500;
  expect(await shop.refresh({ asOf })).toMatchObject({ groups: [{ appended: 1 }] });
  expect(shop.writes).toHaveLength(1);
  await shop.expectEqual('Orders');
});

test('after a cut link, no second write starts until the first session has ended', async () => {
  const shop = await loadedShop();
  const { hooks } = shop.sandbox;
  const events: string[] = [];
  let cancels = 0;
  meddle(shop, async (request, pass) => {
    // The first few do not reach the command, which runs on.
    if (isCancel(request) && ++cancels < 4) return { body: executed() };
    if (!isCommit(request)) return undefined;
    if (events.push('write') > 1) return undefined;
    await new Promise<void>((loading) => {
      hooks.beforeCommit = () => new Promise(() => ((hooks.beforeCommit = undefined), loading()));
      void pass().then(() => events.push(`ended by Cancel ${cancels}`));
    });
    return 'drop-before';
  });
  await shop.refresh({ asOf });
  expect(events).toEqual(['write', 'ended by Cancel 4', 'write']);
  await shop.expectEqual('Orders');
});

test('every request carries the Basic credentials, Cancel included', async () => {
  const shop = await loadedShop({ basic: { user: 'etl', password: 'correct horse' } });
  let [sent, admitted, cancels] = [0, 0, 0];
  const count = () => sent++;
  // The simulator's hooks see only the requests that it admits.
  shop.sandbox.hooks.intercept = (request) => {
    admitted++;
    cancels += Number(isCancel(request));
    return request.write && shop.writes.length === 1 ? 'drop-after' : undefined;
  };
  subscribe('http.server.request.start', count);
  await shop.refresh({ asOf }).finally(() => unsubscribe('http.server.request.start', count));
  expect(cancels).toBeGreaterThanOrEqual(2);
  expect(admitted).toBe(sent);
  await shop.expectEqual('Orders');
});
