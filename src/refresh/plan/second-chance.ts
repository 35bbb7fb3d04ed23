// A standing difference is not reloaded pass after pass. Two events may have cured it, and each earns one more reload.
import type { DatabaseState } from '../../planning/database-state.ts';
import type { Difference, Unverified } from '../../planning/ledger.ts';
import { groupIn } from '../../services/selection.ts';
import type { Services } from '../../services/services.ts';
import { MISMATCH, reloads } from '../check/totals.ts';
import { dueDimensions } from '../commit/dimensions.ts';
import type { GroupSnapshot } from '../group-snapshot.ts';

type Event = NonNullable<Difference['retriedAfter']>[number];

/** Gives the snapshot to plan from, with any such reloads among its stale ranges. */
export async function withSecondChance(
  services: Services,
  snapshot: GroupSnapshot,
  state: DatabaseState,
  auditing: boolean,
): Promise<GroupSnapshot> {
  const { ledger, installed } = snapshot;
  const suspects = ledger.unverified.filter((each) => each.reload === 'done');
  if (!ledger.difference || suspects.length === 0) return snapshot;
  const { retriedAfter = [] } = ledger.difference;

  // The member whose absence had facts discarded may have come.
  const dimensionChanged = async (): Promise<boolean> => {
    const servers = { warehouse: services.warehouse, olap: services.olap(installed.database) };
    const model = await servers.olap.readModel();
    const checked = [groupIn(model, installed)].filter((group) => group !== undefined);
    return (await dueDimensions(servers, model, state, { checked, loading: [], managed: checked })).length > 0;
  };
  let event: Event | undefined;
  if (!retriedAfter.includes('dimension') && (await dimensionChanged())) event = 'dimension';
  else if (!retriedAfter.includes('audit') && auditing) event = 'audit';
  if (!event) return snapshot;

  const unverified = ledger.unverified.map((each): Unverified => (each.reload ? { ...each, reload: 'asked' } : each));
  const staleRanges = reloads(snapshot, suspects, MISMATCH).map((tag) => ({ ...tag, key: installed.key }));
  return {
    ...snapshot,
    staleRanges: [...snapshot.staleRanges, ...staleRanges],
    ledger: { ...ledger, unverified, difference: { ...ledger.difference, retriedAfter: [...retriedAfter, event] } },
  };
}
