// Between a Batch's load and its commit: does the warehouse still have the rows that the plan counted on?
import { sum } from '../../common/collections.ts';
import { Failure } from '../../common/failure.ts';
import { fold, groupLabel } from '../../common/text.ts';
import { isListed } from '../../config/settings.ts';
import type { Pass } from '../../contracts/passes.ts';
import type { PendingChangeSet } from '../../planning/ledger.ts';
import { describeLoss, isUnusualLoss, rowsBeforeAndAfter } from '../../planning/loss.ts';
import type { Services } from '../../services/services.ts';
import { fingerprintSources } from '../../warehouse/fingerprints.ts';
import type { Source } from '../../warehouse/source.ts';
import { sourceInPass } from '../group-snapshot.ts';
import type { Assembly } from './assemble.ts';
import type { DatabaseSnapshot, ManagedGroup } from './database-snapshot.ts';
import { describeShrunkSource } from './dimensions.ts';

export interface Recount {
  /** Keys of the groups that must plan again. */
  outdated: string[];
  /** Why the Batch's dimensions must not commit. */
  failure?: Failure;
}

/** ETL that moves rows without pause must not keep every load from committing. The check afterwards finds those moves. */
const MOST_ROLLBACKS = 2;

export async function recount(
  services: Services,
  pass: Pass,
  snapshot: DatabaseSnapshot,
  assembly: Assembly,
): Promise<Recount> {
  const outdated: string[] = [];
  const refuse = (message: string): Recount => ({ outdated: [], failure: new Failure('Failed', message) });
  for (const { dimension, type } of pass.confirmDrop ? [] : assembly.changes.dimensions) {
    const before = snapshot.database.state.loaded[dimension.id]?.rows;
    if (!before || !dimension.sources || !dimension.processed || type === 'Indexes') continue;
    const counted = dimension.sources.map((source) => ({ ...source, columns: [] }));
    const shrunk = describeShrunkSource(before, (await fingerprintSources(services.warehouse, counted))?.rows);
    if (shrunk) return refuse(shrunk);
  }
  for (const managedGroup of snapshot.managed.values()) {
    const { installed, group, ledger } = managedGroup;
    const changeSets = assembly.changeSets.get(installed.key) ?? [];
    const reloaded = assembly.reloaded.has(group);
    if (!reloaded && !changeSets.some((changeSet) => changeSet.puts.some((put) => put.method === 'rebuild'))) continue;
    if (isListed(installed.settings)) continue;
    const source = await sourceInPass(services, installed, group, pass.epoch);
    if (reloaded) {
      const [before, after] = [sum(ledger.records, ({ rows }) => rows), await source.count(ledger.records)];
      const planned = changeSets.length > 0 ? rowsBeforeAndAfter(ledger.records, changeSets).after : before;
      if (!pass.confirmDrop && isUnusualLoss(Math.min(before, planned), after))
        return refuse(`${groupLabel(group)} would be reloaded with it, but ${describeLoss(before, after)}`);
    } else {
      const strict = (snapshot.database.state.rollbacks[installed.key] ?? 0) < MOST_ROLLBACKS;
      if (await isOutdated(source, managedGroup, changeSets, { strict, confirmDrop: pass.confirmDrop }))
        outdated.push(installed.key);
    }
  }
  return { outdated };
}

/** The load may have met a table that ETL had emptied, or a row that another partition still holds. */
async function isOutdated(
  source: Source,
  { group, ledger, installed }: ManagedGroup,
  changeSets: PendingChangeSet[],
  { strict, confirmDrop }: { strict: boolean; confirmDrop?: boolean },
): Promise<boolean> {
  const rebuilt = changeSets.flatMap((changeSet) => changeSet.puts).filter((put) => put.method === 'rebuild');
  const counts = await source.countEach(rebuilt.map((put) => put.tag));
  const changes = rebuilt.map((put, i) => counts[i]! - put.contents.rows);
  const { after } = rowsBeforeAndAfter(ledger.records, changeSets);
  const inUse = group.partitions.some((each) => each.processed);
  if (inUse && !confirmDrop && isUnusualLoss(after, after + sum(changes, (change) => change))) return true;
  if (!strict || !changes.some((change) => change > 0)) return false;
  if (changes.some((change) => change < 0)) return true;

  const planned = ledger.changeSets.flatMap((changeSet) => [
    ...changeSet.puts.map((put) => put.tag),
    ...changeSet.drops,
  ]);
  const names = new Set(planned.map(({ name }) => fold(name)));
  const untouched = ledger.records.filter(({ name }) => !names.has(fold(name)));
  return (
    installed.settings.partitions.kind !== 'single' &&
    (await source.count(untouched)) < sum(untouched, ({ rows }) => rows)
  );
}
