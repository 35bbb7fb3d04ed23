// Reads what the planner needs, and runs it. A pass and a dry run differ only in where the batch is.
import { digest } from '../common/digest.ts';
import { fold, list } from '../common/text.ts';
import { auditStep } from '../planning/audit.ts';
import { countAfter, ensureWithinLimit } from '../planning/guards.ts';
import { type Coverage, type GroupLedger, shortcutGuard } from '../planning/ledger.ts';
import { rowsToLoad, type Unit } from '../planning/plan.ts';
import { contains, END, EVERYTHING } from '../planning/ranges.ts';
import { tooMany } from '../planning/sizing.ts';
import type { ListedRow } from '../warehouse/control/listed.ts';
import type { StaleMark } from '../warehouse/control/stale.ts';
import { frozenIn } from './check/unmanaged.ts';
import { type Occasion, settingsChanged } from './groundwork.ts';
import { planLinks } from './links.ts';
import { planListedGroup } from './listed.ts';
import { planRanges } from './range-plan.ts';
import type { Services } from './services.ts';
import { signatureOf, type Subject, uncorrectable } from './subject.ts';

export interface Draft {
  /** The ledger with the plan in it. */
  ledger: GroupLedger;
  warnings: string[];
  coverage?: Coverage;
  listed?: ListedRow[];
}

interface Planned {
  units: Unit[];
  listed?: ListedRow[];
  warnings?: string[];
  coverage?: Coverage;
}

/** A request, `cubekeeper verify` or a check has asked for every period to be compared. */
export function comparesEverything({ installed, marks }: Subject): boolean {
  const whole = (mark: StaleMark): boolean =>
    !mark.batch && !mark.reason && !mark.partition && contains(mark, EVERYTHING);
  return installed.foundDifference !== undefined || marks.some(whole);
}

export async function draftPlan(services: Services, subject: Subject, occasion: Occasion): Promise<Draft> {
  const { installed, ledger, group, source } = subject;
  const { settings } = installed;
  const whole = comparesEverything(subject);
  const step = occasion.audit
    ? auditStep(source ? ledger.records : [], ledger.auditCursor, services.limits.auditRows)
    : undefined;
  const startsAudit = occasion.audit && ledger.auditCursor === -END;
  const links = await planLinks(services.warehouse, installed.key, group, { dry: occasion.dry, audit: startsAudit });
  const asked = [...(step?.stale ?? []), ...(whole ? [EVERYTHING] : []), ...links.stale];
  const planned: Planned = source
    ? await planRanges(services, subject, source, occasion, asked)
    : await planListedGroup(services.warehouse, subject, links.stale, occasion);
  const { units, listed, warnings = [] } = planned;
  const partitions = countAfter(group.partitions, units);
  if (units.length > 0) ensureWithinLimit(partitions, group.capabilities.partitionLimit);

  const guard = shortcutGuard(ledger, group.partitions, occasion.epoch);
  const pending = units.map((unit, i) => guard({ ...unit, id: `${ledger.revision}.${i}` }));
  for (const put of pending.flatMap((unit) => unit.puts)) {
    const large = put.method === 'rebuild' && rowsToLoad(put) >= (settings.indexSeparatelyFrom ?? Infinity);
    if (large) put.process ??= 'DataThenIndexes';
  }
  // A vanished partition's record goes now: the units, or their leftovers, stand for its rows.
  const frozen = frozenIn(group, settings);
  const present = new Set(group.partitions.filter((each) => !frozen.has(each)).map(({ name }) => fold(name)));
  const isPresent = ({ name }: { name: string }): boolean => present.has(fold(name));
  const endsAudit = step?.next === END;
  return {
    ledger: {
      ...ledger,
      ...(step && { auditCursor: endsAudit ? -END : step.next }),
      audited: ledger.audited || endsAudit || whole,
      records: ledger.records.filter(isPresent),
      unverified: ledger.unverified.filter(isPresent),
      units: pending,
      signature: signatureOf(group),
      settings: digest(settings),
      asOf: occasion.asOf,
    },
    warnings: [...warnings, ...links.warnings, ...warningsFor(subject, partitions)],
    coverage: ledger.audited || endsAudit || whole ? 'compared' : planned.coverage,
    listed,
  };
}

function warningsFor(subject: Subject, partitions: number): string[] {
  const measures = uncorrectable(subject.installed.settings, subject.group).map((measure) => measure.name);
  return [
    tooMany(partitions, subject.installed.settings.partitions),
    measures.length > 0 &&
      settingsChanged(subject) &&
      `Signed rows cannot correct ${list(measures)}, so partitions are rebuilt from netted rows, and never appended to.`,
  ].filter((warning) => warning !== false);
}
