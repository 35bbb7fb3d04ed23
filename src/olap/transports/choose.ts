import { cloudAddress } from '../../config/cloud.ts';
import type { ServerConfig } from '../../config/settings.ts';
import { entraCredential } from '../login/entra.ts';
import { cloudTransport } from './cloud/transport.ts';
import { parseEndpoint } from './endpoint.ts';
import { httpTransport } from './http.ts';
import type { Transport } from './transport.ts';

/** Checks the settings and sends nothing yet. */
export function chooseTransport(server: ServerConfig): Transport {
  const address = cloudAddress(server.url);
  return address ? cloudTransport(address, server, entraCredential(server)) : httpTransport(parseEndpoint(server));
}
