import { afterEach, expect, test, vi } from 'vitest';
import { withCancellation } from '../../src/common/cancellation.ts';
import { keepSecret, redact } from '../../src/common/secrets.ts';
import { element } from '../../src/common/xml.ts';
import { Refusal } from '../../src/olap/olap.ts';
import { error, executed, fault } from '../olap/mock-server.ts';
import { type Answer, AZURE, mockCloud, POWER_BI, reply, WORKSPACE } from './mock-cloud.ts';

const WRITE = element('Statement', 'refresh');
const session = { header: 'Session', id: 'S1' } as const;
const inShop = { session, properties: { Catalog: 'Shop' } };
const failureOf = (work: Promise<unknown>) =>
  work.then(
    () => expect.unreachable(),
    (thrown) => thrown,
  );
const later = (minutes: number) => vi.setSystemTime(Date.now() + minutes * 60_000);
afterEach(() => void vi.useRealTimers());

test('Azure resolves its cluster once, without a token, and gets the session and routing headers', async () => {
  const { client, at, scopes } = await mockCloud(AZURE);
  await client.execute(WRITE);
  await client.execute(WRITE, inShop);
  expect(scopes).toEqual(['https://west.asazure.windows.net/.default']);
  expect(at('clusterResolve').map((each) => [each.body, each.headers.authorization])).toEqual([
    ['{"serverName":"shop:rw"}', undefined],
  ]);
  expect(at('xmla')[1]!.headers).toMatchObject({
    host: 'node-west.asazure.windows.net',
    authorization: 'Bearer entra-1',
    'x-ms-xmlaserver': 'core',
    'x-ms-xmlacaps-negotiation-flags': '1,0,0,0,0',
    'x-ms-xmlasession-id': 'S1',
    'x-ms-routing-hint': 'hint',
  });
});

test("Power BI finds the workspace through a redirect, and trades the token for the model's", async () => {
  const { client, at, next } = await mockCloud(POWER_BI);
  next.workspaces!.push(reply(307, '', { location: 'https://wabi.analysis.windows.net/workspaces' }));
  await client.execute(WRITE, inShop);
  expect(at('workspaces')[1]).toMatchObject({
    method: 'GET',
    headers: { host: 'wabi.analysis.windows.net', authorization: 'Bearer entra-1' },
  });
  expect(JSON.parse(at('generateastoken')[0]!.body)).toEqual({
    capacityObjectId: 'c1',
    workspaceObjectId: 'w1',
    datasetName: 'Shop',
  });
  expect(JSON.parse(at('clusterResolve')[0]!.body)).toMatchObject({ serverName: 'c1' });
  expect(at('xmla')[0]!.headers).toMatchObject({
    host: 'node-west.pbidedicated.windows.net',
    authorization: 'MwcToken traded-1',
    'x-ms-xmlacaps-negotiation-flags': '0,0,0,0,0',
  });
});

test.each([
  [AZURE, 'Bearer entra-2'],
  [POWER_BI, 'MwcToken traded-2'],
])('the Cancel of a refresh that outlived its token gets a new one at %s', async (url, authorization) => {
  const { client, at, next, scopes } = await mockCloud(url);
  const stop = new AbortController();
  next.xmla!.push(() => (later(61), stop.abort(new Error('stopped'))));
  await expect(withCancellation(stop.signal, () => client.execute(WRITE, inShop))).rejects.toThrow('stopped');
  await client.execute(element('Cancel'), { session });
  expect(at('xmla')[1]!.headers.authorization).toBe(authorization);
  expect(scopes).toHaveLength(2);
  expect(at('generateastoken').filter((each) => !each.body.includes('Shop'))).toEqual([]);
});

const cluster = (clusterFQDN: string) => reply(200, { clusterFQDN, coreServerName: 'core' });
test.each<[string, string, Answer]>([
  [AZURE, 'clusterResolve', cluster('other.invalid')],
  [AZURE, 'clusterResolve', cluster('west.asazure.windows.net.other.invalid')],
  [AZURE, 'clusterResolve', cluster('west.asazure.windows.net@other.invalid')],
  [AZURE, 'clusterResolve', cluster('west.asazure.windows.net:8443')],
  [POWER_BI, 'workspaces', reply(307, '', { location: 'https://other.invalid/workspaces' })],
  [POWER_BI, 'workspaces', reply(307, '', { location: 'http://api.powerbi.com/workspaces' })],
  [POWER_BI, 'workspaces', reply(200, [{ ...WORKSPACE, capacityUri: 'pbidedicated://other.invalid/c1' }])],
])('an unexpected host is refused without being dialled (%#)', async (url, step, answer) => {
  const { client, next, dialled } = await mockCloud(url);
  next[step]!.push(answer);
  expect(await failureOf(client.execute(WRITE))).toMatchObject({
    kind: 'Failed',
    message: expect.stringContaining('refused to call'),
  });
  expect(dialled).toHaveLength(1);
});

