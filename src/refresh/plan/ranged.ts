// Plans a group whose partitions are ranges of one table: finds what is stale, reads that much of the table, and plans.
import { ifPossible } from '../../common/classify.ts';
import { sum } from '../../common/collections.ts';
import { list } from '../../common/text.ts';
import { addUpAlike, expectedIn, miscounted, rowsIn, unsurveyed } from '../../planning/accounting.ts';
import { diffPartitions, type PartitionDiff, type PlanInput } from '../../planning/diff.ts';
import type { Fingerprint, PeriodFingerprint } from '../../planning/fingerprint.ts';
import type { Coverage } from '../../planning/ledger.ts';
import { lookback } from '../../planning/lookback.ts';
import {
  describeLoss,
  ensureAdoptedKeepRows,
  HeldBack,
  isUnusualLoss,
  outputRows,
  rowsBeforeAndAfter,
  tableRows,
} from '../../planning/loss.ts';
import type { ChangeSet, StaleRange } from '../../planning/plan.ts';
import { planChangeSets } from '../../planning/planner.ts';
import { END, EVERYTHING, overlaps, point, type Range } from '../../planning/ranges.ts';
import { fineFrom } from '../../planning/resolution.ts';
import { buildSlice } from '../../planning/slices.ts';
import { findStale, type Incoming, isRoutine, type NotedRange, type StaleEvidence } from '../../planning/stale.ts';
import type { Services } from '../../services/services.ts';
import type { Source } from '../../warehouse/source.ts';
import type { RangedSnapshot } from '../group-snapshot.ts';
import { checkAdoptions } from './adoption.ts';
import { buildLayout, checkOwnership, settingsChanged } from './ownership.ts';
import type { Planned, PlanOptions } from './planned.ts';
import { ensureTableHasRows } from './surplus.ts';

/** `asked` is what an audit, a request or a failed check wants looked at. */
export async function planRanges(
  services: Services,
  snapshot: RangedSnapshot,
  options: PlanOptions,
  asked: StaleRange[],
): Promise<Planned> {
  const { ledger, staleRanges, group, source } = snapshot;
  const { settings } = snapshot.installed;
  const { layout, ...ownership } = checkOwnership(snapshot, options);
  const rolling = settings.partitions.kind === 'rolling' ? settings.partitions : undefined;
  const bounds = [...ownership.managed, ...ownership.frozen].map((partition) => partition.tag);
  const quarterHoursFrom = fineFrom(rolling, layout, bounds);

  const { copy, ...incoming } = await readIncoming(snapshot, options, quarterHoursFrom);
  const evidence: StaleEvidence = {
    ledger,
    noted: staleRanges,
    asked,
    incoming,
    adopting: ownership.managed.some((partition) => partition.adopting),
    settingsChanged: settingsChanged(snapshot),
    lookback: chooseLookback(snapshot, options),
    revived: { from: layout.keepFrom, to: lastKeptFrom(snapshot) },
  };
  const { misdescribed, warnings } = await checkAdoptions(services.warehouse, source, ownership.managed);
  const input: PlanInput = {
    ...ownership,
    layout,
    records: ledger.records,
    sealedRows: incoming.appendable ? incoming.periods : [],
    stale: [...findStale(evidence), ...misdescribed],
    queryFor: (range) => source.queryFor(range),
    sliceFor: (slot) => buildSlice(slot.period, settings.slice ?? {}),
  };
  const { diff, periods, coverage } = await readTable(source, input, {
    quarterHoursFrom,
    routine: isRoutine(evidence),
    moved: options.dry ? [] : incoming.periods,
  });
  const unmoved = options.dry ? incoming.periods.filter((period) => diff.survey.touches(point(period.tick))) : [];
  const limited = group.capabilities.partitionLimit !== undefined;
  // In the schema's order a merge frees its sources' places only after every Create.
  const noMerge = options.behaviours.noMerge || (limited && options.behaviours.schemaOrder);
  const changeSets = planChangeSets(
    {
      ...input,
      periods: [...periods, ...unmoved].sort((a, b) => a.tick - b.tick),
      prefix: settings.prefix ?? group.name,
      sealedQueryFor: (range) => source.sealedQueryFor(copy!, range),
      canMerge: source.appendable && group.capabilities.merge && !noMerge,
      atomic: limited,
    },
    diff,
  );
  if (!source.surveysOutput) await addOutputTotals(source, changeSets);
  if (!options.confirmDrop) {
    await ensureUsualLoss(source, input, diff, changeSets);
    await ensureTableHasRows(services, snapshot, ownership, changeSets);
  }
  return {
    changeSets,
    coverage,
    bypassed: isBypassed(snapshot, options, diff, periods, { ...incoming, copy }),
    warnings: [...warnings, ...lateForFrozen(input, staleRanges)],
  };
}

/**
 * Whether rows may yet reach the query's output by another way than staging. ETL may still be refilling a table that
 * has lost rows, and a join that has left out staged rows may find their members later.
 */
function isBypassed(
  { ledger, source }: RangedSnapshot,
  { sealed }: PlanOptions,
  { survey, keepFrom }: PartitionDiff,
  periods: PeriodFingerprint[],
  incoming: Incoming & { copy?: string },
): boolean {
  const recorded = ledger.records.filter((record) => record.from >= keepFrom && survey.touches(record));
  const moved = incoming.periods.filter(({ tick }) => survey.touches(point(tick)));
  if (rowsIn(periods) < sum(recorded, tableRows) + rowsIn(moved)) return true;
  return source.joins && incoming.copy !== undefined && rowsIn(incoming.periods) < (sealed?.rows ?? 0);
}

