import type { ServerConfig } from '../config/settings.ts';
import { multidimensional } from './assl/multidimensional.ts';
import type { Olap } from './olap.ts';
import { xmlaClient } from './xmla/client.ts';
import { endpointOf } from './xmla/endpoint.ts';
import { httpTransport } from './xmla/http.ts';

/** Checks the settings and sends nothing yet. Keep the result: it remembers the model's IDs. */
export function connectOlap(server: ServerConfig, database: string): Olap {
  return multidimensional(xmlaClient(httpTransport(endpointOf(server))), database);
}
