// Writes down a Batch that the server has committed.
import { unique } from '../../common/collections.ts';
import { fold } from '../../common/text.ts';
import type { Pass } from '../../contracts/passes.ts';
import { type DatabaseLedger, overtaken, saveDatabaseLedger } from '../../ledger/epoch.ts';
import { readLedgers, saveLedgers } from '../../ledger/group-ledger.ts';
import type { LogEntry } from '../../ledger/logs.ts';
import type { Group, Model } from '../../olap/olap.ts';
import type { DatabaseState, ServerBehaviours } from '../../planning/database-state.ts';
import { committed, type GroupLedger, type PendingChangeSet, restamped, superseded } from '../../planning/ledger.ts';
import { type ObservedPartition, rowsToLoad } from '../../planning/plan.ts';
import { groupPath } from '../../services/selection.ts';
import type { Services } from '../../services/services.ts';
import type { Db } from '../../warehouse/db.ts';
import { signPartitions } from '../group-snapshot.ts';
import type { Assembly, Work } from './assemble.ts';
import { recordChanges } from './change-log.ts';
import type { DatabaseSnapshot } from './database-snapshot.ts';

export interface Commit {
  snapshot: DatabaseSnapshot;
  work: Work;
  assembly: Assembly;
  after: Model;
  session: string;
  durationMs: number;
  learned?: ServerBehaviours;
}

/** Rule 4 of the ledger: only the attempt whose session is on record may say what became of it. */
export function inSession(
  services: Services,
  pass: Pass,
  session: string,
  work: (tx: Db, database: DatabaseLedger) => Promise<LogEntry[] | void>,
): Promise<void> {
  return recordChanges(services, pass, async (tx, database) => {
    if (database.session !== session) throw overtaken();
    return (await work(tx, database)) ?? [];
  });
}

export async function settle(services: Services, pass: Pass, commit: Commit): Promise<void> {
  const { snapshot, assembly, after } = commit;
  const groupsAfter = new Map(after.groups.map((group) => [groupPath(group), group]));
  const everyStampMoved = stampsMovedWithDatabase(commit, groupsAfter);
  const managed = [...snapshot.managed.values()].filter(
    ({ installed, group }) =>
      everyStampMoved || assembly.changeSets.has(installed.key) || assembly.reindexed.has(group),
  );
  await inSession(services, pass, commit.session, async (tx, database) => {
    await saveDatabaseLedger(tx, pass.database, {
      ...database,
      session: undefined,
      state: stateAfter(database.state, commit, everyStampMoved),
    });
    const stored = await readLedgers(
      tx,
      managed.map(({ installed }) => installed.key),
    );
    const ledgers = managed.map(({ installed: { key }, group }): GroupLedger => {
      const now = groupsAfter.get(groupPath(group));
      const partitions = now?.partitions ?? [];
      let ledger = stored.get(key)!;
      if (everyStampMoved || assembly.reindexed.has(group))
        ledger = restamped(ledger, pass.epoch, group.partitions, partitions);
      const changeSets = assembly.changeSets.get(key);
      const restored = findRestored(group.partitions, changeSets ?? [], partitions);
      if (!changeSets) return superseded(ledger, restored);
      // Any other change is someone else's, and what is left of the plan must not go ahead.
      const signature = now && asPlanned(group.partitions, changeSets, partitions) ? signPartitions(now) : undefined;
      return { ...superseded(committed(ledger, changeSets, partitions), restored), signature };
    });
    await saveLedgers(tx, ledgers);
    return listLogEntries(commit);
  });
}

/** Stamps are read once our locks are gone. One that has gone back, or has stood still under our load, may be a restore's. */
function findRestored(
  before: ObservedPartition[],
  changeSets: PendingChangeSet[],
  after: ObservedPartition[],
): ObservedPartition[] {
  const times = new Map(before.map(({ name, stamp }) => [fold(name), Date.parse(stamp)]));
  const loads = changeSets
    .flatMap((changeSet) => changeSet.puts)
    .filter((put) => rowsToLoad(put) > 0 && (!put.process || put.process === 'DataThenIndexes'));
  const loaded = new Set(loads.map((put) => fold(put.tag.name)));
  return after.filter(({ name, stamp }) => {
    const advance = Date.parse(stamp) - (times.get(fold(name)) ?? -Infinity);
    return advance < 0 || (advance === 0 && loaded.has(fold(name)));
  });
}

