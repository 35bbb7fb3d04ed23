// Rule 4 of the ledger: what the ledger says of a Batch from just before it is sent until its outcome is known.
import type { Pass } from '../../contracts/passes.ts';
import { inEpoch, overtaken, saveDatabaseLedger } from '../../ledger/epoch.ts';
import { readLedgers, saveLedgers } from '../../ledger/group-ledger.ts';
import { type GroupLedger, restamped, superseded } from '../../planning/ledger.ts';
import type { Services } from '../../services/services.ts';
import type { Assembly } from './assemble.ts';
import type { DatabaseSnapshot, ManagedGroup } from './database-snapshot.ts';
import { inSession } from './settle.ts';

/** One try at sending a Batch, in an XMLA session of its own. */
export interface Attempt {
  services: Services;
  pass: Pass;
  snapshot: DatabaseSnapshot;
  assembly: Assembly;
  session: string;
}

const involved = ({ managed }: DatabaseSnapshot, { changeSets, reindexed, reloaded }: Assembly): ManagedGroup[] =>
  [...managed.values()].filter(
    ({ installed, group }) => changeSets.has(installed.key) || reindexed.has(group) || reloaded.has(group),
  );

/** One compare-and-set records the session and marks the partitions in doubt. */
export async function markInDoubt({ services, pass, snapshot, assembly, session }: Attempt): Promise<void> {
  const ledgers = involved(snapshot, assembly).map(({ group, ledger }) => {
    const sending = new Set(assembly.changeSets.get(ledger.key)?.map((changeSet) => changeSet.id));
    const doubted = {
      ...ledger,
      changeSets: ledger.changeSets.map((changeSet) =>
        sending.has(changeSet.id) ? { ...changeSet, sent: true } : changeSet,
      ),
    };
    if (assembly.reindexed.has(group)) return restamped(doubted, pass.epoch, group.partitions);
    if (!assembly.reloaded.has(group)) return doubted;
    // They will hold whatever history holds then, which no record describes.
    return {
      ...superseded(doubted, doubted.records),
      unmanaged: doubted.unmanaged && { ...doubted.unmanaged, partitions: [] },
    };
  });
  await inEpoch(services.warehouse, pass, async (tx, database) => {
    if (database.revision !== snapshot.database.revision) throw overtaken();
    await saveDatabaseLedger(tx, pass.database, { ...database, session });
    await saveLedgers(tx, ledgers);
  });
}

/** The Batch has been rolled back, so everything is as it was. The `outdated` groups must plan again. */
export async function liftDoubt(
  { services, pass, snapshot, assembly, session }: Attempt,
  outdated: string[] = [],
): Promise<void> {
  const before = involved(snapshot, assembly).map((managedGroup) => managedGroup.ledger);
  await inSession(services, pass, session, async (tx, database) => {
    for (const key of outdated) database.state.rollbacks[key] = (database.state.rollbacks[key] ?? 0) + 1;
    await saveDatabaseLedger(tx, pass.database, { ...database, session: undefined });
    const now = await readLedgers(
      tx,
      before.map((ledger) => ledger.key),
    );
    // A group that has planned again meanwhile keeps its doubt.
    const unchanged = before.filter(({ key, revision }) => now.get(key)!.revision === revision + 1);
    const restored = (ledger: GroupLedger): GroupLedger => ({
      ...ledger,
      revision: ledger.revision + 1,
      signature: outdated.includes(ledger.key) ? undefined : ledger.signature,
    });
    await saveLedgers(tx, unchanged.map(restored));
  });
}

/** The session has stopped writing, but its partitions stay in doubt: a server that ignores transactions has committed. */
export function keepDoubt({ services, pass, session }: Attempt): Promise<void> {
  return inSession(services, pass, session, (tx, database) =>
    saveDatabaseLedger(tx, pass.database, { ...database, session: undefined }),
  );
}