/** Fingerprints the sealed rows. `copy` is the table that holds just those. */
async function readIncoming(
  { source, group, staleRanges }: RangedSnapshot,
  { sealed, dry }: PlanOptions,
  quarterHoursFrom: number,
): Promise<Incoming & { copy?: string }> {
  const incoming = {
    seal: sealed?.name,
    appendable: source.appendable && group.capabilities.append,
    faithful: sealed?.faithful ?? true,
  };
  if (dry) {
    const copy = source.staging?.sql;
    return {
      ...incoming,
      copy,
      periods: (copy && (await ifPossible(source.survey([EVERYTHING], quarterHoursFrom, copy)))) || [],
    };
  }
  // The first plan clears the seal's stale ranges, so no later round can append the same rows again.
  const copy = sealed && staleRanges.some(({ seal }) => seal === sealed.name) ? sealed.copy : undefined;
  return {
    ...incoming,
    copy,
    periods: copy && source.appendable ? await source.survey([EVERYTHING], quarterHoursFrom, copy) : [],
  };
}

/** Staging tells of every new row, unless a trigger has given rows other dates than their copy shows. */
function chooseLookback({ installed, ledger, source }: RangedSnapshot, options: PlanOptions): Range | undefined {
  const { settings } = installed;
  if (!settings.lookback && settings.staging && options.sealed?.faithful !== false) return undefined;
  return lookback(source.calendar, settings.lookback, Math.min(options.asOf, ledger.asOf ?? Infinity), ledger.records);
}

/** Where retention began in the last pass. */
function lastKeptFrom({ installed, ledger, source }: RangedSnapshot): number {
  return ledger.asOf === undefined ? -END : buildLayout(installed.settings.partitions, source, ledger.asOf).keepFrom;
}

/**
 * Reads the checksums of what is stale, and the totals of the rest of the table. A `routine` pass skips the rest, as long
 * as the stale ranges hold just what the ledger says plus the `moved` rows.
 */
async function readTable(
  source: Source,
  input: PlanInput,
  { quarterHoursFrom, routine, moved }: { quarterHoursFrom: number; routine: boolean; moved: PeriodFingerprint[] },
): Promise<{ diff: PartitionDiff; periods: PeriodFingerprint[]; coverage?: Coverage }> {
  let diff = diffPartitions(input);
  // Only a query that works row by row tells what the moved rows add to a partition that is rebuilt.
  if (routine && (source.appendable || diff.survey.ranges.length === 0)) {
    const periods = await source.survey(diff.survey.ranges, quarterHoursFrom);
    if (addUpAlike(periods, expectedIn(diff.survey.ranges, diff, moved))) return { diff, periods };
  }
  const rest = unsurveyed(input, diff);
  const expected = expectedIn(rest, diff, moved);
  if (rest.length > 0 && !addUpAlike([await totalTable(source, rest)], expected)) {
    const found: Range[] = miscounted(diff, expected, await source.countPeriods(rest, quarterHoursFrom));
    diff = diffPartitions({ ...input, stale: [...input.stale, ...found] });
  }
  return {
    diff,
    periods: await source.survey(diff.survey.ranges, quarterHoursFrom),
    coverage: rest.length > 0 ? 'counted' : 'compared',
  };
}

/** One ungrouped query. Sums show what cancels out in a count, such as one row that has left and one that has come. */
async function totalTable(source: Source, ranges: Range[]): Promise<Pick<Fingerprint, 'rows' | 'totals'>> {
  if (!source.surveysOutput) return { rows: await source.count(ranges) };
  const totals = await source.total(ranges);
  return { rows: totals.rows, totals };
}

/** Rows that expire are no loss. */
async function ensureUsualLoss(
  source: Source,
  input: PlanInput,
  diff: PartitionDiff,
  changeSets: ChangeSet[],
): Promise<void> {
  const partitions = [...diff.fitting, ...diff.misfits, ...input.replaced].filter((each) => each.processed);
  const loaded = partitions.flatMap((partition) => diff.findRecord(partition) ?? []);
  ensureAdoptedKeepRows(loaded, changeSets);
  const oldest = input.replaced.length > 0 ? -END : Math.min(...loaded.map(({ from }) => from));
  for (const countRows of [tableRows, outputRows]) {
    const { before, after } = rowsBeforeAndAfter(loaded, changeSets, countRows);
    if (!isUnusualLoss(before, after)) continue;
    const expired = [{ from: oldest, to: diff.keepFrom }];
    const left = after + (countRows === tableRows ? await source.count(expired) : (await source.total(expired)).rows);
    if (isUnusualLoss(before, left)) throw new HeldBack(describeLoss(before, left));
  }
}

/** A survey cannot total a query that mixes dates, so each partition's query is run by itself. */
async function addOutputTotals(source: Source, changeSets: ChangeSet[]): Promise<void> {
  const puts = changeSets.flatMap((changeSet) => changeSet.puts);
  const totals = await source.totalEach(puts.map((put) => put.tag));
  for (const [i, put] of puts.entries()) put.contents = { ...put.contents, totals: totals[i] };
}

function lateForFrozen({ frozen }: PlanInput, noted: NotedRange[]): string[] {
  const sealed = noted.filter(({ seal }) => seal);
  const names = frozen.filter(({ tag }) => sealed.some((range) => overlaps(tag, range))).map(({ name }) => `"${name}"`);
  return names.length > 0
    ? [`Staged rows are dated within the frozen ${list(names)}. They are in the table, and not in the cube.`]
    : [];
}
