// Plans a group whose partitions are ranges of one table: finds what is stale, reads that much of the table, and plans.
import { ifPossible } from '../common/classify.ts';
import { list } from '../common/text.ts';
import { expectedIn, miscounted, rowsIn, unsurveyed } from '../planning/accounting.ts';
import type { Cell } from '../planning/fingerprint.ts';
import { type Coverage, leftovers } from '../planning/ledger.ts';
import { lookback } from '../planning/lookback.ts';
import { describeLoss, ensureAdoptedKeepRows, HeldBack, isUnusualLoss, rowsBeforeAndAfter } from '../planning/loss.ts';
import { type Outline, outline, type Situation } from '../planning/outline.ts';
import type { StaleRange, Unit } from '../planning/plan.ts';
import { planUnits } from '../planning/planner.ts';
import { END, EVERYTHING, overlaps, point, type Range } from '../planning/ranges.ts';
import { fineFrom } from '../planning/resolution.ts';
import { sliceOf } from '../planning/slices.ts';
import type { Source } from '../warehouse/source.ts';
import { checkAdoptions } from './adoption.ts';
import { ensureTableHasRows } from './check/surplus.ts';
import { groundwork, layoutOf, type Occasion, settingsChanged } from './groundwork.ts';
import type { Services } from './services.ts';
import type { Subject } from './subject.ts';

export interface RangePlan {
  units: Unit[];
  warnings: string[];
  coverage?: Coverage;
}

/** `asked` is what an audit, a request or a failed check wants looked at. */
export async function planRanges(
  services: Services,
  subject: Subject,
  source: Source,
  occasion: Occasion,
  asked: StaleRange[],
): Promise<RangePlan> {
  const { ledger, marks, group } = subject;
  const { settings } = subject.installed;
  const { layout, ...ownership } = groundwork(subject, source, occasion);
  const rolling = settings.partitions.kind === 'rolling' ? settings.partitions : undefined;
  const bounds = [...ownership.pieces, ...ownership.frozen].map((piece) => piece.mark);
  const fine = fineFrom(rolling, layout, bounds);

  // The batch's marks go with the first plan, so no later round can append it again.
  const own = marks.filter((mark) => occasion.batch && mark.batch === occasion.batch.name);
  const copy = occasion.dry ? source.staging?.sql : own.length > 0 ? occasion.batch?.copy : undefined;
  const appendable = source.appendable && group.capabilities.append;
  const surveying =
    copy && (source.appendable || occasion.dry) ? source.survey([EVERYTHING], fine, copy) : Promise.resolve([]);
  const incoming: Cell[] = (await (occasion.dry ? ifPossible(surveying) : surveying)) ?? [];
  const covered = new Set(appendable && occasion.batch?.faithful ? own : []);
  // Nothing is on record for a partition being adopted, so no fingerprint would show that it lacks sealed rows.
  const reason = ownership.pieces.some((piece) => piece.adopting) ? 'adopted, with new rows' : undefined;
  const sealed = (range: StaleRange): StaleRange => ({ ...range, reason: range.reason ?? reason });
  // A trigger may have given the batch's rows other dates than its copy shows.
  const compares = Boolean(settings.lookback ?? (!settings.staging || occasion.batch?.faithful === false));
  const since = Math.min(occasion.asOf, ledger.asOf ?? Infinity);
  // The last pass may have been as of a later time, and have let periods expire that this one keeps.
  const keptFrom = ledger.asOf === undefined ? -END : layoutOf(settings.partitions, source, ledger.asOf).keepFrom;
  const { misdescribed, warnings } = await checkAdoptions(services.warehouse, source, ownership.pieces);

  const situation: Situation = {
    ...ownership,
    layout,
    records: ledger.records,
    batch: appendable ? incoming : [],
    stale: [
      ...marks.filter((mark) => !covered.has(mark)).map((mark) => (mark.batch ? sealed(mark) : mark)),
      ...leftovers(ledger),
      ...asked,
      ...(appendable ? [] : incoming.map((cell) => sealed(point(cell.tick)))),
      ...(settingsChanged(subject) ? [EVERYTHING] : []),
      ...(compares ? [lookback(source.calendar, settings.lookback, since, ledger.records)] : []),
      { from: layout.keepFrom, to: keptFrom },
      ...misdescribed,
    ],
    queryFor: (range) => source.queryFor(range),
    sliceFor: (slot) => sliceOf(slot.period, settings.slice ?? {}),
  };
  const routine = !compares && asked.length === 0 && marks.every((mark) => mark.batch) && ledger.proof?.countedAt;
  const { shape, cells, coverage } = await readTable(source, situation, {
    fine,
    routine: Boolean(routine),
    moved: occasion.dry ? [] : incoming,
  });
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
  if (!occasion.confirmDrop) {
    await ensureUsualLoss(source, situation, shape, units);
    await ensureTableHasRows(services, subject, source, ownership, units);
  }
  if (!source.surveysOutput && !occasion.dry && settings.verify) await addOutputTotals(source, units);
  return {
    units,
    coverage,
    warnings: [
      ...warnings,
      ...lateForFrozen(
        situation,
        marks.filter((mark) => mark.batch),
      ),
    ],
  };
}

