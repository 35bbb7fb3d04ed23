import type { OutgoingHttpHeaders } from 'node:http';
import type { TokenCredential } from '@azure/identity';
import { cancellationSignal } from '../../../common/cancellation.ts';
import { failureIn } from '../../../common/classify.ts';
import { child, parseXml, readText, type XmlElement } from '../../../common/xml.ts';
import type { CloudAddress } from '../../../config/cloud.ts';
import type { ServerConfig } from '../../../config/settings.ts';
import { entraToken, type Token } from '../../login/entra.ts';
import { type Dial, readAuthorities } from '../endpoint.ts';
import { inLoginTime, soapHeaders } from '../http.ts';
import type { SoapRequest, Transport } from '../transport.ts';
import { call, ERROR_HEADER, type Gateway, gatewayFailure, type Reply } from './gateway.ts';
import { type Cluster, serviceAt } from './services.ts';

/** These headers route later requests to the node that holds the session. */
const ECHOED = ['x-ms-routing-hint', 'x-ms-workload-resource-moniker', 'x-ms-root-activity-id'];

interface Route {
  cluster: Cluster;
  echoes: OutgoingHttpHeaders;
}

/** Azure Analysis Services or Power BI. Look-ups and tokens come first, so the request itself is sent only once. */
export function cloudTransport(
  address: CloudAddress,
  server: ServerConfig,
  credential: TokenCredential,
  dial?: Dial,
): Transport {
  const service = serviceAt(address);
  const network = { hosts: service.hosts, ca: server.ca && readAuthorities(server.ca), dial };
  // Results are cached, and not promises, so that one caller's cancellation cannot fail another.
  let token: Token | undefined;
  let known: Route | undefined;
  /** A Cancel names no database, and needs the same rights as the command that it stops. */
  let dataset: string | undefined;

  async function logIn(gateway: Gateway & { signal: AbortSignal }, catalog?: string): Promise<[Route, string]> {
    if (!token || Date.now() >= token.renewAt) token = await entraToken(credential, service.scope, gateway.signal);
    const bearer = token.value;
    const route = known ?? { cluster: await service.locate(gateway, bearer), echoes: {} };
    known ??= route;
    return [route, await route.cluster.authorize(gateway, bearer, catalog)];
  }

  return async (request) => {
    const signal = cancellationSignal();
    signal?.throwIfAborted();
    dataset = request.catalog ?? dataset;
    const login = new AbortController();
    try {
      const [{ cluster, echoes }, authorization] = await inLoginTime(
        logIn({ ...network, signal: login.signal }, dataset),
        signal,
      ).finally(() => login.abort());
      const headers = {
        ...soapHeaders(request),
        ...echoes,
        Authorization: authorization,
        'x-ms-xmlaserver': cluster.serverName,
        'x-ms-xmlacaps-negotiation-flags': service.flags,
        ...(request.sessionId && { 'x-ms-xmlasession-id': request.sessionId }),
      };
      const reply = await call({ ...network, signal }, cluster.url, headers, request.envelope);
      for (const name of ECHOED) if (reply.headers[name]) echoes[name] = reply.headers[name];
      return readAnswer(reply, request);
    } catch (error) {
      signal?.throwIfAborted();
      // The server may have moved, or a token been revoked.
      known = token = undefined;
      throw failureIn(service.label, error);
    }
  };
}

/** A command's redirect is not followed, since nothing proves that it did not run. */
function readAnswer(reply: Reply, { method }: SoapRequest): XmlElement {
  const { status, headers } = reply;
  const envelope = findEnvelope(reply.body);
  const fault = child(envelope, 'Body', 'Fault');
  const delivered = status === 200 || (status === 400 && headers['x-ms-wrong-node'] === '1');
  if (envelope && !headers[ERROR_HEADER] && (delivered || (status === 500 && fault))) return envelope;
  if (fault) throw gatewayFailure(reply, false, readText(fault, 'faultstring') ?? '');
  // Gateways have answered HTTP 400 to long refreshes that then committed.
  const note = method === 'Execute' ? 'Whether the command ran is unknown.' : 'No XMLA answer came.';
  throw gatewayFailure(reply, true, note);
}

function findEnvelope(body: string): XmlElement | undefined {
  try {
    const root = parseXml(body);
    return root.name === 'Envelope' ? root : undefined;
  } catch {
    return undefined;
  }
}
