// A request's first step: it is put in the request table, where a pass finds it.
import { randomUUID } from 'node:crypto';
import { unique } from '../common/collections.ts';
import { badInput } from '../common/failure.ts';
import { list } from '../common/text.ts';
import { parseObjectType, type ProcessRequest, type Request } from '../contracts/requests.ts';
import { ensureInstalled } from '../ledger/migrations.ts';
import { insertRequests } from '../ledger/requests.ts';
import { ensureOwner, resolveDatabaseName } from '../services/owner.ts';
import { databasesFor } from '../services/selection.ts';
import type { Services } from '../services/services.ts';
import { askForPass, type Temporal } from '../services/turns.ts';

/** Names are checked by the pass that takes it up, which answers an unknown one with code 2. */
export async function fileRequest(
  services: Services,
  request: ProcessRequest,
): Promise<{ id: string; database: string }> {
  const objectType = parseObjectType(request.objectType);
  const group = objectType === 'measure group' ? request.objectName : request.measureGroup;
  const typed = objectType === 'database' ? (request.database ?? request.objectName) : request.database;
  if (typed) await ensureInstalled(services.warehouse);
  const databases = databasesFor(services.config, {
    database: typed && (await resolveDatabaseName(services, typed)),
    cube: objectType === 'cube' ? request.objectName : request.cube,
    measureGroups: group ? [group] : undefined,
  });
  if (databases.length > 1)
    throw badInput(`"${request.objectName}" could be in ${list(databases)}. Name the database.`);
  const filed = { id: request.id ?? randomUUID(), database: databases[0]! };
  await fileRequests(services, [{ ...request, ...filed, objectType }]);
  return filed;
}

/** Files a request, and has its keeper start a pass for it. */
export async function submitRequest(
  services: Services,
  temporal: Temporal,
  request: ProcessRequest,
): Promise<{ id: string; database: string }> {
  const filed = await fileRequest(services, request);
  await askForPass(temporal, filed.database);
  return filed;
}

export async function fileRequests(services: Services, requests: Request[]): Promise<void> {
  const { warehouse } = services;
  await ensureInstalled(warehouse);
  for (const database of unique(requests.map((each) => each.database))) await ensureOwner(services, database);
  await warehouse.transaction((tx) => insertRequests(tx, requests));
}
