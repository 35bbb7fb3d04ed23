// Servers that get the NTLM handshake wrong. One that gets it right is in test/windows-auth.
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, it, onTestFinished, vi } from 'vitest';
import { withCancellation } from '../../src/common/cancellation.ts';
import { parseEndpoint } from '../../src/olap/transports/endpoint.ts';
import { httpTransport } from '../../src/olap/transports/http.ts';

const LOGIN = { auth: 'ntlm', user: 'CORP\\etl', password: 'Tr0ub4dor' } as const;

function challenge(flags = 0x880001) {
  const message = Buffer.alloc(56);
  message.write('NTLMSSP\0\x02');
  message.writeInt32LE(flags, 20);
  return { 'www-authenticate': `Negotiate, NTLM ${message.toString('base64')}` };
}

async function serve(answer: (response: ServerResponse) => unknown) {
  const sizes: number[] = [];
  const server = createServer((request, response) => {
    sizes.push(Number(request.headers['content-length']));
    answer(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  return {
    sizes,
    send: () => httpTransport(parseEndpoint({ url, ...LOGIN }))({ method: 'Execute', envelope: '<a/>' }),
  };
}

it('sends the command once to a server that challenges without end', async () => {
  const { sizes, send } = await serve((response) => response.writeHead(401, challenge()).end('No.'));
  await expect(send()).rejects.toMatchObject({ kind: 'Failed', message: expect.stringContaining('HTTP 401') });
  expect(sizes).toEqual([0, 4]);
});

it.each([
  ['asks for no login', 200, {}, 'disable Anonymous'],
  ['offers only Basic', 401, { 'www-authenticate': 'Basic realm="x"' }, 'no NTLM challenge'],
  ['cuts its challenge short', 401, { 'www-authenticate': 'NTLM TlRM' }, 'no NTLM challenge'],
  ['offers NTLMv1', 401, challenge(1), 'only NTLMv1'],
  ['keeps no connection', 401, { ...challenge(), connection: 'close' }, 'keep-alive'],
  ['is starting', 503, {}, 'HTTP 503'],
])('sends no command to a server that %s', async (_, status, headers, words) => {
  const { sizes, send } = await serve((response) => response.writeHead(status, headers).end());
  await expect(send()).rejects.toThrow(words);
  expect(sizes).toEqual([0]);
});

it('gives up on a silent login', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const { send } = await serve(() => setImmediate(() => vi.advanceTimersByTime(30_000)));
  await expect(send()).rejects.toMatchObject({ kind: 'Unreachable', message: expect.stringContaining('no login') });
});

it('stops a login when the work is cancelled', async () => {
  const work = new AbortController();
  const { send } = await serve(() => work.abort(new Error('cancelled')));
  await expect(withCancellation(work.signal, send)).rejects.toThrow('cancelled');
});

it.each([
  [{ user: 'etl' }, 'DOMAIN\\name or name@domain'],
  [{ auth: 'kerberos', spn: 'olap' } as const, 'like HTTP/'],
  [{ ca: `${import.meta.dirname}/absent.pem` }, 'ENOENT'],
  [{ ca: import.meta.filename }, 'as a PEM certificate'],
])('refuses a bad setting before sending anything: %#', (settings, words) => {
  expect(() => parseEndpoint({ url: 'https://127.0.0.1/', ...LOGIN, ...settings })).toThrow(words);
});
