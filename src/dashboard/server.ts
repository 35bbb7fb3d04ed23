// The worker's read-only web server.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { classify } from '../common/classify.ts';
import { badInput } from '../common/failure.ts';
import { ASSETS } from './assets.ts';
import { writeMetrics } from './metrics.ts';
import { errorPage, statusPage, type TemporalUi } from './page.ts';
import { plainMessage } from './plain.ts';
import { readStatus, type Sources } from './read.ts';
import type { Status } from './status.ts';
import { within } from './within.ts';

interface DashboardOptions {
  host?: string;
  /** Unset takes the default port, or any free one if that is taken. */
  port?: number;
  temporalUi?: TemporalUi;
  /** Text in Prometheus's format, to follow ours in `/metrics`. */
  moreMetrics?: () => Promise<string>;
}

export interface Dashboard {
  url: string;
  close(): Promise<void>;
}

interface Reply {
  code?: number;
  type: string;
  body: string;
}

type Reading = { status: Status; error?: undefined } | { status?: undefined; error: string };

const DEFAULT_PORT = 8234;
const CACHE_MS = 3000;
/** Below the ten seconds that Prometheus gives a scrape. */
const PATIENCE_MS = 8000;
const LOOPBACK = /^(localhost|(::ffff:)?127(\.\d+){3}|::1|\[::1\])$/i;
const HEADERS = {
  'Content-Security-Policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'X-Content-Type-Options': 'nosniff',
  'Cross-Origin-Resource-Policy': 'same-origin',
  'Referrer-Policy': 'no-referrer',
  'Cache-Control': 'no-store',
  Allow: 'GET',
};

const json = (code: number, data: object): Reply => ({ code, type: 'application/json', body: JSON.stringify(data) });
const refusal = (code: number, body: string): Reply => ({ code, type: 'text/plain', body });

const VIEWS = new Map<string, (reading: Reading, ui?: TemporalUi) => Reply>([
  [
    '/',
    ({ status, error }, ui) => ({
      code: status ? 200 : 503,
      type: 'text/html',
      body: status ? statusPage(status, ui) : errorPage(error),
    }),
  ],
  ['/status.json', ({ status, error }) => (status ? json(200, status) : json(503, { error }))],
  ['/metrics', ({ status }) => ({ type: 'text/plain; version=0.0.4', body: writeMetrics(status) })],
  [
    '/health',
    ({ status, error }) => {
      const problems = status ? status.databases.flatMap((database) => database.keeperError ?? []) : [error];
      return json(problems.length > 0 ? 503 : 200, { healthy: problems.length === 0, problems });
    },
  ],
]);

export async function startDashboard(sources: Sources, options: DashboardOptions): Promise<Dashboard> {
  const server = await listen(options);
  const { address, port } = server.address() as AddressInfo;
  const read = cachedReader(sources);
  const answer = async ({ method, url = '', headers }: IncomingMessage): Promise<Reply> => {
    // Any web site can point a name of its own at 127.0.0.1, and would then be allowed to read the answer.
    if (LOOPBACK.test(address) && !LOOPBACK.test(headers.host?.replace(/:\d+$/, '') ?? '')) {
      return refusal(403, 'On loopback, this page answers only to localhost, 127.0.0.1 and [::1].');
    }
    if (method !== 'GET') return refusal(405, 'This page is read-only.');
    const path = url.split('?')[0]!;
    const view = VIEWS.get(path);
    if (!view) return ASSETS.get(path) ?? refusal(404, 'Not found.');
    const reply = view(await read(), options.temporalUi);
    if (path === '/metrics' && options.moreMetrics) reply.body += await options.moreMetrics();
    return reply;
  };
  server.on('request', (request, response) => {
    void answer(request)
      .catch((error: unknown) => refusal(500, classify(error).message))
      .then(({ code = 200, type, body }) =>
        response.writeHead(code, { ...HEADERS, 'Content-Type': `${type}; charset=utf-8` }).end(body),
      );
  });
  return {
    url: `http://${isIPv6(address) ? `[${address}]` : address}:${port}`,
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

async function listen({ host = '127.0.0.1', port }: DashboardOptions): Promise<Server> {
  const server = createServer().listen(port ?? DEFAULT_PORT, host);
  try {
    await once(server, 'listening');
    return server;
  } catch (error) {
    if (port === undefined) return listen({ host, port: 0 });
    throw badInput(`The status page cannot listen on ${host}: ${classify(error).message}. Check --host and --port.`);
  }
}

/** However many are watching, and however slow the warehouse is, only one reading is under way. */
function cachedReader(sources: Sources): () => Promise<Reading> {
  let reading: Promise<Status>;
  let expiresAt = -Infinity;
  return () => {
    if (performance.now() > expiresAt) {
      expiresAt = Infinity;
      reading = readStatus(sources).finally(() => (expiresAt = performance.now() + CACHE_MS));
    }
    return within(PATIENCE_MS, 'The warehouse did not answer', reading).then(
      (status) => ({ status }),
      (error: unknown) => ({ error: plainMessage(classify(error).message) }),
    );
  };
}
