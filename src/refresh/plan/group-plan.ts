// Plans one measure group of any kind. A pass and a dry run differ only in whether the new rows are still in staging.
import { digest } from '../../common/digest.ts';
import { fold, list } from '../../common/text.ts';
import type { ListedRow } from '../../ledger/listed.ts';
import { auditStep } from '../../planning/audit.ts';
import { countAfter, ensureWithinLimit } from '../../planning/guards.ts';
import { type Coverage, type GroupLedger, shortcutGuard } from '../../planning/ledger.ts';
import { rowsToLoad } from '../../planning/plan.ts';
import { END, EVERYTHING } from '../../planning/ranges.ts';
import { tooMany } from '../../planning/sizing.ts';
import { asksToCompareAll } from '../../planning/stale.ts';
import type { Services } from '../../services/services.ts';
import { frozenIn } from '../check/unmanaged.ts';
import { findUncorrectable, type GroupSnapshot, signPartitions } from '../group-snapshot.ts';
import { chooseStrategy } from '../strategy.ts';
import { planLinks } from './links.ts';
import { settingsChanged } from './ownership.ts';
import type { PlanOptions } from './planned.ts';

export interface GroupPlan {
  /** The ledger with the plan in it. */
  ledger: GroupLedger;
  warnings: string[];
  coverage?: Coverage;
  listed?: ListedRow[];
}

/** A request, `cubekeeper verify` or a check has asked for every period to be compared. */
export function comparesEverything({ installed, staleRanges }: GroupSnapshot): boolean {
  return installed.foundDifference !== undefined || staleRanges.some(asksToCompareAll);
}

export async function planGroup(services: Services, snapshot: GroupSnapshot, options: PlanOptions): Promise<GroupPlan> {
  const { installed, ledger, group, kind } = snapshot;
  const { settings } = installed;
  const whole = comparesEverything(snapshot);
  const step = options.audit
    ? auditStep(kind === 'ranged' ? ledger.records : [], ledger.auditCursor, services.limits.auditRows)
    : undefined;
  const startsAudit = options.audit && ledger.auditCursor === -END;
  const links = await planLinks(services.warehouse, installed.key, group, { dry: options.dry, audit: startsAudit });
  const asked = [...(step?.stale ?? []), ...(whole ? [EVERYTHING] : []), ...links.stale];
  const planned = await chooseStrategy(services, snapshot).plan(options, { asked, relinked: links.stale });
  const { changeSets, listed, warnings = [] } = planned;
  const partitions = countAfter(group.partitions, changeSets);
  if (changeSets.length > 0) ensureWithinLimit(partitions, group.capabilities.partitionLimit);

  const guard = shortcutGuard(ledger, group.partitions, options.epoch);
  const pending = changeSets.map((changeSet, i) => guard({ ...changeSet, id: `${ledger.revision}.${i}` }));
  for (const put of pending.flatMap((changeSet) => changeSet.puts)) {
    const large = put.method === 'rebuild' && rowsToLoad(put) >= (settings.indexSeparatelyFrom ?? Infinity);
    if (large) put.process ??= 'DataThenIndexes';
  }
  // A vanished partition's record goes now: the change sets that were just planned account for its rows.
  const frozen = frozenIn(group, settings);
  const present = new Set(group.partitions.filter((each) => !frozen.has(each)).map(({ name }) => fold(name)));
  const isPresent = ({ name }: { name: string }): boolean => present.has(fold(name));
  const endsAudit = step?.next === END;
  return {
    ledger: {
      ...ledger,
      ...(step && { auditCursor: endsAudit ? -END : step.next }),
      audited: ledger.audited || endsAudit || whole,
      bypassed: planned.bypassed || (ledger.bypassed && !startsAudit),
      records: ledger.records.filter(isPresent),
      unverified: ledger.unverified.filter(isPresent),
      changeSets: pending,
      signature: signPartitions(group),
      settings: digest(settings),
      asOf: options.asOf,
    },
    warnings: [...warnings, ...links.warnings, ...warningsFor(snapshot, partitions)],
    coverage: ledger.audited || endsAudit || whole ? 'compared' : planned.coverage,
    listed,
  };
}

function warningsFor(snapshot: GroupSnapshot, partitions: number): string[] {
  const measures = findUncorrectable(snapshot.installed.settings, snapshot.group).map((measure) => measure.name);
  return [
    tooMany(partitions, snapshot.installed.settings.partitions),
    measures.length > 0 &&
      settingsChanged(snapshot) &&
      `Signed rows cannot correct ${list(measures)}, so partitions are rebuilt from netted rows, and never appended to.`,
  ].filter((warning) => warning !== false);
}
