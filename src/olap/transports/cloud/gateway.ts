// HTTPS calls to Microsoft's gateways, which report errors in their own ways.
import type { IncomingHttpHeaders, OutgoingHttpHeaders } from 'node:http';
import { text } from 'node:stream/consumers';
import { z } from 'zod';
import { Failure } from '../../../common/failure.ts';
import { openConnection } from '../connection.ts';
import type { Target } from '../endpoint.ts';
import { bodyOf, retryAfterMs, TRANSIENT } from '../http.ts';

/** What the calls of one request share. */
export interface Gateway extends Omit<Target, 'url'> {
  /** The only hosts that are called. */
  hosts: RegExp;
  signal?: AbortSignal;
}

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  body: string;
}

export const ERROR_HEADER = 'x-ms-xmlaerror-extended';

const MOST_REDIRECTS = 3;
const PASSING = /ServerPausedOrScaling|ServerNotReady|CapacityNotActive/;
const RIGHTS = 'Make the identity an administrator of the server, or a Contributor of the workspace.';
const LASTING: [RegExp, string][] = [
  [/XmlaEndpointDisabled/, "Set the capacity's XMLA endpoint to Read Write."],
  [/ServerNotFoundForConnectionMode|^HTTP 404/, 'Check the name in server.url.'],
  [/^HTTP 40[13]/, RIGHTS],
];

const remarks = z.object({ code: z.unknown(), subCode: z.unknown(), message: z.unknown() }).partial();
const errorBody = remarks.extend({ error: remarks.optional() });

/** Every cloud call passes here, so no token can leave for another host, or unencrypted. Without a body it is a GET. */
export async function call(gateway: Gateway, url: URL, headers: OutgoingHttpHeaders, body?: string): Promise<Reply> {
  if (url.protocol !== 'https:' || url.username || url.password || !gateway.hosts.test(url.host)) {
    const where = `${url.protocol}//${url.host}`;
    throw new Failure('Failed', `refused to call ${where}, which is not an HTTPS host of this Microsoft service.`);
  }
  gateway.signal?.throwIfAborted();
  const connection = openConnection({ ...gateway, url }, gateway.signal);
  try {
    const response = await connection.send(body === undefined ? 'GET' : 'POST', headers, body ?? '');
    return { status: response.statusCode!, headers: response.headers, body: await text(bodyOf(response)) };
  } finally {
    connection.close();
  }
}

/** A JSON call that changes nothing, so it may follow redirects. */
export async function lookUp<T>(
  gateway: Gateway,
  address: string,
  shape: z.ZodType<T>,
  { bearer, json }: { bearer?: string; json?: object },
): Promise<T> {
  const headers = { 'Content-Type': 'application/json', ...(bearer && { Authorization: `Bearer ${bearer}` }) };
  let url = new URL(address);
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    const reply = await call(gateway, url, headers, json && JSON.stringify(json));
    if ([307, 308].includes(reply.status) && reply.headers.location) {
      url = new URL(reply.headers.location, url);
      continue;
    }
    const answer = shape.safeParse(parseJson(reply.body));
    if (reply.status === 200 && !reply.headers[ERROR_HEADER] && answer.success) return answer.data;
    throw gatewayFailure(reply, reply.status >= 500, `${url.pathname} gave no usable answer.`);
  }
  throw new Failure('Failed', `${address} redirects more than ${MOST_REDIRECTS} times.`);
}

/**
 * Never a `Refusal`: a gateway cannot promise that a command was rolled back. If it names no cause, `mayPass` says
 * whether the failure is transient.
 */
export function gatewayFailure({ status, headers, body }: Reply, mayPass: boolean, note: string): Failure {
  const { error, ...top } = errorBody.safeParse(parseJson(body)).data ?? {};
  const details = [headers[ERROR_HEADER], ...Object.values({ ...top, ...error })].filter(
    (each) => typeof each === 'string',
  );
  const said = [`HTTP ${status}`, ...details].join(', ').replace(/\.?$/, '.');
  const passing = TRANSIENT.has(status) || PASSING.test(said);
  const fix = passing ? undefined : LASTING.find(([sign]) => sign.test(said))?.[1];
  if (fix) return new Failure('Failed', `${said} ${fix}`);
  return new Failure(passing || mayPass ? 'Unreachable' : 'Failed', `${said} ${note}`, retryAfterMs(headers));
}

function parseJson(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}
