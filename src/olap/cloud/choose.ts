import type { ServerConfig } from '../../config/settings.ts';
import { endpointOf } from '../xmla/endpoint.ts';
import { httpTransport } from '../xmla/http.ts';
import type { Transport } from '../xmla/transport.ts';

/** Checks the settings and sends nothing yet. */
export function transportOf(server: ServerConfig): Transport {
  return httpTransport(endpointOf(server));
}
