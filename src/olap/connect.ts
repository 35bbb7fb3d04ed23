import { readText } from '../common/xml.ts';
import type { ServerConfig } from '../config/settings.ts';
import { multidimensional } from './multidimensional/multidimensional.ts';
import type { Olap } from './olap.ts';
import { sharedRead } from './shared-read.ts';
import { tabular } from './tabular/tabular.ts';
import { chooseTransport } from './transports/choose.ts';
import { findCatalog } from './xmla/catalog.ts';
import { type XmlaClient, xmlaClient } from './xmla/client.ts';

/** Checks the settings and sends nothing yet. Keep the result: it remembers the server's kind and the model's IDs. */
export function connectOlap(server: ServerConfig, database: string): Olap {
  const client = createClient(server);
  let known: Olap | undefined;
  const detected = sharedRead(async () => {
    const catalog = await findCatalog(client, database);
    return (known = catalog.tabular ? tabular(client, catalog) : multidimensional(client, database, catalog));
  });
  return {
    readModel: async () => (await detected.cached()).readModel(),
    knownModel: async () => (await detected.cached()).knownModel(),
    readGroup: async (cube, name) => (await detected.cached()).readGroup(cube, name),
    openSession: async () => (await detected.cached()).openSession(),
    totals: async (group, measures) => (await detected.cached()).totals(group, measures),
    countStoredRows: async (group, partition) => (await detected.cached()).countStoredRows(group, partition),
    countMembers: async (dimension) => (await detected.cached()).countMembers(dimension),
    script(model, changes) {
      if (!known) throw new Error(`The model of "${model.name}" was not read from the server.`);
      return known.script(model, changes);
    },
  };
}

/** Those that the account may see. */
export async function databaseNames(server: ServerConfig): Promise<string[]> {
  const rows = await createClient(server).discover('DBSCHEMA_CATALOGS');
  return rows.map((row) => readText(row, 'CATALOG_NAME') ?? '');
}

function createClient(server: ServerConfig): XmlaClient {
  return xmlaClient(chooseTransport(server));
}
