// The first two steps of a child workflow.
import { sum } from '../common/collections.ts';
import { type GroupLedger, NO_TALLY, type Tally, withCoverage } from '../planning/ledger.ts';
import { HeldBack } from '../planning/loss.ts';
import { END, EVERYTHING } from '../planning/ranges.ts';
import { inEpoch, overtaken, readDatabaseLedger } from '../warehouse/control/epoch.ts';
import { saveLedgers } from '../warehouse/control/group-ledger.ts';
import { noteFoundDifference, noteOutcome } from '../warehouse/control/groups.ts';
import { lowerFlags } from '../warehouse/control/listed.ts';
import { findBatch, seal } from '../warehouse/control/seal.ts';
import { clearStale, markStale } from '../warehouse/control/stale.ts';
import type { Db } from '../warehouse/db.ts';
import type { GroupTask } from '../workflows/messages.ts';
import { withSecondChance } from './check/second-chance.ts';
import { comparesEverything, draftPlan } from './draft.ts';
import { groundwork, settingsChanged } from './groundwork.ts';
import { noteMovedLinks } from './links.ts';
import type { Services } from './services.ts';
import { installedGroup, readSubject } from './subject.ts';

export interface PlanSummary {
  /** Partitions to load or drop. */
  changes: number;
  /** Something is left to check or note, even without changes. */
  verify: boolean;
  /** The audit has periods left. */
  auditing: boolean;
  tally: Tally;
  warnings: string[];
}

/** Seals a batch. `full` means that staging may hold more. */
export async function moveToHistory(
  services: Services,
  { pass, key }: GroupTask,
): Promise<{ rows: number; full: boolean }> {
  const subject = await readSubject(services, await installedGroup(services, key), pass.epoch);
  const { source } = subject;
  if (!source?.staging) return { rows: 0, full: false };
  // A group that will be refused keeps its rows in staging. Only a whole plan shows how many partitions new settings need.
  if (settingsChanged(subject)) await draftPlan(services, subject, { ...pass, quirks: {}, dry: true });
  else groundwork(subject, source, pass);
  const { batchRows } = services.limits;
  const { rows, partial } = await seal(services.warehouse, pass, source.staging, source.table, batchRows);
  return { rows, full: partial ?? rows >= batchRows };
}

/** Observes, plans, and leaves the plan in the ledger for the shared commit. */
export async function planChanges(services: Services, task: GroupTask, round: number): Promise<PlanSummary> {
  const { warehouse } = services;
  const { pass, key } = task;
  const installed = await installedGroup(services, key);
  let stored = await readSubject(services, installed, pass.epoch);
  const { planned, tally } = stored.ledger;
  const continuing = planned?.epoch === pass.epoch;
  const summary = (ledger: GroupLedger): PlanSummary => ({
    changes: sum(ledger.units, (unit) => unit.puts.length + unit.drops.length),
    verify: needsCheck(ledger) || settingsChanged(stored) || !stored.source,
    auditing: Boolean(pass.audit) && ledger.auditCursor > -END,
    tally: ledger.tally,
    warnings: ledger.planned!.warnings,
  });
  if (continuing && planned.round >= round) return summary(stored.ledger);

  if (await noteMovedLinks(services, task, stored.group)) stored = await readSubject(services, installed, pass.epoch);
  const { state } = await readDatabaseLedger(warehouse, pass.database);
  const auditing = Boolean(pass.audit) || comparesEverything(stored);
  const subject = continuing ? stored : await withSecondChance(services, stored, state, auditing);
  const staging = subject.source?.staging;
  const { coverage, warnings, ...draft } = await draftPlan(services, subject, {
    ...pass,
    audit: pass.audit && !continuing,
    quirks: state.quirks,
    batch: staging && (await findBatch(warehouse, pass, staging)),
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
    await clearStale(tx, stored.marks);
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
