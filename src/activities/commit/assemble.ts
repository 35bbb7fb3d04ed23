// From units and dimensions to the contents of one Batch.
import { groupBy } from '../../common/collections.ts';
import { fold } from '../../common/text.ts';
import type { Changes, Group, GroupChanges } from '../../olap/olap.ts';
import { type PendingUnit, shortcutGuard } from '../../planning/ledger.ts';
import { dependsOnContents, withoutShortcuts } from '../../planning/plan.ts';
import type { Quirks } from '../../warehouse/control/epoch.ts';
import { pathOf } from '../selection.ts';
import { signatureOf, templateOf } from '../subject.ts';
import type { DimensionWork } from './dimensions.ts';
import type { Member, View } from './view.ts';

export interface UnitRef {
  key: string;
  id: string;
}

export interface Work {
  units: UnitRef[];
  dimensions: DimensionWork[];
  /** Whether to rebuild the indexes that are owed, or that these dimensions drop, and to reload what a request has asked for. */
  reindex: boolean;
  /** Why no shortcut may be used. */
  rebuild?: string;
}

export interface Assembly {
  changes: Changes;
  /** By group key, as they will be sent. */
  units: Map<string, PendingUnit[]>;
  /** Groups whose every partition gets ProcessIndexes, or ProcessFull. */
  reindexed: Set<Group>;
  reloaded: Set<Group>;
  /** Paths of the groups whose indexes are still owed afterwards. */
  owed: string[];
  empty: boolean;
}

/** False once the server's partitions are not those that the units were planned for. */
export function planHolds({ group, ledger }: Member): boolean {
  return signatureOf(group) === ledger.signature;
}

export function assemble({ model, members, database }: View, work: Work, quirks: Quirks): Assembly {
  const dimensions = work.dimensions.flatMap(({ id, type }) => {
    const dimension = model.dimensions.find((each) => each.id === id);
    return dimension ? [{ dimension, type }] : [];
  });
  const usersOf = (type: string): Group[] =>
    dimensions
      .flatMap((each) => (each.type === type ? each.dimension.usedBy : []))
      .filter((group) => group.capabilities.boundToDimensions && group.partitions.some((each) => each.processed));
  const requested = new Set(
    model.groups.filter((group) => work.reindex && database.state.reload.includes(pathOf(group))),
  );
  const reloaded = new Set([...usersOf('Full'), ...requested]);
  const owed = new Set([...database.state.reindex, ...usersOf('Update').map(pathOf)]);
  const reindexed = new Set(
    model.groups.filter((group) => work.reindex && owed.has(pathOf(group)) && !reloaded.has(group)),
  );

  const units = new Map<string, PendingUnit[]>();
  const groups = new Map<Group, GroupChanges>();
  for (const [key, refs] of groupBy(work.units, (ref) => ref.key)) {
    const member = members.get(key);
    if (!member || !planHolds(member)) continue;
    const { installed, group, ledger } = member;
    const ids = new Set(refs.map((ref) => ref.id));
    const reason = reloaded.has(group) ? 'its dimension is processed in full' : work.rebuild;
    const guardContents = shortcutGuard(ledger, group.partitions, database.epoch);
    const guard = (unit: PendingUnit): PendingUnit => {
      if (reason) return withoutShortcuts(unit, reason);
      if (quirks.noTransactions && dependsOnContents(unit))
        return withoutShortcuts(unit, 'the server allows no transaction');
      return guardContents(unit);
    };
    // Every unit names the partitions that are replaced, and the first to commit takes them.
    const present = new Set(group.partitions.map((partition) => fold(partition.name)));
    const chosen = ledger.units
      .filter((unit) => ids.has(unit.id))
      .map((unit) => guard({ ...unit, drops: unit.drops.filter((drop) => present.delete(fold(drop.name))) }));
    if (chosen.length === 0) continue;
    units.set(key, chosen);
    const [puts, drops] = [chosen.flatMap((unit) => unit.puts), chosen.flatMap((unit) => unit.drops)];
    groups.set(group, { group, template: templateOf(installed.settings, group), puts, drops, process: [] });
  }
  for (const group of [...reindexed, ...reloaded]) {
    const changes = groups.get(group) ?? { group, template: undefined, puts: [], drops: [], process: [] };
    const cleared = new Set(changes.puts.filter((put) => put.process === 'Clear').map((put) => fold(put.mark.name)));
    const type = reloaded.has(group) ? 'Full' : 'Indexes';
    const loaded = group.partitions.filter(
      (partition) => (partition.processed || requested.has(group)) && !cleared.has(fold(partition.name)),
    );
    if (loaded.length > 0) groups.set(group, { ...changes, process: loaded.map((partition) => ({ partition, type })) });
  }
  return {
    changes: { dimensions, groups: [...groups.values()], schemaOrder: quirks.schemaOrder },
    units,
    reindexed,
    reloaded,
    owed: work.reindex ? [] : [...owed],
    empty: dimensions.length + groups.size === 0,
  };
}
