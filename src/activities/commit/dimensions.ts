import pLimit from 'p-limit';
import type { DimensionProcessType, Group, Model } from '../../olap/olap.ts';
import type { DatabaseState } from '../../warehouse/control/epoch.ts';
import type { Db } from '../../warehouse/db.ts';
import { fingerprintOf } from '../../warehouse/fingerprints.ts';

export interface DimensionWork {
  id: string;
  name: string;
  type: DimensionProcessType;
  /** Of its source, read before the load. */
  fingerprint?: string;
}

export interface Occasion {
  /** Groups whose dimensions are compared with their sources. */
  checked: Group[];
  /** Those of them that are about to load facts. */
  loading: Group[];
  /** Configured groups. A Tabular table that is one of them is never refreshed as a dimension too. */
  managed: Group[];
  /** A fact named a key that the dimension lacks, whatever the fingerprint says. */
  force?: boolean;
}

const AT_ONCE = 4;

/** Processes what is unprocessed, and updates what has changed, or may have. */
export async function dueDimensions(
  db: Db,
  model: Model,
  state: DatabaseState,
  occasion: Occasion,
): Promise<DimensionWork[]> {
  const [checked, loading] = [new Set(occasion.checked), new Set(occasion.loading)];
  const limit = pLimit(AT_ONCE);
  const due = model.dimensions
    .filter(({ group }) => !group || !occasion.managed.includes(group))
    .map(async ({ id, name, processed, sources, usedBy }): Promise<DimensionWork[]> => {
      const ordered = state.ordered[id] as DimensionProcessType | undefined;
      if (state.dimensionsFailed[id] || (!ordered && !usedBy.some((group) => checked.has(group)))) return [];
      const fingerprint = sources && (await limit(() => fingerprintOf(db, sources)));
      const changed =
        fingerprint === undefined ? usedBy.some((group) => loading.has(group)) : fingerprint !== state.fingerprints[id];
      if (!processed || ordered === 'Full') return [{ id, name, fingerprint, type: 'Full' }];
      // ProcessAdd without a binding of its own, and ProcessDefault, would miss edits that an update finds.
      if (changed || occasion.force || (ordered && ordered !== 'Indexes'))
        return [{ id, name, fingerprint, type: 'Update' }];
      return ordered ? [{ id, name, fingerprint, type: ordered }] : [];
    });
  return (await Promise.all(due)).flat();
}