const extended = { 'x-ms-xmlaerror-extended': 'Lost' };
test.each<[string, Answer, string, string]>([
  ['a cut connection', (response) => response.destroy(), 'Unreachable', 'hang up'],
  ['half an answer', reply(200, executed().slice(0, 150)), 'Unreachable', 'unknown'],
  ['a request to continue', reply(200, `${executed()}\x01`), 'Unreachable', 'unknown'],
  ['a bare 400', reply(400), 'Unreachable', 'unknown'],
  ['a redirect', reply(307, '', { location: 'https://b.asazure.windows.net/xmla' }), 'Unreachable', 'unknown'],
  ['an error header on a success', reply(200, executed(), extended), 'Unreachable', 'Lost'],
  ["a gateway's fault", reply(500, fault('Deadlock'), extended), 'Failed', 'Deadlock'],
  ['JSON with 200', reply(200, { code: 'ServerPausedOrScaling' }), 'Unreachable', 'ServerPausedOrScaling'],
  ['a disabled endpoint', reply(200, { code: 'XmlaEndpointDisabled' }), 'Failed', 'Read Write'],
  ['an echoed token', reply(401, { message: 'entra-1 is bad' }), 'Failed', '*** is bad'],
])('%s is no success, no rollback, and not sent again', async (_name, answer, kind, words) => {
  const { client, next, at } = await mockCloud(AZURE);
  next.xmla!.push(answer);
  const failure = await failureOf(client.execute(WRITE, inShop));
  expect(failure).toMatchObject({ kind, message: expect.stringContaining(words) });
  expect(failure).not.toBeInstanceOf(Refusal);
  expect(at('xmla')).toHaveLength(1);
  await client.execute(element('Cancel'), { session });
  expect(at('clusterResolve')).toHaveLength(2);
});

test("the engine's own answers pass through, also from another node", async () => {
  const { client, next } = await mockCloud(AZURE);
  next.xmla!.push(reply(500, fault('No', error(1, 'No'))), reply(400, executed(), { 'x-ms-wrong-node': '1' }));
  await expect(client.execute(WRITE)).rejects.toBeInstanceOf(Refusal);
  await expect(client.execute(WRITE)).resolves.toMatchObject({ warnings: [] });
});

test.each(['workspaces', 'clusterResolve', 'generateastoken', 'xmla'])(
  'throttling of %s gives its wait',
  async (step) => {
    const { client, next } = await mockCloud(POWER_BI);
    vi.setSystemTime(Math.ceil(Date.now() / 1000) * 1000);
    const date = new Date(Date.now() + 9000).toUTCString();
    next[step]!.push(reply(429, '', { 'retry-after': '7' }), reply(503, '', { 'retry-after': date }));
    await expect(client.execute(WRITE)).rejects.toMatchObject({ kind: 'Unreachable', retryAfterMs: 7000 });
    await expect(client.execute(WRITE)).rejects.toMatchObject({ kind: 'Unreachable', retryAfterMs: 9000 });
  },
);

test.each([
  [[], 'no such workspace'],
  [[WORKSPACE, { ...WORKSPACE, id: 'w2' }], 'several workspaces'],
  [[{ ...WORKSPACE, capacityUri: '' }], 'Fabric capacity'],
])('a workspace that cannot be used is refused with the reason (%#)', async (listed, words) => {
  const { client, next } = await mockCloud(POWER_BI);
  next.workspaces!.push(reply(200, listed));
  await expect(client.execute(WRITE)).rejects.toThrow(words);
});

test.each([
  ['invalid_client', 'Failed'],
  ['network_error: no route', 'Unreachable'],
])('a login that fails with %s sends nothing', async (message, kind) => {
  const { client, credential, dialled } = await mockCloud(AZURE);
  credential.getToken = () => Promise.reject(new Error(message));
  await expect(client.execute(WRITE)).rejects.toMatchObject({ kind, message: expect.stringContaining(message) });
  expect(dialled).toEqual([]);
});

test('tokens are masked until they are worthless, and passwords for good', async () => {
  keepSecret('lasting');
  await (await mockCloud(POWER_BI)).client.execute(WRITE);
  expect(redact('entra-1 traded-1 lasting')).toBe('*** *** ***');
  later(24 * 60);
  keepSecret('another');
  expect(redact(`entra-1 traded-1 lasting Bearer ${'x'.repeat(30)}`)).toBe('entra-1 traded-1 *** Bearer ***');
});
