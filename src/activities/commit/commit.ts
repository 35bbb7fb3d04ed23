// The shared commit: one Batch for the dimensions and for every child that is ready.
import { sum, unique } from '../../common/collections.ts';
import type { Group } from '../../olap/olap.ts';
import { openUnits } from '../../planning/ledger.ts';
import { nextChunk, rowsToLoad } from '../../planning/plan.ts';
import { type DatabaseState, readDatabaseLedger } from '../../warehouse/control/epoch.ts';
import { readLedgers } from '../../warehouse/control/group-ledger.ts';
import type { Db } from '../../warehouse/db.ts';
import type { Outcome, Pass } from '../../workflows/messages.ts';
import type { Services } from '../services.ts';
import { planHolds, type Work } from './assemble.ts';
import { dueDimensions, type Occasion } from './dimensions.ts';
import { Committer } from './recovery.ts';
import { observe, type View } from './view.ts';

export interface CommitOrder {
  /** Keys of the groups that wait for a commit. */
  ready: string[];
  /** Keys of the groups that have sealed and planned since dimensions were last compared. */
  arrived: string[];
}

export interface CommitReport {
  /** A ready group that is missing here has units left. */
  outcomes: Record<string, Outcome>;
  /** Partitions still to load or drop. */
  left: number;
  /** Of the whole pass so far. */
  commits: number;
  dimensions: string[];
  failures: string[];
  warnings: string[];
}

const MOST_WARNINGS = 10;

export async function commitChanges(services: Services, pass: Pass, order: CommitOrder): Promise<CommitReport> {
  const { warehouse } = services;
  const view = await observe(services, pass);
  const holds = (key: string): boolean => view.members.has(key) && planHolds(view.members.get(key)!);
  const current = order.ready.filter(holds);
  const committer = new Committer(services, pass, view);
  const unrecorded: DatabaseState['loaded'] = {};
  const work = await nextWork(
    warehouse,
    view,
    { ...order, ready: current },
    {
      confirmDrop: pass.confirmDrop,
      onUnrecorded: ({ id, stamp }, fingerprint) => (unrecorded[id] = { stamp, rows: fingerprint?.rows }),
    },
  );
  if (Object.keys(unrecorded).length > 0) await committer.noteDimensions(unrecorded);
  await committer.commit(work);

  const outcomes: CommitReport['outcomes'] = {};
  const ledgers = await readLedgers(warehouse, order.ready);
  let left = 0;
  for (const [key, ledger] of ledgers) {
    const open = openUnits(ledger);
    if (open.length === 0) outcomes[key] = 'settled';
    else if (!current.includes(key) || ledger.signature === undefined) outcomes[key] = 'replan';
    else left += sum(open, (unit) => unit.puts.length + unit.drops.length);
  }
  const { state } = await readDatabaseLedger(warehouse, pass.database);
  return {
    outcomes,
    left,
    commits: state.commits,
    dimensions: state.dimensionsDone,
    failures: unique(Object.values(state.dimensionsFailed).filter((failure) => failure !== undefined)),
    warnings: unique(committer.warnings).slice(0, MOST_WARNINGS),
  };
}

export async function nextWork(
  db: Db,
  { model, members, database }: View,
  { ready, arrived }: CommitOrder,
  options: Pick<Occasion, 'confirmDrop' | 'onUnrecorded'>,
): Promise<Work> {
  const queues = ready.map((key) => openUnits(members.get(key)!.ledger).map((unit) => ({ ...unit, key })));
  const loads = new Set(
    queues
      .flat()
      .filter((unit) => unit.puts.some((put) => rowsToLoad(put) > 0 || put.settings))
      .map((unit) => unit.key),
  );
  const groupsOf = (keys: string[]): Group[] => keys.flatMap((key) => members.get(key)?.group ?? []);
  const dimensions = await dueDimensions(db, model, database.state, {
    ...options,
    managed: groupsOf([...members.keys()]),
    checked: groupsOf(arrived),
    loading: groupsOf(arrived.filter((key) => loads.has(key))),
  });
  // What a requested ProcessFull unprocesses is reloaded in its transaction, however much that is.
  const atOnce = Object.values(database.state.ordered).includes('Full');
  const units = atOnce ? queues.flat() : nextChunk(queues);
  return { units: units.map(({ key, id }) => ({ key, id })), dimensions, reindex: true };
}
