import { cloudAddress } from '../../config/cloud.ts';
import type { ServerConfig } from '../../config/settings.ts';
import { endpointOf } from '../xmla/endpoint.ts';
import { httpTransport } from '../xmla/http.ts';
import type { Transport } from '../xmla/transport.ts';
import { entraCredential } from './entra.ts';
import { cloudTransport } from './transport.ts';

/** Checks the settings and sends nothing yet. */
export function transportOf(server: ServerConfig): Transport {
  const address = cloudAddress(server.url);
  return address ? cloudTransport(address, server, entraCredential(server)) : httpTransport(endpointOf(server));
}
