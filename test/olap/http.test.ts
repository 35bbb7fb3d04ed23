import { afterEach, describe, expect, it, vi } from 'vitest';
import { withCancellation } from '../../src/common/cancellation.ts';
import { element } from '../../src/common/xml.ts';
import type { ServerConfig } from '../../src/config/settings.ts';
import { Refusal } from '../../src/olap/olap.ts';
import { parseEndpoint } from '../../src/olap/transports/endpoint.ts';
import { httpTransport } from '../../src/olap/transports/http.ts';
import { xmlaClient } from '../../src/olap/xmla/client.ts';
import {
  error,
  executed,
  fault,
  type Handler,
  messages,
  mockServer,
  root,
  rowset,
  soap,
  warning,
} from './mock-server.ts';

async function serve(handler: Handler, login: Partial<ServerConfig> = {}) {
  const { url, calls } = await mockServer(handler);
  const client = xmlaClient(httpTransport(parseEndpoint({ url, auth: 'anonymous', ...login })));
  return { calls, execute: () => client.execute(element('Statement')) };
}

/** Only a refusal says that the server answered, so none of these may be one. Nor may the request be sent again. */
async function failureOf(handler: Handler) {
  const { calls, execute } = await serve(handler);
  const thrown = await execute().catch((failure) => failure);
  expect(thrown).toBeInstanceOf(Error);
  expect(thrown).not.toBeInstanceOf(Refusal);
  expect(calls).toHaveLength(1);
  return { kind: thrown.kind, message: thrown.message, retryAfterMs: thrown.retryAfterMs };
}
const saying = (kind: string, words: string) => ({ kind, message: expect.stringContaining(words) });

afterEach(() => void vi.useRealTimers());

it('sends the headers that the pump requires, and asks for English', async () => {
  const { calls, execute } = await serve(() => executed());
  await execute();
  expect(calls[0].headers).toMatchObject({
    soapaction: '"urn:schemas-microsoft-com:xml-analysis:Execute"',
    'content-type': 'text/xml; charset=utf-8',
    'x-transport-caps-negotiation-flags': '0,0,0,0,0',
  });
  expect(calls[0].headers.authorization).toBeUndefined();
  expect(calls[0].properties.LocaleIdentifier).toBe('1033');
});

it('reads an answer with a byte order mark, sent a byte at a time', async () => {
  const bytes = Buffer.from(`\ufeff${executed(root(messages(warning(1, 'Größe 大'))))}`);
  const { execute } = await serve((_, response) => {
    for (const byte of bytes) response.write(Buffer.of(byte));
    response.end();
  });
  expect((await execute()).warnings).toEqual(['Größe 大']);
});

describe('what is not an answer', () => {
  const page = '<html><body>Sign in</body></html>';

  it.each<[string, Handler, string, string]>([
    ['truncated XML', () => executed().slice(0, -20), 'Unreachable', 'cut off'],
    ['an empty body', () => '', 'Unreachable', 'cut off'],
    ['a dropped connection', (_, response) => void response.destroy(), 'Unreachable', 'msmdpump.dll'],
    ['a link cut in mid-answer', (_, r) => void r.write('<a>', () => r.destroy()), 'Unreachable', 'msmdpump.dll'],
    ['a web page', (_, r) => void r.setHeader('Content-Type', 'text/html').end(page), 'Failed', 'web page'],
    ['a web page sent as XML', () => page, 'Failed', 'XMLA endpoint'],
    ['an unclosed web page sent as XML', () => '<!DOCTYPE html><html><body><p>Sign in', 'Failed', 'not XMLA'],
    ['plain text', () => 'Service running', 'Failed', 'not XMLA'],
    ['an empty SOAP body', () => soap(''), 'Failed', 'no Execute result'],
    ['the answer to another method', () => rowset(), 'Failed', 'no Execute result'],
    ['a success sent with status 500', (_, r) => void r.writeHead(500).end(executed()), 'Failed', 'HTTP 500'],
    ['plain text sent with status 500', (_, r) => void r.writeHead(500).end('Oops'), 'Failed', 'HTTP 500'],
    ['a refused login', (_, r) => void r.writeHead(401).end(), 'Failed', 'server.password'],
    ['a redirect', (_, r) => void r.writeHead(302, { Location: '/login?t=1' }).end(), 'Failed', 'leads to /login. '],
    [
      'a stated size past the limit',
      (_, r) => r.writeHead(200, { 'Content-Length': 2 ** 30 }).flushHeaders(),
      'Failed',
      '128 MiB',
    ],
  ])('%s', async (_, handler, kind, words) => {
    expect(await failureOf(handler)).toMatchObject(saying(kind, words));
  });

  it('a body that never ends', { timeout: 60_000 }, async () => {
    const megabyte = `<!--${'x'.repeat(2 ** 20)}-->`;
    const failure = await failureOf((_, response) => {
      response.on('drain', () => response.write(megabyte)).write(`<Envelope>${megabyte}`);
    });
    expect(failure).toMatchObject(saying('Failed', '128 MiB'));
  });

  it('a busy gateway, with how long to stay away', async () => {
    const failure = await failureOf((_, response) => void response.writeHead(503, { 'Retry-After': 7 }).end());
    expect(failure).toMatchObject({ kind: 'Unreachable', retryAfterMs: 7000 });
  });
});

describe('a silent server', () => {
  it('is waited for', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    const { execute } = await serve(() => {
      vi.advanceTimersByTime(24 * 3_600_000);
      return executed();
    });
    expect((await execute()).warnings).toEqual([]);
  });

  it('is left when the work is cancelled', async () => {
    const work = new AbortController();
    const reason = new Error('cancelled');
    const { execute, calls } = await serve(() => work.abort(reason));
    await expect(withCancellation(work.signal, execute)).rejects.toBe(reason);
    await expect(withCancellation(work.signal, execute)).rejects.toBe(reason);
    expect(calls).toHaveLength(1);
  });
});

describe('Basic authentication', () => {
  const login = { auth: 'basic', user: 'CORP\\etl', password: 'pä:ss-w0rd' } as const;

  it('is sent with the first request, and never shown', async () => {
    const echo: Handler = ({ headers }) => fault('', error(1, `Refused ${headers.authorization} ${login.password}`));
    const { calls, execute } = await serve(echo, login);
    await expect(execute()).rejects.toThrow('Refused Basic *** ***');
    expect(Buffer.from(calls[0].headers.authorization!.slice(6), 'base64').toString()).toBe('CORP\\etl:pä:ss-w0rd');
  });

  // These only check settings. Nothing is sent.
  it.each([
    [{ ...login, url: 'http://olap.example.com/pump' }, 'unencrypted'],
    [{ ...login, url: 'https://olap.example.com/pump', user: '' }, 'needs server.user'],
    [{ ...login, url: 'https://etl:secret@olap.example.com/pump' }, 'https://olap.example.com/pump holds a login'],
    [{ ...login, url: 'olap:2383' }, 'not an HTTP address'],
  ])('refuses %j', (server, words) => {
    expect(() => parseEndpoint(server)).toThrow(words);
  });
});
