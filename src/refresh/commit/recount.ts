// Between a Batch's load and its commit: does the warehouse still have the rows that the plan counted on?
import { sum } from '../../common/collections.ts';
import { Failure } from '../../common/failure.ts';
import { fold, groupLabel } from '../../common/text.ts';
import type { Pass } from '../../contracts/passes.ts';
import { type GroupLedger, leftAlone, type PendingChangeSet } from '../../planning/ledger.ts';
import { describeLoss, isUnusualLoss, rowsBeforeAndAfter, tableRows } from '../../planning/loss.ts';
import type { Put } from '../../planning/plan.ts';
import type { Services } from '../../services/services.ts';
import { fingerprintSources } from '../../warehouse/fingerprints.ts';
import { findShrunk } from '../plan/shrunk.ts';
import type { Assembly } from './assemble.ts';
import { type Counter, openCounter } from './counter.ts';
import type { DatabaseSnapshot, ManagedGroup } from './database-snapshot.ts';
import { describeShrunkSource } from './dimensions.ts';

export interface Recount {
  /** Keys of the groups that must plan again. */
  outdated: string[];
  /** Why the Batch's dimensions must not commit. */
  failure?: Failure;
}

/** After this many, late rows in other partitions no longer stop a Batch. ETL that only inserts must never have to pause. */
const MOST_ROLLBACKS = 2;

export async function recount(
  services: Services,
  pass: Pass,
  snapshot: DatabaseSnapshot,
  assembly: Assembly,
): Promise<Recount> {
  const outdated: string[] = [];
  const refuse = (message: string): Recount => ({ outdated: [], failure: new Failure('Failed', message) });
  const { state } = snapshot.database;
  for (const { dimension, type } of pass.confirmDrop ? [] : assembly.changes.dimensions) {
    if (!dimension.sources || !dimension.processed || type === 'Indexes') continue;
    const counted = dimension.sources.map((source) => ({ ...source, columns: [] }));
    const now = await fingerprintSources(services.warehouse, counted);
    const shrunk = await describeShrunkSource(services.olap(pass.database), dimension, state, now);
    if (shrunk) return refuse(shrunk);
  }
  for (const managed of snapshot.managed.values()) {
    const { installed, group } = managed;
    const changeSets = assembly.changeSets.get(installed.key) ?? [];
    const reloaded = assembly.reloaded.has(group);
    if (!reloaded && !changeSets.some((changeSet) => changeSet.puts.some((put) => put.method === 'rebuild'))) continue;
    const counter = await openCounter(services, pass, managed);
    if (reloaded) {
      const loss = pass.confirmDrop ? undefined : await describeReloadLoss(services, counter, managed, changeSets);
      if (loss) return refuse(`${groupLabel(group)} would be reloaded with it, but ${loss}`);
    } else {
      const strict = (state.rollbacks[installed.key] ?? 0) < MOST_ROLLBACKS;
      if (await isOutdated(counter, managed, changeSets, { strict, confirmDrop: pass.confirmDrop }))
        outdated.push(installed.key);
    }
  }
  return { outdated };
}

/** A dimension's ProcessFull reloads every partition of the group, also those that are not cubekeeper's. */
async function describeReloadLoss(
  services: Services,
  counter: Counter,
  { installed, group, ledger }: ManagedGroup,
  changeSets: PendingChangeSet[],
): Promise<string | undefined> {
  const before = sum(ledger.records, tableRows);
  const after = sum(await counter.countRecorded(ledger.records), (rows) => rows);
  const planned = changeSets.length > 0 ? rowsBeforeAndAfter(ledger.records, changeSets).after : before;
  if (isUnusualLoss(Math.min(before, planned), after)) return describeLoss(before, after);
  const recorded = new Set(ledger.records.map(({ name }) => fold(name)));
  const others = group.partitions.filter(({ name }) => !recorded.has(fold(name)));
  return findShrunk(services, installed.database, group, others);
}

/** The load may have met a table that ETL had emptied, or a row that another partition still holds. */
async function isOutdated(
  counter: Counter,
  { group, ledger, installed }: ManagedGroup,
  changeSets: PendingChangeSet[],
  { strict, confirmDrop }: { strict: boolean; confirmDrop?: boolean },
): Promise<boolean> {
  const rebuilt = changeSets.flatMap((changeSet) => changeSet.puts).filter((put) => put.method === 'rebuild');
  const counts = await counter.countPuts(rebuilt);
  const changes = rebuilt.map((put, i) => counts[i]! - put.contents.rows);
  const { after } = rowsBeforeAndAfter(ledger.records, changeSets);
  const inUse = group.partitions.some((each) => each.processed);
  if (inUse && !confirmDrop && isUnusualLoss(after, after + sum(changes, (change) => change))) return true;
  const grew = changes.some((change) => change > 0);
  if (grew && changes.some((change) => change < 0)) return true;
  if (!grew && (await counter.holdsContents(plannedUnread(ledger, rebuilt)))) return false;

  // It is for ETL to flag a listed partition that has lost rows.
  const untouched = ['single', 'listed'].includes(installed.settings.partitions.kind) ? [] : leftAlone(ledger);
  // Each is counted by itself, since rows that one has gained may hide a row that another has lost.
  const others = (await counter.countRecorded(untouched)).map((rows, i) => rows - untouched[i]!.rows);
  return others.some((change) => change < 0 || (strict && change > 0));
}

/** An append or a merge is planned without reading history. Sent as a rebuild, it loads whatever has been edited there. */
function plannedUnread({ changeSets }: GroupLedger, rebuilt: Put[]): Put[] {
  const shortcuts = changeSets
    .flatMap(({ puts }) => puts)
    .filter(({ method }) => method === 'append' || method === 'merge');
  const names = new Set(shortcuts.map((put) => put.tag.name));
  return rebuilt.filter((put) => names.has(put.tag.name));
}
