// A partition fixes its links to a materialized reference dimension as it loads. Only a rebuild renews them.
import { list } from '../../common/text.ts';
import type { GroupTask } from '../../contracts/passes.ts';
import { inEpoch } from '../../ledger/epoch.ts';
import { linksMoved } from '../../ledger/links.ts';
import { markStale } from '../../ledger/stale.ts';
import type { Group } from '../../olap/olap.ts';
import type { StaleRange } from '../../planning/plan.ts';
import { EVERYTHING } from '../../planning/ranges.ts';
import type { Services } from '../../services/services.ts';
import type { Db } from '../../warehouse/db.ts';
import { type HashedSource, hashedSources } from '../../warehouse/fingerprints.ts';

const RELINKED: StaleRange = { ...EVERYTHING, reason: 'a member moved under a materialized reference dimension' };

async function openLinks(db: Db, { links }: Group): Promise<{ readable: HashedSource[]; unreadable: string[] }> {
  const opened = { readable: [] as HashedSource[], unreadable: [] as string[] };
  for (const { dimension, sources } of links) {
    const hashed = sources && (await hashedSources(db, sources));
    if (hashed) opened.readable.push(...hashed);
    else opened.unreadable.push(dimension);
  }
  return opened;
}

/** Has the next plan rebuild the group if a member has moved, and says whether one has. */
export async function noteMovedLinks(
  { warehouse }: Services,
  { pass, key }: GroupTask,
  group: Group,
): Promise<boolean> {
  const { readable } = await openLinks(warehouse, group);
  if (readable.length === 0) return false;
  const note = async (tx: Db): Promise<boolean> => {
    const moved = await linksMoved(tx, key, readable);
    if (moved) await markStale(tx, [{ ...RELINKED, key }]);
    return moved;
  };
  return inEpoch(warehouse, pass, note, key);
}

/** What a plan must add for links: in a dry run the moves that nobody has noted, and in an audit all that cannot be read. */
export async function planLinks(
  db: Db,
  key: string,
  group: Group,
  { dry, audit }: { dry?: boolean; audit?: boolean },
): Promise<{ stale: StaleRange[]; warnings: string[] }> {
  const { readable, unreadable } = await openLinks(db, group);
  const moved = dry && (await linksMoved(db, key, readable, true));
  const warning =
    `The warehouse cannot show when a member moves under the materialized reference dimension ${list(unreadable)}, ` +
    'so each audit rebuilds the group. Clear "Materialize" on that relationship to avoid both.';
  return {
    stale: moved || (audit && unreadable.length > 0) ? [RELINKED] : [],
    warnings: unreadable.length > 0 ? [warning] : [],
  };
}
