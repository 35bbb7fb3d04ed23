// One Batch: mark it in doubt, send it, settle it.
import { cancellationSignal } from '../../common/cancellation.ts';
import { classify } from '../../common/classify.ts';
import type { Failure } from '../../common/failure.ts';
import { Refusal } from '../../olap/olap.ts';
import { restamped } from '../../planning/ledger.ts';
import { inEpoch, overtaken, type Quirks, saveDatabaseLedger } from '../../warehouse/control/epoch.ts';
import { readLedgers, saveLedgers } from '../../warehouse/control/group-ledger.ts';
import type { Pass } from '../../workflows/messages.ts';
import type { Services } from '../services.ts';
import { assemble, type Assembly, type Work } from './assemble.ts';
import { inSession, settle } from './settle.ts';
import type { Member, View } from './view.ts';

export interface Written {
  warnings: string[];
  /** Set if the Batch failed for good. A transient failure is thrown. */
  refusal?: { ground: Refusal['ground']; failure: Failure };
  /** It held merges, or any shortcut at all. */
  merges: boolean;
  shortcuts: boolean;
}

/** `learned` is kept if the Batch commits. */
export async function write(
  services: Services,
  pass: Pass,
  view: View,
  work: Work,
  style: Quirks,
  learned?: Quirks,
): Promise<Written> {
  const olap = services.olap(pass.database);
  const assembly = assemble(view, work, style.schemaOrder);
  const methods = assembly.changes.groups.flatMap((group) => group.puts.map((put) => put.method));
  const shape = { merges: methods.includes('merge'), shortcuts: methods.some((method) => method !== 'rebuild') };
  if (assembly.empty) return { ...shape, warnings: [] };

  const session = await olap.openSession();
  try {
    await markInDoubt(services, pass, view, assembly, session.id);
    const started = Date.now();
    let warnings: string[];
    try {
      ({ warnings } = await session.send(view.model, assembly.changes));
    } catch (error) {
      const ground = error instanceof Refusal ? error.ground : 'other';
      if (ground !== 'other') await liftDoubt(services, pass, view, assembly, session.id);
      const failure = classify(error);
      // The error of a cancelled call says nothing about the Batch.
      if (failure.transient || cancellationSignal()?.aborted) throw error;
      return { ...shape, warnings: [], refusal: { ground, failure } };
    }
    const durationMs = Date.now() - started;
    const after = await olap.readModel();
    await settle(services, pass, { view, work, assembly, after, session: session.id, durationMs, learned });
    return { ...shape, warnings };
  } finally {
    await session.close();
  }
}

const involved = ({ members }: View, { units, reindexed, reloaded }: Assembly): Member[] =>
  [...members.values()].filter(
    ({ installed, group }) => units.has(installed.key) || reindexed.has(group) || reloaded.has(group),
  );

/** Rule 4: one compare-and-set records the session and marks the partitions in doubt. */
async function markInDoubt(
  services: Services,
  pass: Pass,
  view: View,
  assembly: Assembly,
  session: string,
): Promise<void> {
  const ledgers = involved(view, assembly).map(({ group, ledger }) => {
    const sending = new Set(assembly.units.get(ledger.key)?.map((unit) => unit.id));
    const doubted = {
      ...ledger,
      units: ledger.units.map((unit) => (sending.has(unit.id) ? { ...unit, sent: true } : unit)),
    };
    if (assembly.reindexed.has(group)) return restamped(doubted, group.partitions);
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

/** The server has said why it rolled back, so everything is as it was. */
async function liftDoubt(
  services: Services,
  pass: Pass,
  view: View,
  assembly: Assembly,
  session: string,
): Promise<void> {
  const before = involved(view, assembly).map((member) => member.ledger);
  await inSession(services, pass, session, async (tx, database) => {
    await saveDatabaseLedger(tx, pass.database, { ...database, session: undefined });
    const now = await readLedgers(
      tx,
      before.map((ledger) => ledger.key),
    );
    // A group that has planned again meanwhile keeps its doubt.
    const unchanged = before.filter(({ key, revision }) => now.get(key)!.revision === revision + 1);
    await saveLedgers(
      tx,
      unchanged.map((ledger) => ({ ...ledger, revision: ledger.revision + 1 })),
    );
  });
}
