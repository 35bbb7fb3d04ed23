// Rule 4: what the ledger says of a Batch from just before it is sent until its outcome is known.
import { type GroupLedger, restamped } from '../../planning/ledger.ts';
import { inEpoch, overtaken, saveDatabaseLedger } from '../../warehouse/control/epoch.ts';
import { readLedgers, saveLedgers } from '../../warehouse/control/group-ledger.ts';
import type { Pass } from '../../workflows/messages.ts';
import type { Services } from '../services.ts';
import type { Assembly } from './assemble.ts';
import { inSession } from './settle.ts';
import type { Member, View } from './view.ts';

/** One try at sending a Batch, in an XMLA session of its own. */
export interface Attempt {
  services: Services;
  pass: Pass;
  view: View;
  assembly: Assembly;
  session: string;
}

const involved = ({ members }: View, { units, reindexed, reloaded }: Assembly): Member[] =>
  [...members.values()].filter(
    ({ installed, group }) => units.has(installed.key) || reindexed.has(group) || reloaded.has(group),
  );

/** One compare-and-set records the session and marks the partitions in doubt. */
export async function markInDoubt({ services, pass, view, assembly, session }: Attempt): Promise<void> {
  const ledgers = involved(view, assembly).map(({ group, ledger }) => {
    const sending = new Set(assembly.units.get(ledger.key)?.map((unit) => unit.id));
    const doubted = {
      ...ledger,
      units: ledger.units.map((unit) => (sending.has(unit.id) ? { ...unit, sent: true } : unit)),
    };
    if (assembly.reindexed.has(group)) return restamped(doubted, pass.epoch, group.partitions);
    if (!assembly.reloaded.has(group)) return doubted;
    // They will hold whatever history holds then, which no record describes.
    return { ...doubted, records: doubted.records.map((record) => ({ ...record, stamp: 'reloaded' })) };
  });
  await inEpoch(services.warehouse, pass, async (tx, database) => {
    if (database.revision !== view.database.revision) throw overtaken();
    await saveDatabaseLedger(tx, pass.database, { ...database, session });
    await saveLedgers(tx, ledgers);
  });
}

/** The Batch has been rolled back, so everything is as it was. The `outdated` groups must plan again. */
export async function liftDoubt(
  { services, pass, view, assembly, session }: Attempt,
  outdated: string[] = [],
): Promise<void> {
  const before = involved(view, assembly).map((member) => member.ledger);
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

/** The session has stopped writing, but a server that ignores transactions would have committed all the same. */
export function keepDoubt({ services, pass, session }: Attempt): Promise<void> {
  return inSession(services, pass, session, (tx, database) =>
    saveDatabaseLedger(tx, pass.database, { ...database, session: undefined }),
  );
}
