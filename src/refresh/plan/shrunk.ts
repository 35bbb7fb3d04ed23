// Loaded partitions that the ledger knows nothing of: would loading them again cost rows that only the cube still has?
import { ifPossible } from '../../common/classify.ts';
import { sum } from '../../common/collections.ts';
import type { Group } from '../../olap/olap.ts';
import type { BoundPartition } from '../../planning/listed.ts';
import { describeSurplus, isUnusualLoss } from '../../planning/loss.ts';
import { holdsNothing } from '../../planning/ownership.ts';
import type { Services } from '../../services/services.ts';
import { totalBinding } from '../check/measures.ts';

export const isLoaded = (partition: BoundPartition): boolean => partition.processed && !holdsNothing(partition);

/** Gives the reason to leave them as they are, if there is one. */
export async function findShrunk(
  services: Services,
  database: string,
  group: Group,
  partitions: BoundPartition[],
): Promise<string | undefined> {
  const counts: { name: string; held?: number; now: number }[] = [];
  for (const partition of partitions.filter(isLoaded)) {
    const now = (await totalBinding(services.warehouse, group, partition.binding))?.rows;
    if (now === undefined) continue;
    const held = await ifPossible(services.olap(database).countStoredRows(group, partition));
    counts.push({ name: partition.name, held, now });
  }
  // Where the server does not say what they hold, only a table with no rows at all is a sure sign.
  const allEmpty = counts.every(({ now }) => now === 0);
  const shrunk = counts.filter(({ held, now }) => (held === undefined ? allEmpty : isUnusualLoss(held, now)));
  if (shrunk.length === 0) return undefined;
  return describeSurplus(
    shrunk.map(({ name }) => name),
    sum(shrunk, ({ held = 0, now }) => held - now),
  );
}
