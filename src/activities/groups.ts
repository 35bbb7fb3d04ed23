// The first two steps of a child workflow.
import { sum } from '../common/collections.ts';
import { NO_TALLY, type GroupLedger, type Tally } from '../planning/ledger.ts';
import { END } from '../planning/ranges.ts';
import { inEpoch, overtaken, readDatabaseLedger } from '../warehouse/control/epoch.ts';
import { saveLedgers } from '../warehouse/control/group-ledger.ts';
import { lowerFlags } from '../warehouse/control/listed.ts';
import { findBatch, seal } from '../warehouse/control/seal.ts';
import { clearStale } from '../warehouse/control/stale.ts';
import type { Db } from '../warehouse/db.ts';
import type { GroupTask } from '../workflows/messages.ts';
import { draftPlan, groundwork, settingsChanged } from './draft.ts';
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
  const { rows } = await seal(services.warehouse, pass, source.staging, source.table, batchRows);
  return { rows, full: rows >= batchRows };
}

/** Observes, plans, and leaves the plan in the ledger for the shared commit. */
export async function planChanges(services: Services, { pass, key }: GroupTask, round: number): Promise<PlanSummary> {
  const { warehouse } = services;
  const subject = await readSubject(services, await installedGroup(services, key), pass.epoch);
  const { planned, tally } = subject.ledger;
  const continuing = planned?.epoch === pass.epoch;
  const summary = (ledger: GroupLedger): PlanSummary => ({
    changes: sum(ledger.units, (unit) => unit.puts.length + unit.drops.length),
    verify:
      ledger.unverified.length > 0 || Boolean(ledger.audited) || ledger.difference !== undefined || !subject.source,
    auditing: Boolean(pass.audit) && ledger.auditCursor > -END,
    tally: ledger.tally,
    warnings: ledger.planned!.warnings,
  });
  if (continuing && planned.round >= round) return summary(subject.ledger);

  const staging = subject.source?.staging;
  const draft = await draftPlan(services, subject, {
    ...pass,
    audit: pass.audit && !continuing,
    quirks: (await readDatabaseLedger(warehouse, pass.database)).state.quirks,
    batch: staging && (await findBatch(warehouse, pass, staging)),
  });
  const ledger = {
    ...draft.ledger,
    planned: { epoch: pass.epoch, round, warnings: draft.warnings },
    tally: continuing ? tally : NO_TALLY,
  };
  const save = async (tx: Db): Promise<void> => {
    await saveLedgers(tx, [ledger]);
    await clearStale(tx, subject.marks);
    if (draft.listed && !(await lowerFlags(tx, draft.listed))) throw overtaken();
  };
  await inEpoch(warehouse, pass, save, key);
  return summary(ledger);
}
