// The cube's totals against the warehouse, on demand. It changes no partition, and takes no range from the ledger.
import pLimit from 'p-limit';
import { failureIn } from '../common/classify.ts';
import { badInput } from '../common/failure.ts';
import { fold, groupLabel, list } from '../common/text.ts';
import type { PassInput, Problem } from '../contracts/passes.ts';
import { type InstalledGroup, noteFoundDifference } from '../ledger/groups.ts';
import { readListed } from '../ledger/listed.ts';
import { type BoundPartition, toBinding } from '../planning/listed.ts';
import { holdsNothing, isOurs, named } from '../planning/ownership.ts';
import { END, type Range, RangeSet } from '../planning/ranges.ts';
import { describeDifferences, type Reading, readMeasure } from '../planning/readings.ts';
import { addTotals, hasColumns, type Totals } from '../planning/totals.ts';
import {
  findCheckedMeasures,
  listColumns,
  readCubeTotals,
  totalBinding,
  whyNotChecked,
} from '../refresh/check/measures.ts';
import { frozenIn, queriedShares, recordedShares } from '../refresh/check/unmanaged.ts';
import { type ListedSnapshot, type RangedSnapshot, readGroupSnapshot } from '../refresh/group-snapshot.ts';
import { buildSelect, listedPartitions } from '../refresh/plan/listed-rows.ts';
import { adoptedRanges, buildLayout } from '../refresh/plan/ownership.ts';
import { databasesFor, installedGroups, selectGroups } from '../services/selection.ts';
import type { Services } from '../services/services.ts';
import type { Db } from '../warehouse/db.ts';
import { explained } from '../warehouse/partition-query.ts';

type Comparison = Pick<Reading, 'measure' | 'cube' | 'table' | 'equal'>;

export interface GroupComparison {
  database: string;
  group: string;
  status: 'equal' | 'different' | 'not compared';
  measures: Comparison[];
  /** What was left out, and why. */
  notCompared: string[];
  stagedRows: number;
  problem?: Problem;
}

type Findings = Partial<Pick<GroupComparison, 'measures' | 'notCompared' | 'stagedRows' | 'problem'>>;

/** Each comparison reads a whole fact table. */
const AT_ONCE = 4;

export async function compareGroups(services: Services, input: PassInput): Promise<GroupComparison[]> {
  const selected: { installed: InstalledGroup; active: boolean }[] = [];
  for (const database of databasesFor(services.config, input)) {
    const all = await installedGroups(services, database);
    const inactive = new Set(all.filter((each) => !each.active).map((each) => each.key));
    const candidates = all.map((each) => ({ ...each, active: true }));
    const { groups } = selectGroups(candidates, await services.olap(database).readModel(), input);
    selected.push(...groups.map((installed) => ({ installed, active: !inactive.has(installed.key) })));
  }
  const compare = async ({ installed, active }: (typeof selected)[number]): Promise<GroupComparison> => {
    const group = groupLabel(installed);
    const failed = (error: unknown): Findings => {
      const { kind, message } = failureIn(group, error);
      return { problem: { kind, message } };
    };
    const findings = active ? await compareGroup(services, installed).catch(failed) : undefined;
    const found = { measures: [], notCompared: active ? [] : ['it is inactive'], stagedRows: 0, ...findings };
    const verdict = found.measures.every((each) => each.equal) ? 'equal' : 'different';
    if (found.measures.length > 0) await noteVerdict(services, installed, describeDifferences(found.measures));
    return {
      database: installed.database,
      group,
      status: found.measures.length > 0 ? verdict : 'not compared',
      ...found,
    };
  };
  const limit = pLimit(AT_ONCE);
  return Promise.all(selected.map((each) => limit(compare, each)));
}

/** A difference fails the group's status, and has its next pass compare every period. */
async function noteVerdict({ warehouse }: Services, installed: InstalledGroup, differences: string): Promise<void> {
  const message = differences ? `${groupLabel(installed)}: "cubekeeper verify" found that ${differences}.` : undefined;
  if (message === installed.foundDifference) return;
  await warehouse.transaction((tx) => noteFoundDifference(tx, installed.key, message));
}