function stateAfter(state: DatabaseState, commit: Commit, everyStampMoved: boolean): DatabaseState {
  const { work, assembly, learned, snapshot, after } = commit;
  const done = work.dimensions;
  const before = new Map(snapshot.model.dimensions.map(({ id, stamp }) => [id, stamp]));
  const stamps = new Map(after.dimensions.map(({ id, stamp }) => [id, stamp]));
  // With no partition to tell by, dimensions that all moved unasked show the same.
  const idle = [...stamps].filter(([id]) => !done.some((each) => each.id === id));
  const followAll = everyStampMoved || idle.every(([id, stamp]) => before.get(id) !== stamp);
  const loaded = { ...state.loaded };
  for (const [id, stamp] of stamps) {
    const processed = done.find((each) => each.id === id);
    if (processed) loaded[id] = { stamp, rows: processed.fingerprint?.rows };
    else if (followAll && loaded[id] && loaded[id].stamp === before.get(id)) loaded[id] = { ...loaded[id], stamp };
  }
  return {
    ...state,
    behaviours: { ...state.behaviours, ...learned },
    fingerprints: {
      ...state.fingerprints,
      ...Object.fromEntries(done.map(({ id, fingerprint }) => [id, fingerprint?.digest])),
    },
    loaded,
    requestedTypes: { ...state.requestedTypes, ...Object.fromEntries(done.map(({ id }) => [id, undefined])) },
    reindex: assembly.owed,
    reload: work.reindex ? [] : state.reload,
    commits: state.commits + 1,
    dimensionsDone: unique([...state.dimensionsDone, ...done.map(({ name }) => name)]),
  };
}

function asPlanned(before: ObservedPartition[], changeSets: PendingChangeSet[], after: ObservedPartition[]): boolean {
  const expected = new Map(before.map(({ name, processed }) => [fold(name), processed]));
  for (const { name } of changeSets.flatMap((changeSet) => changeSet.drops)) expected.delete(fold(name));
  for (const { tag, process } of changeSets.flatMap((changeSet) => changeSet.puts))
    expected.set(fold(tag.name), process !== 'Clear');
  return after.length === expected.size && after.every(({ name, processed }) => expected.get(fold(name)) === processed);
}

/** Some servers may give every partition a new LastProcessed at each commit. That is no sign of another writer. */
function stampsMovedWithDatabase({ snapshot, assembly }: Commit, after: Map<string, Group>): boolean {
  const loaded = new Map(
    assembly.changes.groups.map(({ group, puts }) => [group, new Set(puts.map((put) => fold(put.tag.name)))]),
  );
  let compared = 0;
  const processedWhole = new Set([...assembly.reindexed, ...assembly.reloaded]);
  for (const group of snapshot.model.groups.filter((each) => !processedWhole.has(each))) {
    const stamps = new Map(after.get(groupPath(group))?.partitions.map(({ id, stamp }) => [id, stamp]));
    for (const { id, name, stamp, processed } of group.partitions) {
      if (!processed || !stamps.has(id) || loaded.get(group)?.has(fold(name))) continue;
      if (stamps.get(id) === stamp) return false;
      compared++;
    }
  }
  return compared > 0;
}

function listLogEntries({ work, assembly, durationMs }: Commit): LogEntry[] {
  const entries: LogEntry[] = [
    ...work.dimensions.map(({ name, type }) => ({ object: name, action: `Process${type}` })),
    ...[...assembly.reindexed].map((group) => ({ group, action: 'ProcessIndexes' })),
    ...[...assembly.reloaded].map((group) => ({ group, action: 'ProcessFull' })),
    ...assembly.changes.groups.flatMap(({ group, puts, drops }) => [
      ...puts.map((put) => ({
        group,
        object: put.tag.name,
        action: put.method,
        rows: rowsToLoad(put),
        message: put.reason,
      })),
      ...drops.map((drop) => ({ group, object: drop.name, action: 'drop', message: drop.reason })),
    ]),
  ];
  return entries.map((entry) => ({ ...entry, durationMs }));
}
