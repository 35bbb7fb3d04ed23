// The pause of a database, as the control tables keep it.
import { badInput } from '../common/failure.ts';
import { readInstallation, savePause } from '../ledger/installation.ts';
import { ensureInstalled } from '../ledger/migrations.ts';
import { ensureOwner } from '../services/owner.ts';
import type { Services } from '../services/services.ts';

/** Stores a keeper's pause, unless that is null, and gives what is stored. It outlives a keeper that is terminated. */
export async function syncPause(services: Services, database: string, paused: boolean | null): Promise<boolean> {
  const { warehouse } = services;
  await ensureInstalled(warehouse);
  await ensureOwner(services, database);
  if (paused !== null) await warehouse.transaction((tx) => savePause(tx, database, paused));
  const installation = await readInstallation(warehouse, database);
  if (installation) return installation.paused;
  throw badInput(`The control tables have no database "${database}". Run "cubekeeper apply".`);
}
