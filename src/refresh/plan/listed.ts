// Listed partitions: from the rows that ETL typed to a plan.
import { sum } from '../../common/collections.ts';
import { fold } from '../../common/text.ts';
import type { Pass } from '../../contracts/passes.ts';
import { readListed } from '../../ledger/listed.ts';
import { type Due, duePartitions, planListed, type Readings, redefines, toBinding } from '../../planning/listed.ts';
import { describeLoss, HeldBack, isUnusualLoss } from '../../planning/loss.ts';
import { named } from '../../planning/ownership.ts';
import type { ChangeSet, StaleRange } from '../../planning/plan.ts';
import type { Services } from '../../services/services.ts';
import { fingerprintQuery } from '../../warehouse/fingerprints.ts';
import { totalBinding } from '../check/measures.ts';
import type { ListedSnapshot } from '../group-snapshot.ts';
import { buildSelect, listedPartitions } from './listed-rows.ts';
import type { Planned } from './planned.ts';
import { findShrunk } from './shrunk.ts';

export async function planListedGroup(
  services: Services,
  snapshot: ListedSnapshot,
  stale: StaleRange[],
  { confirmDrop }: Pick<Pass, 'confirmDrop'>,
): Promise<Planned> {
  const { warehouse: db } = services;
  const { installed, group, ledger, staleRanges, names } = snapshot;
  const listed = await readListed(db, names);
  const rows = listedPartitions(listed, group);
  const input = {
    rows,
    partitions: group.partitions,
    ledger,
    takeover: installed.settings,
    requests: [...staleRanges, ...stale],
  };
  const due = duePartitions(input);
  const readings: Readings = new Map();
  for (const { row, type } of due) {
    // In another data source the same query may return other rows than it does in the warehouse.
    if (row.settings.dataSource || type === 'Indexes' || type === 'Clear') continue;
    const totals = await totalBinding(db, group, toBinding(row));
    const total = row.addQuery ? await fingerprintQuery(db, buildSelect(db, toBinding(row))) : undefined;
    const added = total && type === 'Add' ? await fingerprintQuery(db, row.addQuery!) : undefined;
    readings.set(row, { totals, total, added });
  }
  const changeSets = planListed(input, due, readings);
  if (!confirmDrop) await ensureUsualLoss(services, snapshot, { due, readings, changeSets });
  return { changeSets, listed };
}

/** Dropping, clearing or redefining a partition asks for its rows to go. Reloading or replacing it does not. */
async function ensureUsualLoss(
  services: Services,
  { installed, group, ledger }: ListedSnapshot,
  { due, readings, changeSets }: { due: Due[]; readings: Readings; changeSets: ChangeSet[] },
): Promise<void> {
  const reloaded = due.filter(
    ({ row, partition }) => partition?.processed && readings.has(row) && !redefines(row, partition),
  );
  const held = new Map(ledger.records.map(({ name, totals }) => [fold(name), totals?.rows]));
  const before = sum(group.partitions, ({ name, processed }) => (processed && held.get(fold(name))) || 0);
  const lost = sum(
    reloaded,
    ({ row }) => (held.get(fold(row.name)) ?? NaN) - (readings.get(row)?.totals?.rows ?? NaN) || 0,
  );
  const gained = sum(due, ({ row, partition }) => (partition ? 0 : (readings.get(row)?.totals?.rows ?? 0)));
  const after = before - lost + gained;
  if (isUnusualLoss(before, after)) throw new HeldBack(describeLoss(before, after));

  const dropped = new Set(changeSets.flatMap(({ drops }) => drops.map(({ name }) => name)));
  const replaces = named(group.partitions, installed.settings.replaces);
  const replaced = group.partitions.filter((each) => replaces.has(each) && dropped.has(each.name));
  const loadedByUs = new Set(ledger.records.filter(({ inherited }) => !inherited).map(({ name }) => fold(name)));
  const unknown = [...reloaded.map(({ partition }) => partition!), ...replaced].filter(
    ({ name }) => !loadedByUs.has(fold(name)),
  );
  const shrunk = await findShrunk(services, installed.database, group, unknown);
  if (shrunk) throw new HeldBack(shrunk);
}
