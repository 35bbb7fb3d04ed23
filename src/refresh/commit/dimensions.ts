// Which dimensions go in the next Batch, and how each is processed.
import pLimit from 'p-limit';
import { ifPossible } from '../../common/classify.ts';
import { type Dimension, type Group, isLoadedAsGroup, type Model, type Olap } from '../../olap/olap.ts';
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
  { warehouse, olap }: { warehouse: Db; olap: Olap },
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
      const requested = state.requestedTypes[id];
      if (state.dimensionsFailed[id] || (!requested && !usedBy.some((group) => checked.has(group)))) return [];
      const fingerprint = sources && (await limit(() => fingerprintSources(warehouse, sources)));
      const loaded = state.loaded[id];
      // Another stamp means a restore, or someone else's processing, and then the fingerprint says nothing.
      const changed =
        (loaded !== undefined && loaded.stamp !== stamp) ||
        (fingerprint ? fingerprint.digest !== state.fingerprints[id] : usedBy.some((group) => loading.has(group)));
      const guarded = async (type: DimensionProcessType): Promise<DimensionWork[]> => {
        const heldBack = check.confirmDrop
          ? undefined
          : await describeShrunkSource(olap, dimension, state, fingerprint);
        return [{ id, name, fingerprint, heldBack, type }];
      };
      if (!processed || requested === 'Full') return guarded('Full');
      // ProcessAdd without a binding of its own, and ProcessDefault, would miss edits that an update finds.
      if (changed || check.force || (requested && requested !== 'Indexes')) return guarded('Update');
      if (!loaded) check.onUnrecorded?.(dimension, fingerprint);
      return requested ? [{ id, name, fingerprint, type: requested }] : [];
    });
  return (await Promise.all(due)).flat();
}

/** A member that an update removes takes its facts out of every report, even if it comes back a minute later. */
export async function describeShrunkSource(
  olap: Olap,
  dimension: Dimension,
  { loaded }: DatabaseState,
  source: SourcesFingerprint | undefined,
): Promise<string | undefined> {
  if (!dimension.processed || !source) return undefined;
  let [before, after] = [loaded[dimension.id]?.rows, source.rows];
  // With nothing on record, the server's members are compared with the largest table, which has the key attribute.
  if (before?.length !== after.length)
    [before, after] = [[(await ifPossible(olap.countMembers(dimension))) ?? 0], [Math.max(...after)]];
  const at = before.findIndex((rows, i) => isUnusualLoss(rows, after[i]!));
  return at < 0 ? undefined : describeLoss(before[at]!, after[at]!);
}
