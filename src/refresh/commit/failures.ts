// Puts on record the parts of a Batch that the server has refused for good. None is tried again in this pass.
import { groupLabel, list } from '../../common/text.ts';
import type { Pass } from '../../contracts/passes.ts';
import { inEpoch, saveDatabaseLedger } from '../../ledger/epoch.ts';
import { readLedger, saveLedgers } from '../../ledger/group-ledger.ts';
import type { Group } from '../../olap/olap.ts';
import type { DatabaseState } from '../../planning/database-state.ts';
import { openChangeSets } from '../../planning/ledger.ts';
import { groupPath } from '../../services/selection.ts';
import type { Services } from '../../services/services.ts';
import type { ChangeSetRef } from './assemble.ts';
import { recordChanges } from './change-log.ts';
import type { DatabaseSnapshot } from './database-snapshot.ts';
import type { DimensionWork } from './dimensions.ts';

/** With this many failures in one group, the fault is not in single partitions. */
const MOST_FAILURES = 5;

/** The pass, and the database as it was before the first Batch. */
export interface Committing {
  services: Services;
  pass: Pass;
  snapshot: DatabaseSnapshot;
}

/** Says whether the group's other change sets are given up too. */
export async function failChangeSet(
  { services, pass, snapshot }: Committing,
  { key, id }: ChangeSetRef,
  message: string,
): Promise<boolean> {
  let abandoned = false;
  await recordChanges(services, pass, async (tx) => {
    const ledger = await readLedger(tx, key);
    const changeSet = ledger.changeSets.find((each) => each.id === id);
    if (!changeSet) return [];
    changeSet.failure = message;
    // Those that failed in earlier passes do not count, or a few bad rows would starve all the rest.
    abandoned = ledger.changeSets.filter((each) => each.failure && !each.alone).length >= MOST_FAILURES;
    if (abandoned) for (const rest of openChangeSets(ledger)) rest.untried = true;
    await saveLedgers(tx, [ledger]);
    const group = snapshot.managed.get(key)?.group;
    return [
      ...changeSet.puts.map((put) => ({ object: put.tag.name, action: put.method })),
      ...changeSet.drops.map((drop) => ({ object: drop.name, action: 'drop' })),
    ].map((change) => ({ ...change, group, failed: true, message }));
  });
  return abandoned;
}

export function failDimensions(committing: Committing, dimensions: DimensionWork[], message: string): Promise<void> {
  const { services, pass, snapshot } = committing;
  return recordChanges(services, pass, async (tx, database) => {
    const { state } = database;
    for (const { id, name } of dimensions) {
      const users = snapshot.model.dimensions.find((each) => each.id === id)?.usedBy ?? [];
      state.dimensionsFailed[id] = `Dimension ${name}: ${message}`;
      state.requestedTypes[id] = undefined;
      failGroups(snapshot, state, users, state.dimensionsFailed[id]);
    }
    await saveDatabaseLedger(tx, pass.database, database);
    return dimensions.map(({ name, type }) => ({ object: name, action: `Process${type}`, failed: true, message }));
  });
}

/** For the ProcessIndexes that groups need, and the ProcessFull of groups outside the config. */
export function failIndexes({ services, pass, snapshot }: Committing, message: string): Promise<void> {
  const at = (paths: string[]): Group[] => snapshot.model.groups.filter((group) => paths.includes(groupPath(group)));
  return inEpoch(services.warehouse, pass, (tx, database) => {
    const { state } = database;
    const why =
      state.reload.length > 0
        ? `${list(at(state.reload).map(groupLabel))}, outside the config, could not be processed: ${message}`
        : `Indexes were not rebuilt: ${message} Process them with "cubekeeper process --type Indexes".`;
    failGroups(snapshot, state, at([...state.reindex, ...state.reload]), why);
    Object.assign(state, { indexesFailed: why, reindex: [], reload: [] });
    return saveDatabaseLedger(tx, pass.database, database);
  });
}

function failGroups({ managed }: DatabaseSnapshot, state: DatabaseState, groups: Group[], why: string): void {
  const keys = new Map([...managed].map(([key, { group }]) => [group, key]));
  for (const group of groups) state.groupsFailed[keys.get(group) ?? groupPath(group)] ??= why;
}
