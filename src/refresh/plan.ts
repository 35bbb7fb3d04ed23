// A child's second step: decide what the group's partitions need, and leave that plan in the ledger.
import { sum } from '../common/collections.ts';
import { type GroupTask, NO_TALLY } from '../contracts/passes.ts';
import type { PlanSummary } from '../contracts/steps.ts';
import { inEpoch, overtaken, readDatabaseLedger } from '../ledger/epoch.ts';
import { saveLedgers } from '../ledger/group-ledger.ts';
import { noteFoundDifference, noteOutcome } from '../ledger/groups.ts';
import { lowerFlags } from '../ledger/listed.ts';
import { findSealedRows } from '../ledger/seal.ts';
import { clearStale, markStale } from '../ledger/stale.ts';
import { type GroupLedger, withCoverage } from '../planning/ledger.ts';
import { HeldBack } from '../planning/loss.ts';
import { END, EVERYTHING } from '../planning/ranges.ts';
import type { Services } from '../services/services.ts';
import type { Db } from '../warehouse/db.ts';
import { findReprocessed } from './check/unmanaged.ts';
import { installedGroup, readGroupSnapshot } from './group-snapshot.ts';
import { comparesEverything, planGroup } from './plan/group-plan.ts';
import { noteMovedLinks } from './plan/links.ts';
import { settingsChanged } from './plan/ownership.ts';
import { withSecondChance } from './plan/second-chance.ts';

/** Safe to repeat: a second attempt at one round gives the first one's plan. */
export async function planChanges(services: Services, task: GroupTask, round: number): Promise<PlanSummary> {
  const { warehouse } = services;
  const { pass, key } = task;
  const installed = await installedGroup(services, key);
  let stored = await readGroupSnapshot(services, installed, pass.epoch);
  const { planned, tally } = stored.ledger;
  const continuing = planned?.epoch === pass.epoch;
  const summary = (ledger: GroupLedger): PlanSummary => ({
    changes: sum(ledger.changeSets, (changeSet) => changeSet.puts.length + changeSet.drops.length),
    verify:
      needsCheck(ledger) || settingsChanged(stored) || stored.kind === 'listed' || findReprocessed(stored).length > 0,
    auditing: Boolean(pass.audit) && ledger.auditCursor > -END,
    tally: ledger.tally,
    warnings: ledger.planned!.warnings,
  });
  if (continuing && planned.round >= round) return summary(stored.ledger);

  if (await noteMovedLinks(services, task, stored.group))
    stored = await readGroupSnapshot(services, installed, pass.epoch);
  const { state } = await readDatabaseLedger(warehouse, pass.database);
  const auditing = Boolean(pass.audit) || comparesEverything(stored);
  const snapshot = continuing ? stored : await withSecondChance(services, stored, state, auditing);
  const staging = snapshot.source?.staging;
  const { coverage, warnings, ...draft } = await planGroup(services, snapshot, {
    ...pass,
    audit: pass.audit && !continuing,
    behaviours: state.behaviours,
    sealed: staging && (await findSealedRows(warehouse, pass, staging)),
  }).catch(async (error: unknown) => {
    // The table is known to differ, so no later pass may pass over it, however routine.
    if (error instanceof HeldBack && !comparesEverything(stored))
      await inEpoch(warehouse, pass, (tx) => markStale(tx, [{ ...EVERYTHING, key }]), key);
    throw error;
  });
  const ledger: GroupLedger = {
    ...draft.ledger,
    planned: { epoch: pass.epoch, round, warnings, coverage },
    tally: continuing ? tally : NO_TALLY,
  };
  const plan = summary(ledger);
  if (plan.changes === 0 && !plan.verify) ledger.proof = withCoverage(ledger, Date.now());
  const save = async (tx: Db): Promise<void> => {
    await saveLedgers(tx, [ledger]);
    await clearStale(tx, stored.staleRanges);
    if (draft.listed && !(await lowerFlags(tx, draft.listed))) throw overtaken();
    if (installed.foundDifference === undefined) return;
    // It stands as the group's error until this pass, or a later one, succeeds.
    await noteOutcome(tx, [key], installed.foundDifference);
    await noteFoundDifference(tx, key, undefined);
  };
  await inEpoch(warehouse, pass, save, key);
  return plan;
}

function needsCheck({ unverified, audited, difference, restampedIn, proof }: GroupLedger): boolean {
  const checkedBefore = proof?.totals ?? proof?.unproven;
  return (
    unverified.length > 0 || Boolean(audited) || Boolean(difference) || restampedIn !== undefined || !checkedBefore
  );
}
