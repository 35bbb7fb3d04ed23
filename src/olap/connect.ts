import { textOf } from '../common/xml.ts';
import type { ServerConfig } from '../config/settings.ts';
import { multidimensional } from './assl/multidimensional.ts';
import { transportOf } from './cloud/choose.ts';
import type { Olap } from './olap.ts';
import { type XmlaClient, xmlaClient } from './xmla/client.ts';

/** Checks the settings and sends nothing yet. Keep the result: it remembers the model's IDs. */
export function connectOlap(server: ServerConfig, database: string): Olap {
  return multidimensional(clientOf(server), database);
}

/** Those that the account may see. */
export async function databaseNames(server: ServerConfig): Promise<string[]> {
  const rows = await clientOf(server).discover('DBSCHEMA_CATALOGS');
  return rows.map((row) => textOf(row, 'CATALOG_NAME') ?? '');
}

function clientOf(server: ServerConfig): XmlaClient {
  return xmlaClient(transportOf(server));
}
