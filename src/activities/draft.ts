// Reads what the planner needs, and runs it. A pass and a dry run differ only in where the batch is.
import { ifPossible } from '../common/classify.ts';
import { digest } from '../common/digest.ts';
import { list } from '../common/text.ts';
import type { Partitions } from '../config/settings.ts';
import type { Group } from '../olap/olap.ts';
import { auditStep } from '../planning/audit.ts';
import type { Cell } from '../planning/fingerprint.ts';
import { countAfter, ensureBucketsFit, ensureUsualExpiry, ensureWithinLimit } from '../planning/guards.ts';
import { hashLayout, type Layout, rollingLayout, singleLayout } from '../planning/layout.ts';
import { type GroupLedger, leftovers, shortcutGuard } from '../planning/ledger.ts';
import { lookback } from '../planning/lookback.ts';
import { outline, type Situation } from '../planning/outline.ts';
import { establishOwnership, type Ownership } from '../planning/ownership.ts';
import { rowsToLoad, type StaleRange, type Unit } from '../planning/plan.ts';
import { planUnits } from '../planning/planner.ts';
import { END, EVERYTHING, point } from '../planning/ranges.ts';
import { fineFrom, ticksOf } from '../planning/resolution.ts';
import { tooMany } from '../planning/sizing.ts';
import { sliceOf } from '../planning/slices.ts';
import type { Quirks } from '../warehouse/control/epoch.ts';
import type { ListedRow } from '../warehouse/control/listed.ts';
import type { Batch } from '../warehouse/control/seal.ts';
import type { Source } from '../warehouse/source.ts';
import type { Pass } from '../workflows/messages.ts';
import { checkAdoptions } from './adoption.ts';
import { planListedGroup } from './listed.ts';
import type { Services } from './services.ts';
import { signatureOf, type Subject, templateOf, uncorrectable } from './subject.ts';

export interface Occasion extends Pick<Pass, 'asOf' | 'audit' | 'confirmDrop'> {
  quirks: Quirks;
  /** The batch that this pass sealed. */
  batch?: Batch;
  /** A dry run takes the rows in staging for the batch. */
  dry?: boolean;
}

export interface Draft {
  /** The ledger with the plan in it. */
  ledger: GroupLedger;
  warnings: string[];
  listed?: ListedRow[];
}

interface Planned {
  units: Unit[];
  listed?: ListedRow[];
  warnings?: string[];
}

export const settingsChanged = ({ installed, ledger }: Subject): boolean =>
  ledger.settings !== digest(installed.settings);

/** Refuses a group that must not be touched, without reading its table. */
export function groundwork(
  subject: Subject,
  source: Source,
  occasion: Pick<Pass, 'asOf' | 'confirmDrop'>,
): Ownership & { layout: Layout } {
  const { group, installed } = subject;
  const { partitions } = installed.settings;
  if (partitions.kind === 'rolling' && partitions.grain !== 'all' && !partitions.retention)
    ensureWithinLimit(Infinity, group.capabilities.partitionLimit);
  if (partitions.kind === 'hash') ensureBucketsFit(partitions.count, group.capabilities.partitionLimit);
  const ownership = ownershipOf(installed.settings, group, source, occasion.asOf);
  if (!occasion.confirmDrop) ensureUsualExpiry(ownership.pieces, ownership.layout, settingsChanged(subject));
  return ownership;
}

export function layoutOf(partitions: Partitions, source: Source, asOf: number): Layout {
  if (partitions.kind === 'rolling') return rollingLayout(source.axis, partitions, source.calendar!, asOf);
  return partitions.kind === 'hash' ? hashLayout(source.axis, partitions.count) : singleLayout();
}

/** Needs no control table, so it can run before `apply`. */
export function ownershipOf(
  settings: Subject['installed']['settings'],
  group: Subject['group'],
  source: Source,
  asOf: number,
): Ownership & { layout: Layout } {
  const { partitions, replaces, ignores } = settings;
  templateOf(settings, group);
  const layout = layoutOf(partitions, source, asOf);
  const adopts = settings.adopts.map(({ name, from = -END, to = END }) => ({
    name,
    ...ticksOf({ from, to }, source.calendar),
  }));
  return { ...establishOwnership(group.partitions, layout, { adopts, replaces, ignores }), layout };
}

