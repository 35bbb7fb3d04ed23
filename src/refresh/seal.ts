// A child's first step: move what ETL has staged to history. `ledger/seal.ts` has the transaction itself.
import type { GroupTask, Pass } from '../contracts/passes.ts';
import { seal } from '../ledger/seal.ts';
import type { Services } from '../services/services.ts';
import { installedGroup, type RangedSnapshot, readGroupSnapshot } from './group-snapshot.ts';
import { planGroup } from './plan/group-plan.ts';
import { checkOwnership, settingsChanged } from './plan/ownership.ts';

/** `full` means that the seal could not take every row, so the pass must run again. Histories hold it under that name. */
export async function moveToHistory(
  services: Services,
  { pass, key }: GroupTask,
): Promise<{ rows: number; full: boolean }> {
  const snapshot = await readGroupSnapshot(services, await installedGroup(services, key), pass.epoch);
  if (snapshot.kind === 'listed' || !snapshot.source.staging) return { rows: 0, full: false };
  await ensurePlannable(services, snapshot, pass);
  const { staging, table } = snapshot.source;
  const { sealRows } = services.limits;
  const { rows, partial } = await seal(services.warehouse, pass, staging, table, sealRows);
  return { rows, full: partial ?? rows >= sealRows };
}

/** A group that the planner will refuse keeps its rows in staging. */
async function ensurePlannable(services: Services, snapshot: RangedSnapshot, pass: Pass): Promise<void> {
  // Only a whole plan shows how many partitions new settings need.
  if (settingsChanged(snapshot)) await planGroup(services, snapshot, { ...pass, behaviours: {}, dry: true });
  else checkOwnership(snapshot, pass);
}
