import pLimit from 'p-limit';
import { type Dimension, type Group, isLoadedAsGroup, type Model } from '../../olap/olap.ts';
import type { DatabaseState } from '../../planning/database-state.ts';
import { describeLoss, isUnusualLoss } from '../../planning/loss.ts';
import type { DimensionProcessType } from '../../planning/process-type.ts';
import type { Db } from '../../warehouse/db.ts';
import { fingerprintSources, type SourcesFingerprint } from '../../warehouse/fingerprints.ts';

export interface DimensionWork {
  id: string;
  name: string;
  type: DimensionProcessType;
  /** Of its source, read before the load. */
  fingerprint?: SourcesFingerprint;
  /** Why it must not be processed now. */
  heldBack?: string;
}

export interface DimensionCheck {
  /** Groups whose dimensions are compared with their sources. */
  checked: Group[];
  /** Those of them that are about to load facts. */
  loading: Group[];
  /** Every configured group. */
  managed: Group[];
  /** A fact named a key that the dimension lacks, whatever the fingerprint says. */
  force?: boolean;
  confirmDrop?: boolean;
  /** Gets each dimension that is as its source, and has no stamp on record. */
  onUnrecorded?(dimension: Dimension, fingerprint: SourcesFingerprint | undefined): void;
}

const AT_ONCE = 4;

/** Processes what is unprocessed, and updates what has changed, or may have. */
export async function dueDimensions(
  db: Db,
  model: Model,
  state: DatabaseState,
  check: DimensionCheck,
): Promise<DimensionWork[]> {
  const [checked, loading] = [new Set(check.checked), new Set(check.loading)];
  const limit = pLimit(AT_ONCE);
  const due = model.dimensions
    .filter((dimension) => !isLoadedAsGroup(dimension, check.managed))
    .map(async (dimension): Promise<DimensionWork[]> => {
      const { id, name, processed, stamp, sources, usedBy } = dimension;
      const requestedTypes = state.requestedTypes[id];
      if (state.dimensionsFailed[id] || (!requestedTypes && !usedBy.some((group) => checked.has(group)))) return [];
      const fingerprint = sources && (await limit(() => fingerprintSources(db, sources)));
      const loaded = state.loaded[id];
      // Another stamp means a restore, or someone else's processing, and then the fingerprint says nothing.
      const changed =
        (loaded !== undefined && loaded.stamp !== stamp) ||
        (fingerprint ? fingerprint.digest !== state.fingerprints[id] : usedBy.some((group) => loading.has(group)));
      const heldBack =
        processed && !check.confirmDrop ? describeShrunkSource(loaded?.rows, fingerprint?.rows) : undefined;
      if (!processed || requestedTypes === 'Full') return [{ id, name, fingerprint, heldBack, type: 'Full' }];
      // ProcessAdd without a binding of its own, and ProcessDefault, would miss edits that an update finds.
      if (changed || check.force || (requestedTypes && requestedTypes !== 'Indexes'))
        return [{ id, name, fingerprint, heldBack, type: 'Update' }];
      if (!loaded) check.onUnrecorded?.(dimension, fingerprint);
      return requestedTypes ? [{ id, name, fingerprint, type: requestedTypes }] : [];
    });
  return (await Promise.all(due)).flat();
}

/** A member that an update removes takes its facts out of every report, even if it comes back a minute later. */
export function describeShrunkSource(before: number[] = [], after: number[] = []): string | undefined {
  const at = before.length === after.length ? before.findIndex((rows, i) => isUnusualLoss(rows, after[i]!)) : -1;
  return at < 0 ? undefined : describeLoss(before[at]!, after[at]!);
}
