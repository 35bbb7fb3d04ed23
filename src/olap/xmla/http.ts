import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { cancellationSignal } from '../../common/cancellation.ts';
import { failureIn, ifPossible } from '../../common/classify.ts';
import { Failure } from '../../common/failure.ts';
import { child, xmlReader, type XmlElement } from '../../common/xml.ts';
import type { Endpoint } from './endpoint.ts';
import { XMLA } from './envelope.ts';
import type { SoapRequest, Transport } from './transport.ts';

const CONNECT_TIMEOUT_MS = 15_000;
/** A Process is silent for as long as it runs. Probes keep firewalls open, and notice a dead peer. */
const PROBE_AFTER_MS = 30_000;
const MIB = 1024 * 1024;
const ANSWER_LIMIT = 128 * MIB;

const PUMP = 'Check that server.url is the XMLA endpoint, such as https://olap.example.com/OLAP/msmdpump.dll.';
const TRANSIENT = new Set([408, 429, 502, 503, 504]);
const FIXES: Record<number, string> = {
  401: 'Check server.auth, server.user and server.password, and that IIS has that kind of authentication enabled.',
  403: 'Check that the account may use this site in IIS, and whether the site requires HTTPS.',
  413: 'Raise maxAllowedContentLength and uploadReadAheadSize in IIS.',
};

/** The IIS pump, or anything else that speaks XMLA over HTTP. An answer may take any time to come. */
export function httpTransport(endpoint: Endpoint): Transport {
  return async (request) => {
    const signal = cancellationSignal();
    signal?.throwIfAborted();
    let response: IncomingMessage | undefined;
    try {
      response = await post(endpoint, request, signal);
      const status = response.statusCode;
      if (status === 200) return await readAnswer(response);
      // SOAP sends its faults with status 500, and so does IIS its own error pages.
      const answer = status === 500 ? await ifPossible(readAnswer(response)) : undefined;
      if (answer && child(answer, 'Body', 'Fault')) return answer;
      throw statusFailure(response);
    } catch (error) {
      signal?.throwIfAborted();
      throw failureIn(`Analysis Services at ${endpoint.label}`, error);
    } finally {
      response?.destroy();
    }
  };
}

function post({ url, authorization }: Endpoint, request: SoapRequest, signal?: AbortSignal): Promise<IncomingMessage> {
  const secure = url.protocol === 'https:';
  const headers = {
    'Content-Type': 'text/xml; charset=utf-8',
    'Content-Length': Buffer.byteLength(request.envelope),
    SOAPAction: `"${XMLA}:${request.method}"`,
    // Plain XML: neither binary nor compressed.
    'X-Transport-Caps-Negotiation-Flags': '0,0,0,0,0',
    ...(request.sessionId && { 'X-AS-SessionID': request.sessionId }),
    ...(authorization && { Authorization: authorization }),
  };
  return new Promise((resolve, reject) => {
    // A connection of its own: an idle one that the server is just closing would leave a write in doubt.
    const call = (secure ? https : http).request(url, { method: 'POST', headers, agent: false, signal }, resolve);
    const giveUp = setTimeout(
      () => call.destroy(new Failure('Unreachable', `no connection after ${CONNECT_TIMEOUT_MS / 1000} s.`)),
      CONNECT_TIMEOUT_MS,
    );
    call.on('socket', (socket) =>
      socket.once(secure ? 'secureConnect' : 'connect', () => {
        clearTimeout(giveUp);
        socket.setKeepAlive(true, PROBE_AFTER_MS);
      }),
    );
    call.on('close', () => clearTimeout(giveUp));
    call.on('error', reject);
    call.end(request.envelope);
  });
}

function statusFailure({ statusCode = 0, statusMessage, headers }: IncomingMessage): Failure {
  const status = `HTTP ${statusCode} ${statusMessage}`.trim();
  if (TRANSIENT.has(statusCode)) {
    return new Failure('Unreachable', `${status}.`, Number(headers['retry-after']) * 1000 || undefined);
  }
  const redirect =
    headers.location && `Redirects are not followed; this one leads to ${headers.location.split('?')[0]}. `;
  return new Failure('Failed', `${status}. ${redirect ?? ''}${FIXES[statusCode] ?? PUMP}`);
}

async function readAnswer(response: IncomingMessage): Promise<XmlElement> {
  const notXmla = (why: string): Failure => new Failure('Failed', `the answer is not XMLA (${why}). ${PUMP}`);
  const checkSize = (bytes: number): void => {
    if (bytes > ANSWER_LIMIT) throw new Failure('Failed', `the answer is over the limit of ${ANSWER_LIMIT / MIB} MiB.`);
  };
  if (/html/i.test(response.headers['content-type'] ?? '')) throw notXmla('it is a web page');
  checkSize(Number(response.headers['content-length']));
  const reader = xmlReader();
  let size = 0;
  for await (const text of response.setEncoding('utf8') as AsyncIterable<string>) {
    // A page's unclosed tags would otherwise pass for an answer that was cut off, and be retried without end.
    if (size === 0 && /^\s*<(!doctype\s+)?html/i.test(text)) throw notXmla('it is a web page');
    checkSize((size += Buffer.byteLength(text)));
    try {
      reader.write(text);
    } catch (error) {
      throw notXmla((error as Error).message);
    }
  }
  try {
    return reader.end();
  } catch {
    throw new Failure('Unreachable', 'the answer was cut off.');
  }
}
