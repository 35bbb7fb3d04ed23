// Both services on one loopback HTTPS server. Every host name is dialled there, and the credential is a fake.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { connect } from 'node:tls';
import { afterAll, onTestFinished } from 'vitest';
import { cloudAddress } from '../../src/config/cloud.ts';
import { cloudTransport } from '../../src/olap/transports/cloud/transport.ts';
import { xmlaClient } from '../../src/olap/xmla/client.ts';
import { executed, root } from '../olap/mock-server.ts';

export const AZURE = 'asazure://west.asazure.windows.net/shop:rw';
export const POWER_BI = 'powerbi://api.powerbi.com/v1.0/myorg/sales%20team #1';
export const WORKSPACE = {
  id: 'w1',
  name: 'Sales Team #1',
  capacityUri: 'pbidedicated://west.pbidedicated.windows.net/c1',
};

const folder = mkdtempSync(join(tmpdir(), 'cubekeeper-cloud-'));
afterAll(() => rmSync(folder, { recursive: true }));
const [key, cert] = [join(folder, 'key.pem'), join(folder, 'cert.pem')];
const names = ['api.powerbi.com', ...['asazure', 'analysis', 'pbidedicated'].map((each) => `*.${each}.windows.net`)];
const options = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=mock'.split(' ');
const alternatives = `subjectAltName=${names.map((name) => `DNS:${name}`).join(',')}`;
execFileSync('openssl', [...options, '-addext', alternatives, '-keyout', key, '-out', cert], { stdio: 'ignore' });

interface Seen {
  /** The last part of the path. */
  step: string;
  method?: string;
  headers: IncomingHttpHeaders;
  body: string;
}
export type Answer = (response: ServerResponse, seen: Seen) => unknown;

export const reply =
  (status: number, body: unknown = '', headers = {}): Answer =>
  (response) =>
    response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));

export async function mockCloud(url: string) {
  const seen: Seen[] = [];
  const dialled: string[] = [];
  const scopes: unknown[] = [];
  /** Answers that replace the usual one, once each. */
  const next: Record<string, Answer[]> = { workspaces: [], generateastoken: [], clusterResolve: [], xmla: [] };
  const session = '<Session SessionId="S1"/>';
  const usual: Record<string, Answer> = {
    workspaces: reply(200, [{ id: 'w0', name: 'Other', capacityUri: null }, WORKSPACE]),
    generateastoken: (response) => response.end(JSON.stringify({ Token: `traded-${at('generateastoken').length}` })),
    clusterResolve: (response, { headers }) =>
      response.end(JSON.stringify({ clusterFQDN: `node-${headers.host}`, coreServerName: 'core' })),
    xmla: reply(200, executed(root(), session), { 'x-ms-routing-hint': 'hint' }),
  };
  const at = (step: string) => seen.filter((each) => each.step === step);
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (request, response) => {
    void text(request).then((body) => {
      const call = { step: request.url!.split('/').pop()!, method: request.method, headers: request.headers, body };
      seen.push(call);
      (next[call.step]!.shift() ?? usual[call.step]!)(response, call);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;

  const credential = {
    getToken: (scope: unknown) =>
      Promise.resolve({ token: `entra-${scopes.push(scope)}`, expiresOnTimestamp: Date.now() + 3_600_000 }),
  };
  const transport = cloudTransport(cloudAddress(url)!, { url, auth: 'entra', ca: cert }, credential, (wanted) => {
    dialled.push(wanted.host!);
    const { ca } = wanted as { ca?: string };
    return connect({ host: '127.0.0.1', port, servername: wanted.host!, ca });
  });
  return { client: xmlaClient(transport), credential, next, at, dialled, scopes };
}
