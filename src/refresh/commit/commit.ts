// The shared commit: one Batch for the dimensions and for every child that is ready.
import { sum, unique } from '../../common/collections.ts';
import type { Pass } from '../../contracts/passes.ts';
import type { CommitInput, CommitReport } from '../../contracts/steps.ts';
import { readDatabaseLedger } from '../../ledger/epoch.ts';
import { readLedgers } from '../../ledger/group-ledger.ts';
import type { Group, Olap } from '../../olap/olap.ts';
import type { DatabaseState } from '../../planning/database-state.ts';
import { openChangeSets } from '../../planning/ledger.ts';
import { nextChunk, rowsToLoad } from '../../planning/plan.ts';
import type { Services } from '../../services/services.ts';
import type { Db } from '../../warehouse/db.ts';
import { planHolds, type Work } from './assemble.ts';
import { Committer } from './committer.ts';
import { type DatabaseSnapshot, readDatabaseSnapshot } from './database-snapshot.ts';
import { type DimensionCheck, dueDimensions } from './dimensions.ts';

const MOST_WARNINGS = 10;

export async function commitChanges(services: Services, pass: Pass, input: CommitInput): Promise<CommitReport> {
  const { warehouse } = services;
  const snapshot = await readDatabaseSnapshot(services, pass);
  const holds = (key: string): boolean => snapshot.managed.has(key) && planHolds(snapshot.managed.get(key)!);
  const current = input.ready.filter(holds);
  const committer = new Committer(services, pass, snapshot);
  const unrecorded: DatabaseState['loaded'] = {};
  const work = await nextWork(
    { warehouse, olap: services.olap(pass.database) },
    snapshot,
    { ...input, ready: current },
    {
      confirmDrop: pass.confirmDrop,
      onUnrecorded: ({ id, stamp }, fingerprint) => (unrecorded[id] = { stamp, rows: fingerprint?.rows }),
    },
  );
  if (Object.keys(unrecorded).length > 0) await committer.noteDimensions(unrecorded);
  await committer.commit(work);

  const outcomes: CommitReport['outcomes'] = {};
  const ledgers = await readLedgers(warehouse, input.ready);
  let left = 0;
  for (const [key, ledger] of ledgers) {
    const open = openChangeSets(ledger);
    if (open.length === 0) outcomes[key] = 'settled';
    else if (!current.includes(key) || ledger.signature === undefined) outcomes[key] = 'replan';
    else left += sum(open, (changeSet) => changeSet.puts.length + changeSet.drops.length);
  }
  const { state } = await readDatabaseLedger(warehouse, pass.database);
  return {
    outcomes,
    left,
    commits: state.commits,
    dimensions: state.dimensionsDone,
    failures: unique(
      [...Object.values(state.dimensionsFailed), state.indexesFailed].filter((failure) => failure !== undefined),
    ),
    warnings: unique(committer.warnings).slice(0, MOST_WARNINGS),
  };
}

export async function nextWork(
  servers: { warehouse: Db; olap: Olap },
  { model, managed, database }: DatabaseSnapshot,
  { ready, arrived }: CommitInput,
  options: Pick<DimensionCheck, 'confirmDrop' | 'onUnrecorded'>,
): Promise<Work> {
  const queues = ready.map((key) =>
    openChangeSets(managed.get(key)!.ledger).map((changeSet) => ({ ...changeSet, key })),
  );
  const loads = new Set(
    queues
      .flat()
      .filter((changeSet) => changeSet.puts.some((put) => rowsToLoad(put) > 0 || put.settings))
      .map((changeSet) => changeSet.key),
  );
  const findGroups = (keys: string[]): Group[] => keys.flatMap((key) => managed.get(key)?.group ?? []);
  const dimensions = await dueDimensions(servers, model, database.state, {
    ...options,
    managed: findGroups([...managed.keys()]),
    checked: findGroups(arrived),
    loading: findGroups(arrived.filter((key) => loads.has(key))),
  });
  // What a requested ProcessFull unprocesses is reloaded in its transaction, however much that is.
  const atOnce = Object.values(database.state.requestedTypes).includes('Full');
  const changeSets = atOnce ? queues.flat() : nextChunk(queues);
  return { changeSets: changeSets.map(({ key, id }) => ({ key, id })), dimensions, reindex: true };
}