/**
 * Reads the checksums of what is stale, and counts the rest of the table. A `routine` staged pass leaves out the count,
 * unless what it reads is not what was loaded and `moved`.
 */
async function readTable(
  source: Source,
  situation: Situation,
  { fine, routine, moved }: { fine: number; routine: boolean; moved: Cell[] },
): Promise<{ shape: Outline; cells: Cell[]; coverage?: Coverage }> {
  let shape = outline(situation);
  if (routine) {
    const cells = await source.survey(shape.survey.ranges, fine);
    const balance = rowsIn(cells) - rowsIn(expectedIn(shape.survey.ranges, shape, moved));
    // Only a query that works row by row tells what the moved rows add.
    if (source.appendable ? balance === 0 : balance >= 0) return { shape, cells };
  }
  const rest = unsurveyed(situation, shape);
  const expected = expectedIn(rest, shape, moved);
  if (rest.length > 0 && (await source.count(rest)) !== rowsIn(expected)) {
    const found: Range[] = miscounted(shape, expected, await source.countCells(rest, fine));
    shape = outline({ ...situation, stale: [...situation.stale, ...found] });
  }
  return {
    shape,
    cells: await source.survey(shape.survey.ranges, fine),
    coverage: rest.length > 0 ? 'counted' : 'compared',
  };
}

/** Rows that expire are no loss. */
async function ensureUsualLoss(source: Source, situation: Situation, shape: Outline, units: Unit[]): Promise<void> {
  const partitions = [...shape.fitting, ...shape.misfits, ...situation.replaced].filter((each) => each.processed);
  const loaded = partitions.flatMap((partition) => shape.recordOf(partition) ?? []);
  ensureAdoptedKeepRows(loaded, units);
  const { before, after } = rowsBeforeAndAfter(loaded, units);
  if (!isUnusualLoss(before, after)) return;
  const oldest = situation.replaced.length > 0 ? -END : Math.min(...loaded.map(({ from }) => from));
  const left = after + (await source.count([{ from: oldest, to: shape.keepFrom }]));
  if (isUnusualLoss(before, left)) throw new HeldBack(describeLoss(before, left));
}

/** A survey cannot total a query that mixes dates, so each partition's query is run by itself. */
async function addOutputTotals(source: Source, units: Unit[]): Promise<void> {
  const puts = units.flatMap((unit) => unit.puts);
  const totals = await source.totalEach(puts.map((put) => put.mark));
  for (const [i, put] of puts.entries()) put.contents = { ...put.contents, totals: totals[i] };
}

function lateForFrozen({ frozen }: Situation, sealed: Range[]): string[] {
  const names = frozen
    .filter(({ mark }) => sealed.some((range) => overlaps(mark, range)))
    .map(({ name }) => `"${name}"`);
  return names.length > 0
    ? [`Staged rows are dated within the frozen ${list(names)}. They are in the table, and not in the cube.`]
    : [];
}
