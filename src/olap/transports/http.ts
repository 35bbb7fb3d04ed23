import type { IncomingHttpHeaders, IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { finished } from 'node:stream/promises';
import { cancellationSignal } from '../../common/cancellation.ts';
import { failureIn, ifPossible } from '../../common/classify.ts';
import { Failure } from '../../common/failure.ts';
import { child, type XmlElement, xmlReader } from '../../common/xml.ts';
import { XMLA } from '../xmla/envelope.ts';
import { type Connection, openConnection } from './connection.ts';
import type { Endpoint } from './endpoint.ts';
import type { SoapRequest, Transport } from './transport.ts';

const LOGIN_TIMEOUT_MS = 30_000;
const MIB = 1024 * 1024;
const ANSWER_LIMIT = 128 * MIB;

const PUMP = 'Check that server.url is the XMLA endpoint, such as https://olap.example.com/OLAP/msmdpump.dll.';
export const TRANSIENT = new Set([408, 429, 502, 503, 504]);
const TOOK_EMPTY_REQUEST = new Set([200, 400, 415, 500]);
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
    const connection = openConnection(endpoint, signal);
    try {
      const authorization = await inLoginTime(
        endpoint.credentials((offer) => challenge(connection, offer)),
        signal,
      );
      response = await connection.send('POST', buildHeaders(request, authorization), request.envelope);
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
      connection.close();
    }
  };
}

/** Unlike a command, a login has a time limit. A Kerberos look-up cannot be cancelled, so it is abandoned. */
export function inLoginTime<T>(login: Promise<T>, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => {
      settle();
      reject(new Failure('Unreachable', `no login after ${LOGIN_TIMEOUT_MS / 1000} s.`));
    };
    const timer = setTimeout(giveUp, LOGIN_TIMEOUT_MS);
    const settle = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', giveUp);
    };
    signal?.addEventListener('abort', giveUp);
    login.finally(settle).then(resolve, reject);
  });
}

/** A handshake request has no body, so it runs nothing even on a server that asks for no login. */
async function challenge(connection: Connection, authorization: string): Promise<string> {
  const response = await connection.send('POST', { Authorization: authorization }, '');
  const { statusCode = 0, headers } = response;
  if (TOOK_EMPTY_REQUEST.has(statusCode)) return '';
  if (statusCode !== 401) throw statusFailure(response);
  if (/close/i.test(headers.connection ?? '')) {
    throw new Failure('Failed', 'the server closes the connection during the login. Enable HTTP keep-alive there.');
  }
  await finished(response.resume());
  return headers['www-authenticate'] ?? '';
}

export function soapHeaders({ method }: SoapRequest): OutgoingHttpHeaders {
  return { 'Content-Type': 'text/xml; charset=utf-8', SOAPAction: `"${XMLA}:${method}"` };
}

function buildHeaders(request: SoapRequest, authorization?: string): OutgoingHttpHeaders {
  return {
    ...soapHeaders(request),
    // Plain XML: neither binary nor compressed.
    'X-Transport-Caps-Negotiation-Flags': '0,0,0,0,0',
    ...(request.sessionId && { 'X-AS-SessionID': request.sessionId }),
    ...(authorization && { Authorization: authorization }),
  };
}

function statusFailure({ statusCode = 0, statusMessage, headers }: IncomingMessage): Failure {
  const status = `HTTP ${statusCode} ${statusMessage}`.trim();
  if (TRANSIENT.has(statusCode)) {
    return new Failure('Unreachable', `${status}.`, retryAfterMs(headers));
  }
  const redirect =
    headers.location && `Redirects are not followed; this one leads to ${headers.location.split('?')[0]}. `;
  return new Failure('Failed', `${status}. ${redirect ?? ''}${FIXES[statusCode] ?? PUMP}`);
}

/** The header holds seconds, or a date. */
export function retryAfterMs({ 'retry-after': after = '' }: IncomingHttpHeaders): number | undefined {
  const wait = /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now();
  return wait > 0 ? wait : undefined;
}

export async function* bodyOf(response: IncomingMessage): AsyncGenerator<string> {
  const checkSize = (bytes: number): void => {
    if (bytes > ANSWER_LIMIT) throw new Failure('Failed', `the answer is over the limit of ${ANSWER_LIMIT / MIB} MiB.`);
  };
  checkSize(Number(response.headers['content-length']));
  let size = 0;
  for await (const text of response.setEncoding('utf8') as AsyncIterable<string>) {
    checkSize((size += Buffer.byteLength(text)));
    yield text;
  }
}

async function readAnswer(response: IncomingMessage): Promise<XmlElement> {
  const notXmla = (why: string): Failure => new Failure('Failed', `the answer is not XMLA (${why}). ${PUMP}`);
  if (/html/i.test(response.headers['content-type'] ?? '')) throw notXmla('it is a web page');
  const reader = xmlReader();
  let first = true;
  for await (const text of bodyOf(response)) {
    // An HTML page's unclosed tags would otherwise look like truncated XML, and be retried forever.
    if (first && /^\s*<(!doctype\s+)?html/i.test(text)) throw notXmla('it is a web page');
    first = false;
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