export async function draftPlan(services: Services, subject: Subject, occasion: Occasion): Promise<Draft> {
  const { installed, ledger, group, source } = subject;
  const { settings } = installed;
  const audit =
    occasion.audit && source ? auditStep(ledger.records, ledger.auditCursor, services.limits.auditRows) : undefined;
  const {
    units,
    listed,
    warnings = [],
  }: Planned = source
    ? await planRanges(services, subject, source, occasion, audit?.stale ?? [])
    : await planListedGroup(services.warehouse, installed, subject);
  const partitions = countAfter(group.partitions, units);
  if (units.length > 0) ensureWithinLimit(partitions, group.capabilities.partitionLimit);

  const guard = shortcutGuard(ledger, group.partitions);
  const present = new Set(group.partitions.map((partition) => partition.name.toLowerCase()));
  const pending = units.map((unit, i) => guard({ ...unit, id: `${ledger.revision}.${i}` }));
  for (const put of pending.flatMap((unit) => unit.puts)) {
    const large = put.method === 'rebuild' && rowsToLoad(put) >= (settings.indexSeparatelyFrom ?? Infinity);
    if (large) put.process ??= 'DataThenIndexes';
  }
  // A vanished partition's record goes now: the units, or their leftovers, stand for its rows.
  const records = ledger.records.filter((record) => present.has(record.name.toLowerCase()));
  const progress = audit && { auditCursor: audit.next === END ? -END : audit.next, audited: audit.next === END };
  return {
    ledger: {
      ...ledger,
      ...progress,
      records,
      units: pending,
      signature: signatureOf(group),
      settings: digest(settings),
      asOf: occasion.asOf,
    },
    warnings: [...warnings, ...warningsFor(subject, group, partitions)],
    listed,
  };
}

async function planRanges(
  services: Services,
  subject: Subject,
  source: Source,
  occasion: Occasion,
  audit: StaleRange[],
): Promise<Planned> {
  const {
    installed: { settings },
    ledger,
    marks,
    group,
  } = subject;
  const { layout, ...ownership } = groundwork(subject, source, occasion);
  const rolling = settings.partitions.kind === 'rolling' ? settings.partitions : undefined;
  const fine = fineFrom(
    rolling,
    layout,
    ownership.pieces.map((piece) => piece.mark),
  );

  // The batch's marks go with the first plan, so no later round can append it again.
  const own = marks.filter((mark) => occasion.batch && mark.batch === occasion.batch.name);
  const copy = occasion.dry ? source.staging?.sql : own.length > 0 ? occasion.batch?.copy : undefined;
  const appendable = source.appendable && group.capabilities.append;
  const surveying =
    copy && (appendable || occasion.dry) ? source.survey([EVERYTHING], fine, copy) : Promise.resolve([]);
  const incoming: Cell[] = (await (occasion.dry ? ifPossible(surveying) : surveying)) ?? [];
  const covered = new Set(appendable && occasion.batch?.faithful ? own : []);
  // Nothing is on record for a partition being adopted, so no fingerprint would show that it lacks sealed rows.
  const reason = ownership.pieces.some((piece) => piece.adopting) ? 'adopted, with new rows' : undefined;
  const sealed = (range: StaleRange): StaleRange => ({ ...range, reason: range.reason ?? reason });
  // A trigger may have given the batch's rows other dates than its copy shows.
  const compares = settings.lookback ?? (!settings.staging || occasion.batch?.faithful === false);
  const since = Math.min(occasion.asOf, ledger.asOf ?? Infinity);
  const { misdescribed, warnings } = await checkAdoptions(services.warehouse, source, ownership.pieces);

  const situation: Situation = {
    ...ownership,
    layout,
    records: ledger.records,
    batch: appendable ? incoming : [],
    stale: [
      ...marks.filter((mark) => !covered.has(mark)).map((mark) => (mark.batch ? sealed(mark) : mark)),
      ...leftovers(ledger),
      ...audit,
      ...(appendable ? [] : incoming.map((cell) => sealed(point(cell.tick)))),
      ...(settingsChanged(subject) ? [EVERYTHING] : []),
      ...(compares ? [lookback(source.calendar, settings.lookback, since, ledger.records)] : []),
      ...misdescribed,
    ],
    queryFor: (range) => source.queryFor(range),
    sliceFor: (slot) => sliceOf(slot.period, settings.slice ?? {}),
  };
  const shape = outline(situation);
  const cells = shape.survey.ranges.length > 0 ? await source.survey(shape.survey.ranges, fine) : [];
  const unmoved = occasion.dry ? incoming.filter((cell) => shape.survey.touches(point(cell.tick))) : [];
  const limited = group.capabilities.partitionLimit !== undefined;
  // In the schema's order a merge frees its sources' places only after every Create.
  const noMerge = occasion.quirks.noMerge || (limited && occasion.quirks.schemaOrder);
  const units = planUnits(
    {
      ...situation,
      cells: [...cells, ...unmoved].sort((a, b) => a.tick - b.tick),
      prefix: settings.prefix ?? group.name,
      batchQueryFor: (range) => source.batchQueryFor(copy!, range),
      canMerge: source.appendable && group.capabilities.merge && !noMerge,
      atomic: limited,
    },
    shape,
  );
  return { units, warnings };
}

function warningsFor(subject: Subject, group: Group, partitions: number): string[] {
  const measures = uncorrectable(subject.installed.settings, group).map((measure) => measure.name);
  return [
    tooMany(partitions, subject.installed.settings.partitions),
    measures.length > 0 &&
      settingsChanged(subject) &&
      `Signed rows cannot correct ${list(measures)}, so partitions are rebuilt from netted rows, and never appended to.`,
  ].filter((warning) => warning !== false);
}
