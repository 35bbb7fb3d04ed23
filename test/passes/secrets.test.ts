import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { freePort } from '../../src/cli/temporal-server.ts';
import { openWarehouse } from '../../src/warehouse/open.ts';
import { group, startTemporalShop, type TemporalShop } from '../support/shop.ts';
import { logged } from '../support/temporal.ts';
import { eventually } from '../support/rig.ts';
import { workspace } from '../cli/bin.ts';
import { error, EXCEPTION, executed, fault, messages, mockServer, root, warning } from '../olap/mock-server.ts';

// Each half is looked for alone, because a mask may stop at the separator between them.
const OLAP = 'Qz7olap;&  Kx9tail';
const WAREHOUSE = 'Wv3store;@ Jy5tail';
const LOGIN = Buffer.from(`etl:${OLAP}`).toString('base64');
const PLANTED = new RegExp(`Qz7olap|Kx9tail|Wv3store|Jy5tail|${LOGIN.slice(0, 16)}`);
const ECHO = `Login refused: Password=${OLAP}; Basic ${LOGIN}; source Pwd=${WAREHOUSE};`.replaceAll('&', '&amp;');

const postgresAt = (port: number) => `postgres://etl:${encodeURIComponent(WAREHOUSE)}@127.0.0.1:${port}/dw`;

/** Speaks enough of PostgreSQL's protocol to ask for the password, and refuse it by quoting it. */
async function echoingWarehouse() {
  const message = (type: string, body: string) => {
    const bytes = Buffer.from(`${type}size${body}`);
    bytes.writeInt32BE(bytes.length - 1, 1);
    return bytes;
  };
  const server = createServer((socket) =>
    socket
      .on('error', () => undefined)
      .on('data', (data: Buffer) => {
        if (data[0] === 0) socket.write(message('R', '\0\0\0\x03'));
        else socket.end(message('E', `SFATAL\0C28P01\0MLogin refused: password=${data.subarray(5).toString()}\0`));
      }),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return postgresAt((server.address() as AddressInfo).port);
}

/** Every history of the task queue, with its payloads as text. */
async function histories({ client, taskQueue }: TemporalShop) {
  const decoded = (value: unknown): string =>
    value instanceof Uint8Array
      ? Buffer.from(value).toString()
      : typeof value === 'object' && value
        ? Object.values(value).map(decoded).join(' ')
        : String(value);
  const texts: string[] = [];
  for await (const { history } of client.workflow.list({ query: `TaskQueue = '${taskQueue}'` }).intoHistories()) {
    texts.push(decoded(history));
  }
  return texts.join('\n');
}

test('passwords that servers echo reach no history, log, control table or error', async () => {
  const shop = await startTemporalShop({ basic: { user: 'etl', password: OLAP } });
  const { hooks } = shop.sandbox;
  const refusing = await openWarehouse(await echoingWarehouse());
  const absent = await openWarehouse(postgresAt(await freePort()));
  onTestFinished(() => refusing.close().then(() => absent.close()));
  const outcomes: unknown[] = [];
  const failsWith = async (message: RegExp) => {
    const outcome = await shop.attempt();
    expect(outcome.failure?.message).toMatch(message);
    outcomes.push(outcome);
  };
  await shop.stage('2026-03-10');

  const echo = { body: executed(root(EXCEPTION + messages(error(0xc1210003, ECHO), warning(0x411f0001, ECHO)))) };
  hooks.intercept = ({ write }) => (write ? echo : undefined);
  await failsWith(/Login refused/);
  outcomes.push(await shop.request({ objectType: 'measure group', objectName: 'Orders' }));
  hooks.intercept = () => ({ status: 302, headers: { location: `/login/${encodeURIComponent(OLAP)}` } });
  await failsWith(/Redirects/);
  hooks.intercept = () => ({ status: 401, body: ECHO });
  await failsWith(/HTTP 401/);
  hooks.intercept = () => 'drop-before';
  await failsWith(/Analysis Services at/);
  hooks.intercept = undefined;
  shop.services.warehouse = refusing;
  await failsWith(/Login refused/);
  shop.services.warehouse = absent;
  await failsWith(/ECONNREFUSED/);

  const tables = await shop.query<{ name: string }>(
    `SELECT table_name AS name FROM information_schema.tables WHERE table_schema = 'cubekeeper'`,
  );
  const rows: unknown[] = [];
  for (const { name } of tables) rows.push(...(await shop.query<object>(`SELECT * FROM cubekeeper.${name}`)));
  await eventually(async () => expect(await histories(shop)).toContain('ECONNREFUSED'));
  const places = {
    errors: JSON.stringify(outcomes),
    histories: await histories(shop),
    log: logged.join('\n'),
    tables: rows.flatMap((row) => Object.values(row as object)).join('\n'),
    keeper: JSON.stringify(await shop.keeper.query('status')),
  };
  for (const [place, text] of Object.entries(places)) {
    expect(text, place).toContain('Login refused');
    expect(PLANTED.exec(text)?.[0], place).toBeUndefined();
  }
});

test('the bin prints no password, whether a server echoes it, refuses it or is out of reach', async () => {
  const cli = workspace();
  const shop = await startTemporalShop({ basic: { user: 'etl', password: OLAP } });
  const closed = await freePort();
  const echoing = await mockServer(() => fault(ECHO, error(0xc1210003, ECHO)));
  const sqlServer = `Server=127.0.0.1,${closed};Database=dw;User Id=etl;Password="${WAREHOUSE}"`;
  const { url } = shop.sandbox;
  const cases: [string, object, RegExp][] = [
    [sqlServer, { url: echoing.url }, /Login refused/],
    [sqlServer, { url, password: `${OLAP}2` }, /HTTP 401/],
    [sqlServer, { url: `http://127.0.0.1:${closed}/` }, /ECONNREFUSED/],
    [sqlServer, { url: `http://etl:${encodeURIComponent(OLAP)}@127.0.0.1:${closed}/` }, /login|password/],
    [sqlServer, { url }, /Failed to connect/],
    [await echoingWarehouse(), { url }, /Login refused/],
  ];
  for (const [warehouse, server, message] of cases) {
    const Shop = { server: { user: 'etl', password: OLAP, ...server }, measureGroups: [group('Orders')] };
    cli.write('cubekeeper.yaml', stringify({ warehouse, databases: { Shop } }));
    const { code, stdout, stderr } = await cli.run('apply', '--json');
    expect(code).toBeGreaterThan(0);
    expect(JSON.parse(stdout).error.message).toMatch(message);
    expect(stdout + stderr).not.toMatch(PLANTED);
  }

  const worker = cli.start('worker', '--json');
  await worker.ready();
  for (const flags of [[], ['--json']]) {
    const { stdout, stderr } = await cli.run('refresh', ...flags);
    expect(stdout + stderr).toContain('Login refused');
    expect(stdout + stderr).not.toMatch(PLANTED);
  }
  const { stderr } = await worker.terminate();
  expect(stderr).toContain('Login refused');
  expect(stderr).not.toMatch(PLANTED);
});
