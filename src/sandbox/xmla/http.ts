import { createHash, timingSafeEqual } from 'node:crypto';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { Hooks, Reply } from '../hooks.ts';
import type { Service } from './service.ts';
import { readRequest, standalone, type Request } from './soap.ts';

interface Pump {
  service: Pick<Service<{ name: string }>, 'respond' | 'refuse' | 'writes'>;
  hooks: Hooks;
  basic: { user: string; password: string } | undefined;
  state(): unknown;
  /** Gets what a hook or the simulator itself threw. */
  broke(error: unknown): void;
}

const MIB = 1024 * 1024;
const REQUEST_LIMIT = 128 * MIB;

const plain = (status: number, body: string, headers?: Reply['headers']): Reply => ({
  status,
  headers: { 'content-type': 'text/plain; charset=utf-8', ...headers },
  body,
});

/** Stands where the IIS pump would: XMLA by POST at any path, and `GET /state`. */
export function createPump(pump: Pump): Server {
  return createServer((incoming, outgoing) => {
    const gone = new AbortController();
    outgoing.on('close', () => outgoing.writableFinished || gone.abort());
    route(pump, incoming, gone.signal)
      .then((reply) => send(outgoing, reply))
      .catch((error: unknown) => {
        // A client may go in the middle of its request.
        if (incoming.complete) pump.broke(error);
        send(outgoing, plain(500, `The simulator failed: ${String(error)}`));
      });
  });
}

function send(outgoing: ServerResponse, reply: Reply | undefined): void {
  if (!reply) return void outgoing.destroy();
  outgoing.statusCode = reply.status ?? 200;
  outgoing.setHeader('content-type', 'text/xml');
  for (const [name, value] of Object.entries(reply.headers ?? {})) outgoing.setHeader(name, value);
  outgoing.end(reply.body);
}

/** Gives `undefined` to cut the connection. */
async function route(pump: Pump, incoming: IncomingMessage, gone: AbortSignal): Promise<Reply | undefined> {
  if (!admits(pump.basic, incoming.headers.authorization)) {
    return plain(401, 'Unauthorized', { 'www-authenticate': 'Basic realm="simulator"' });
  }
  if (incoming.method === 'GET' && incoming.url?.split('?')[0] === '/state') {
    return { headers: { 'content-type': 'application/json' }, body: JSON.stringify(pump.state()) };
  }
  if (incoming.method !== 'POST') {
    return plain(405, 'This is a simulator of Analysis Services. POST XMLA to any path, or GET /state.');
  }
  // The type also keeps out web pages, which cannot post it to another origin unasked.
  if (!/^text\/xml\b/i.test(incoming.headers['content-type'] ?? '')) return plain(415, 'Send XMLA as text/xml.');
  const body = await readBody(incoming);
  if (body === undefined) return plain(413, `The request is over the limit of ${REQUEST_LIMIT / MIB} MiB.`);

  const { service, hooks } = pump;
  let request: Request;
  try {
    request = readRequest(body);
  } catch (error) {
    return service.refuse(error);
  }
  if (request.method === 'Execute') await hooks.onCommand?.(standalone(request.command));
  const interception = await hooks.intercept?.({ method: request.method, body, write: service.writes(request) });
  if (interception === 'drop-before') return undefined;
  if (typeof interception === 'object') return interception;
  const reply = await service.respond(request, gone);
  return interception === 'drop-after' ? undefined : reply;
}

function admits(basic: Pump['basic'], authorization = ''): boolean {
  if (!basic) return true;
  const digest = (bytes: string | Buffer): Buffer => createHash('sha256').update(bytes).digest();
  const given = Buffer.from(/^Basic (.*)$/i.exec(authorization)?.[1] ?? '', 'base64');
  return timingSafeEqual(digest(given), digest(`${basic.user}:${basic.password}`));
}

async function readBody(incoming: IncomingMessage): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of incoming as AsyncIterable<Buffer>) {
    if ((size += chunk.length) <= REQUEST_LIMIT) chunks.push(chunk);
  }
  return size > REQUEST_LIMIT ? undefined : Buffer.concat(chunks).toString();
}
