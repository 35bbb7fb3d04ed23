// The whole database, as a commit sees it.
import type { Pass } from '../../contracts/passes.ts';
import {
  type DatabaseLedger,
  ensureEpoch,
  inEpoch,
  overtaken,
  readDatabaseLedger,
  saveDatabaseLedger,
} from '../../ledger/epoch.ts';
import { readLedgers } from '../../ledger/group-ledger.ts';
import { type InstalledGroup, readGroups } from '../../ledger/groups.ts';
import type { Group, Model } from '../../olap/olap.ts';
import type { GroupLedger } from '../../planning/ledger.ts';
import { groupIn } from '../../services/selection.ts';
import type { Services } from '../../services/services.ts';

/** A configured measure group that the server has. */
export interface ManagedGroup {
  installed: InstalledGroup;
  group: Group;
  ledger: GroupLedger;
}

/** The ledger and the server, at a moment when nothing of ours is writing. */
export interface DatabaseSnapshot {
  database: DatabaseLedger;
  model: Model;
  managed: Map<string, ManagedGroup>;
}

/** Rule 3 of the ledger: the recorded session is cancelled, and seen to be gone, before anything else is read or written. */
export async function fence(services: Services, pass: Pass): Promise<DatabaseLedger> {
  const ledger = await readDatabaseLedger(services.warehouse, pass.database);
  ensureEpoch(ledger, pass);
  if (!ledger.session) return ledger;
  const session = await services.olap(pass.database).openSession();
  await session.fence(ledger.session).finally(() => session.close());
  return inEpoch(services.warehouse, pass, async (tx, now) => {
    if (now.revision !== ledger.revision) throw overtaken();
    await saveDatabaseLedger(tx, pass.database, { ...now, session: undefined });
    return { ...now, session: undefined, revision: now.revision + 1 };
  });
}

export async function readDatabaseSnapshot(services: Services, pass: Pass): Promise<DatabaseSnapshot> {
  const database = await fence(services, pass);
  const installed = await readGroups(services.warehouse, pass.database);
  const ledgers = await readLedgers(
    services.warehouse,
    installed.map((each) => each.key),
  );
  const model = await services.olap(pass.database).readModel();
  return { database, model, managed: matchManagedGroups(model, installed, ledgers) };
}

export function matchManagedGroups(
  model: Model,
  installed: InstalledGroup[],
  ledgers: Map<string, GroupLedger>,
): Map<string, ManagedGroup> {
  return new Map(
    installed.flatMap((each) => {
      const group = groupIn(model, each);
      return group ? [[each.key, { installed: each, group, ledger: ledgers.get(each.key)! }] as const] : [];
    }),
  );
}