async function compareGroup(services: Services, installed: InstalledGroup): Promise<Findings> {
  const { warehouse } = services;
  const snapshot = await readGroupSnapshot(services, installed);
  const { source, group, ledger } = snapshot;
  const stagedRows = (await source?.stagedRows()) ?? 0;
  if (!group.partitions.some((each) => each.processed))
    return { stagedRows, notCompared: ['no partition is processed'] };
  const [frozen, ignored] = [frozenIn(group, installed.settings), named(group.partitions, installed.settings.ignores)];
  const foreign = group.partitions.filter(
    (each) => each.processed && (frozen.has(each) || !isOurs(each)) && !holdsNothing(each),
  );
  const others = snapshot.kind === 'ranged' ? foreign : [];
  const candidates = findCheckedMeasures(group, source?.outputColumns);
  const queried = async (): Promise<number[] | undefined> =>
    others.every((each) => ignored.has(each)) ? queriedShares(warehouse, group, others, candidates) : undefined;
  const shares = recordedShares(ledger.unmanaged, others, candidates) ?? (await queried());
  if (!shares) {
    const names = list(others.map((each) => `"${each.name}"`));
    return { stagedRows, notCompared: [`its totals include partitions that cubekeeper does not manage: ${names}`] };
  }

  const table =
    snapshot.kind === 'ranged'
      ? await snapshot.source.total(retained(snapshot))
      : await totalListed(warehouse, snapshot);
  const checked = candidates.filter((each) => hasColumns(table, listColumns([each])));
  const cube = await readCubeTotals(services.olap(installed.database), group, checked);
  const measures = checked.map((each, i): Comparison => {
    const reading = readMeasure(each, cube[i]!, table, { besides: shares[candidates.indexOf(each)] });
    return { measure: reading.measure, cube: reading.cube, table: reading.table, equal: reading.equal };
  });
  const left = group.measures.filter(({ name }) => !measures.some((each) => each.measure === name));
  return { stagedRows, measures, notCompared: left.map((measure) => `${measure.name}: ${whyNotChecked(measure)}`) };
}

/** The partitions' ranges and every retained gap between them, apart, since a query may group within each. */
function retained({ installed: { settings }, group, ledger, source }: RangedSnapshot): Range[] {
  // A pass as of a time to come must not hide the periods that it let expire.
  const { keyId, keepFrom } = buildLayout(settings.partitions, source, Math.min(ledger.asOf ?? Infinity, Date.now()));
  const tags = group.partitions.filter(isOurs).flatMap(({ tag }) => (tag.keyId === keyId ? [tag] : []));
  const frozen = new RangeSet(adoptedRanges(settings, source).filter((each) => each.frozen));
  const ranges: Range[] = [];
  let reached = -END;
  for (const tag of [...tags.sort((a, b) => a.from - b.from), { from: END, to: END }]) {
    const gap = { from: Math.max(reached, keepFrom), to: tag.from };
    ranges.push(gap, { from: Math.max(reached, tag.from), to: tag.to });
    reached = Math.max(reached, tag.to);
  }
  return ranges.flatMap((range) => frozen.gapsIn(range));
}

/** What the list asks for, and what any other processed partition reads. */
async function totalListed(db: Db, { group, names }: ListedSnapshot): Promise<Totals> {
  const rows = listedPartitions(await readListed(db, names), group).filter(
    (row) => !row.requiresDrop && row.processType !== 'Clear',
  );
  const listed = new Set(rows.map((row) => fold(row.name)));
  const others: BoundPartition[] = group.partitions.filter((each) => each.processed && !listed.has(fold(each.name)));
  const parts: Totals[] = [];
  for (const { name, binding } of [...rows.map((row) => ({ name: row.name, binding: toBinding(row) })), ...others]) {
    if (!binding) throw badInput(`partition "${name}" is bound to neither a query nor a table, so it cannot be read.`);
    const totals = await totalBinding(db, group, binding);
    if (totals) parts.push(totals);
    else {
      await explained(`the query of partition "${name}"`, db.columns(buildSelect(db, binding)));
      throw badInput(`the query of partition "${name}" fails in the warehouse.`);
    }
  }
  return addTotals(parts);
}
