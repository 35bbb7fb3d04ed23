// A wrong range under `adopts` can leave the totals right today, and double rows at a neighbour's next rebuild.
import { count, list } from '../../common/text.ts';
import type { ManagedPartition } from '../../planning/ownership.ts';
import type { StaleRange } from '../../planning/plan.ts';
import { EVERYTHING } from '../../planning/ranges.ts';
import type { Db } from '../../warehouse/db.ts';
import { countQuery, requoted } from '../../warehouse/fingerprints.ts';
import type { Source } from '../../warehouse/source.ts';

/** A partition is adopted as it stands only if its own query returns the rows of the stated range. */
export async function checkAdoptions(
  db: Db,
  source: Source,
  managed: ManagedPartition[],
): Promise<{ misdescribed: StaleRange[]; warnings: string[] }> {
  const misdescribed: StaleRange[] = [];
  const unchecked: string[] = [];
  for (const { name, query, tag } of managed.filter((partition) => partition.adopting && partition.processed)) {
    const range = { from: tag.from, to: tag.to };
    const own = query === undefined ? source.queryFor(EVERYTHING) : requoted(db.dialect, query);
    const held = await countQuery(db, own);
    if (held === undefined) {
      unchecked.push(`"${name}"`);
      continue;
    }
    const wanted = (await source.total([range])).rows;
    // Two periods may have as many rows as each other. This count needs the query to return the date column.
    const inside = (await countQuery(db, source.sealedQueryFor(`(${own}\n)`, range))) ?? held;
    if (held === wanted && inside === wanted) continue;
    const reason = `its own query returns ${count(held, 'row')}, ${inside} of them in the adopted range, which has ${wanted}`;
    misdescribed.push({ ...range, reason });
  }
  const warning =
    `The warehouse cannot run the query of ${list(unchecked)}, so only the group's totals check the range under ` +
    `adopts. If it may be wrong, run "cubekeeper reprocess".`;
  return { misdescribed, warnings: unchecked.length > 0 ? [warning] : [] };
}
