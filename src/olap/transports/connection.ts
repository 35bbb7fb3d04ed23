import http, { type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';
import https from 'node:https';
import type { Socket } from 'node:net';
import { Failure } from '../../common/failure.ts';
import type { Target } from './endpoint.ts';

const CONNECT_TIMEOUT_MS = 15_000;
/** A Process is silent for as long as it runs. Probes keep firewalls open, and notice a dead peer. */
const PROBE_AFTER_MS = 30_000;
const UNTRUSTED = /SELF_SIGNED|UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)/;

export interface Connection {
  send(method: 'GET' | 'POST', headers: OutgoingHttpHeaders, body: string): Promise<IncomingMessage>;
  close(): void;
}

/**
 * One socket, for one request and its handshake. NTLM vouches for a socket, and an idle one that the server is just
 * closing would leave a write in doubt.
 */
export function openConnection({ url, ca, dial }: Target, signal?: AbortSignal): Connection {
  const secure = url.protocol === 'https:';
  const protocol = secure ? https : http;
  const agent = new protocol.Agent({ keepAlive: true, keepAliveMsecs: PROBE_AFTER_MS, maxSockets: 1, ca });
  if (dial) agent.createConnection = dial;
  let first: Socket | undefined;

  const send: Connection['send'] = (method, headers, body) =>
    new Promise((resolve, reject) => {
      const sized = { ...headers, 'Content-Length': Buffer.byteLength(body) };
      const call = protocol.request(url, { method, headers: sized, agent, signal }, resolve);
      const fail = (why: string): unknown => call.destroy(new Failure('Unreachable', why));
      call.on('error', (error: NodeJS.ErrnoException) =>
        reject(UNTRUSTED.test(error.code ?? '') ? untrusted(error) : error),
      );
      call.on('socket', (socket) => {
        if (socket === (first ??= socket)) call.end(body);
        else fail('the connection closed during the login.');
      });
      if (first) return;
      const giveUp = setTimeout(() => fail(`no connection after ${CONNECT_TIMEOUT_MS / 1000} s.`), CONNECT_TIMEOUT_MS);
      call.on('close', () => clearTimeout(giveUp));
      call.on('socket', (socket) =>
        socket.once(secure ? 'secureConnect' : 'connect', () => {
          clearTimeout(giveUp);
          socket.setKeepAlive(true, PROBE_AFTER_MS);
        }),
      );
    });
  return { send, close: () => agent.destroy() };
}

function untrusted({ message }: Error): Failure {
  return new Failure('Failed', `${message}. Set server.ca to a PEM file of the authority that signed the certificate.`);
}
