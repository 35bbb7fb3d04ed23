// One Batch: mark it in doubt, send it inside a transaction, look once more, commit, and settle it.
import { cancellationSignal, within } from '../../common/cancellation.ts';
import { classify } from '../../common/classify.ts';
import { Failure } from '../../common/failure.ts';
import type { Pass } from '../../contracts/passes.ts';
import { Refusal, type Session } from '../../olap/olap.ts';
import type { ServerBehaviours } from '../../planning/database-state.ts';
import { shortcutGuard } from '../../planning/ledger.ts';
import { dependsOnContents } from '../../planning/plan.ts';
import { groupIn } from '../../services/selection.ts';
import type { Services } from '../../services/services.ts';
import { assemble, planHolds, type Work } from './assemble.ts';
import type { DatabaseSnapshot } from './database-snapshot.ts';
import { type Attempt, keepDoubt, liftDoubt, markInDoubt } from './doubt.ts';
import { recount, type Recount } from './recount.ts';
import { settle } from './settle.ts';

export interface Written {
  warnings: string[];
  /** Set if the Batch failed for good. A transient failure is thrown. */
  refusal?: { ground: Refusal['ground'] | 'transaction'; failure: Failure };
  /** It was rolled back because the cube or the table changed under it. What still holds of it can be sent again. */
  rolledBack?: boolean;
  /** It held merges, or any shortcut at all. */
  merges: boolean;
  shortcuts: boolean;
}

type Ending = Partial<Pick<Written, 'warnings' | 'refusal' | 'rolledBack'>>;

/** `learned` is what a refusal has suggested about the server. It is stored if this Batch commits. */
export async function write(
  services: Services,
  pass: Pass,
  snapshot: DatabaseSnapshot,
  work: Work,
  behaviours: ServerBehaviours,
  learned?: ServerBehaviours,
): Promise<Written> {
  const olap = services.olap(pass.database);
  const assembly = assemble(snapshot, work, behaviours);
  const methods = assembly.changes.groups.flatMap((group) => group.puts.map((put) => put.method));
  const shape = { merges: methods.includes('merge'), shortcuts: methods.some((method) => method !== 'rebuild') };
  if (assembly.empty) return { ...shape, warnings: [] };

  const session = await olap.openSession();
  try {
    const attempt = { services, pass, snapshot, assembly, session: session.id };
    await markInDoubt(attempt);
    const started = Date.now();
    const outcome = await (behaviours.noTransactions ? sendAlone : sendInTransaction)(attempt, session);
    if (!outcome.refusal && !outcome.rolledBack) {
      const durationMs = Date.now() - started;
      const after = await olap.readModel();
      await settle(services, pass, { snapshot, work, assembly, after, session: session.id, durationMs, learned });
    }
    return { ...shape, warnings: [], ...outcome };
  } finally {
    await session.close();
  }
}

/**
 * Once the Batch has run, its locks keep every other writer from its partitions. So what is committed then is what
 * its appends and merges have built on, and it can still be undone.
 */
async function sendInTransaction(attempt: Attempt, session: Session): Promise<Ending> {
  const { services, pass, snapshot, assembly } = attempt;
  const notBegun = await catchRefusal(session.begin());
  if (notBegun) return refused(attempt, notBegun, 'transaction');
  let warnings: string[] = [];
  const refusal = await catchRefusal(
    session.send(snapshot.model, assembly.changes).then((sent) => ({ warnings } = sent)),
  );
  if (refusal) return session.rollBack().then(() => refused(attempt, refusal));

  // Unset if the time ran out, as it would on a server whose open transaction blocks readers.
  const hold = await within(services.limits.lookMs, cancellationSignal(), () => plansHold(attempt));
  if (!hold) {
    await session.rollBack();
    await keepDoubt(attempt);
    const failure = new Failure('Failed', 'The server shows no definitions while a transaction is open.');
    return hold === false ? { rolledBack: true } : { refusal: { ground: 'transaction', failure } };
  }
  const objection = objectionIn(await recount(services, pass, snapshot, assembly));
  if (objection) return session.rollBack().then(() => givenUp(attempt, objection));
  const notCommitted = await catchRefusal(session.commit());
  return notCommitted ? session.rollBack().then(() => refused(attempt, notCommitted)) : { warnings };
}

/** For a server without explicit transactions. The Batch has no append or merge, so no other writer can spoil it. */
async function sendAlone(attempt: Attempt, session: Session): Promise<Ending> {
  const { services, pass, snapshot, assembly } = attempt;
  const objection = objectionIn(await recount(services, pass, snapshot, assembly));
  if (objection) return givenUp(attempt, objection);
  let warnings: string[] = [];
  const refusal = await catchRefusal(
    session.send(snapshot.model, assembly.changes).then((sent) => ({ warnings } = sent)),
  );
  return refusal ? refused(attempt, refusal) : { warnings };
}

/** Checks the plans and rule 5 of the ledger once more, on the committed state, which a request outside our session sees. */
async function plansHold({ services, pass, snapshot, assembly }: Attempt): Promise<boolean> {
  if (assembly.changeSets.size === 0) return true;
  const model = await services.olap(pass.database).readModel();
  return [...assembly.changeSets].every(([key, changeSets]) => {
    const { installed, ledger } = snapshot.managed.get(key)!;
    const group = groupIn(model, installed);
    if (!group || !planHolds({ installed, ledger, group })) return false;
    const guard = shortcutGuard(ledger, group.partitions);
    return changeSets.filter(dependsOnContents).every((changeSet) => guard(changeSet) === changeSet);
  });
}

const objectionIn = (found: Recount): Recount | undefined =>
  found.failure || found.outdated.length > 0 ? found : undefined;

async function givenUp(attempt: Attempt, { outdated, failure }: Recount): Promise<Ending> {
  await liftDoubt(attempt, outdated);
  return failure ? { refusal: { ground: 'source', failure } } : { rolledBack: true };
}

/** The error that the server answered, or that makes the same request pointless. Any other leaves the outcome open. */
async function catchRefusal(call: Promise<unknown>): Promise<Error | undefined> {
  try {
    await call;
    return undefined;
  } catch (error) {
    // The error of a cancelled call says nothing about the Batch.
    if (cancellationSignal()?.aborted || (!(error instanceof Refusal) && classify(error).transient)) throw error;
    return error as Error;
  }
}

async function refused(attempt: Attempt, error: Error, otherwise: 'other' | 'transaction' = 'other'): Promise<Ending> {
  const ground = error instanceof Refusal ? error.ground : 'other';
  if (ground !== 'other') await liftDoubt(attempt);
  const failure = classify(error);
  if (failure.transient) throw error;
  return { refusal: { ground: ground === 'other' && error instanceof Refusal ? otherwise : ground, failure } };
}
