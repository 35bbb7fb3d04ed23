// From change sets and dimensions to the contents of one Batch.
import { groupBy } from '../../common/collections.ts';
import { fold } from '../../common/text.ts';
import { isListed } from '../../config/settings.ts';
import type { Changes, Group, GroupChanges } from '../../olap/olap.ts';
import type { ServerBehaviours } from '../../planning/database-state.ts';
import { leftAlone, type PendingChangeSet, shortcutGuard } from '../../planning/ledger.ts';
import { isOurs } from '../../planning/ownership.ts';
import { dependsOnContents, withoutShortcuts } from '../../planning/plan.ts';
import { groupPath } from '../../services/selection.ts';
import { chooseTemplate, signPartitions } from '../group-snapshot.ts';
import type { DatabaseSnapshot, ManagedGroup } from './database-snapshot.ts';
import type { DimensionWork } from './dimensions.ts';

export interface ChangeSetRef {
  key: string;
  id: string;
}

export interface Work {
  changeSets: ChangeSetRef[];
  dimensions: DimensionWork[];
  /** Whether this Batch also has the ProcessIndexes that groups need, and the ProcessFull of groups outside the config. */
  reindex: boolean;
  /** Why no shortcut may be used. */
  rebuild?: string;
}

export interface Assembly {
  changes: Changes;
  /** By group key, as they will be sent. */
  changeSets: Map<string, PendingChangeSet[]>;
  /** Groups whose every partition gets ProcessIndexes, or ProcessFull. */
  reindexed: Set<Group>;
  reloaded: Set<Group>;
  /** Paths of the groups that still need ProcessIndexes afterwards. */
  owed: string[];
  empty: boolean;
}

/** False once the server's partitions are not those that the change sets were planned for. */
export function planHolds({ installed, group, ledger }: ManagedGroup): boolean {
  if (signPartitions(group) !== ledger.signature) return false;
  if (isListed(installed.settings)) return true;
  // A partition that someone else has processed or restored may hold a row that the plan loads elsewhere.
  const stamps = new Map(group.partitions.filter(isOurs).map(({ name, stamp }) => [fold(name), stamp]));
  return leftAlone(ledger).every(({ name, stamp }) => stamp === null || (stamps.get(fold(name)) ?? stamp) === stamp);
}

export function assemble(
  { model, managed, database }: DatabaseSnapshot,
  work: Work,
  behaviours: ServerBehaviours,
): Assembly {
  const dimensions = work.dimensions.flatMap(({ id, type }) => {
    const dimension = model.dimensions.find((each) => each.id === id);
    return dimension ? [{ dimension, type }] : [];
  });
  const findUsers = (type: string): Group[] =>
    dimensions
      .flatMap((each) => (each.type === type ? each.dimension.usedBy : []))
      .filter((group) => group.capabilities.boundToDimensions && group.partitions.some((each) => each.processed));
  const requested = new Set(
    model.groups.filter((group) => work.reindex && database.state.reload.includes(groupPath(group))),
  );
  const reloaded = new Set([...findUsers('Full'), ...requested]);
  const owed = new Set([...database.state.reindex, ...findUsers('Update').map(groupPath)]);
  const reindexed = new Set(
    model.groups.filter((group) => work.reindex && owed.has(groupPath(group)) && !reloaded.has(group)),
  );

  const changeSets = new Map<string, PendingChangeSet[]>();
  const groups = new Map<Group, GroupChanges>();
  for (const [key, refs] of groupBy(work.changeSets, (ref) => ref.key)) {
    const managedGroup = managed.get(key);
    if (!managedGroup || !planHolds(managedGroup)) continue;
    const { installed, group, ledger } = managedGroup;
    const ids = new Set(refs.map((ref) => ref.id));
    const reason = reloaded.has(group) ? 'its dimension is processed in full' : work.rebuild;
    const guardContents = shortcutGuard(ledger, group.partitions, database.epoch);
    const guard = (changeSet: PendingChangeSet): PendingChangeSet => {
      if (reason) return withoutShortcuts(changeSet, reason);
      if (behaviours.noTransactions && dependsOnContents(changeSet))
        return withoutShortcuts(changeSet, 'the server allows no transaction');
      return guardContents(changeSet);
    };
    // Every change set names the partitions that are replaced, and the first to commit takes them.
    const present = new Set(group.partitions.map((partition) => fold(partition.name)));
    const chosen = ledger.changeSets
      .filter((changeSet) => ids.has(changeSet.id))
      .map((changeSet) =>
        guard({ ...changeSet, drops: changeSet.drops.filter((drop) => present.delete(fold(drop.name))) }),
      );
    if (chosen.length === 0) continue;
    changeSets.set(key, chosen);
    const [puts, drops] = [
      chosen.flatMap((changeSet) => changeSet.puts),
      chosen.flatMap((changeSet) => changeSet.drops),
    ];
    groups.set(group, { group, template: chooseTemplate(installed.settings, group), puts, drops, process: [] });
  }
  for (const group of [...reindexed, ...reloaded]) {
    const changes = groups.get(group) ?? { group, template: undefined, puts: [], drops: [], process: [] };
    const cleared = new Set(changes.puts.filter((put) => put.process === 'Clear').map((put) => fold(put.tag.name)));
    const type = reloaded.has(group) ? 'Full' : 'Indexes';
    const loaded = group.partitions.filter(
      (partition) => (partition.processed || requested.has(group)) && !cleared.has(fold(partition.name)),
    );
    if (loaded.length > 0) groups.set(group, { ...changes, process: loaded.map((partition) => ({ partition, type })) });
  }
  return {
    changes: { dimensions, groups: [...groups.values()], schemaOrder: behaviours.schemaOrder },
    changeSets,
    reindexed,
    reloaded,
    owed: work.reindex ? [] : [...owed],
    empty: dimensions.length + groups.size === 0,
  };
}
