// The cube's totals against the warehouse, on demand. It writes nothing, and takes no range from the ledger.
import pLimit from 'p-limit';
import { failureIn } from '../common/classify.ts';
import { sum } from '../common/collections.ts';
import { badInput } from '../common/failure.ts';
import { fold, groupLabel, list } from '../common/text.ts';
import type { Measure } from '../olap/olap.ts';
import { bindingOf, type BoundPartition } from '../planning/listed.ts';
import { holdsNothing, isOurs } from '../planning/ownership.ts';
import { END, EVERYTHING, type Range } from '../planning/ranges.ts';
import type { InstalledGroup } from '../warehouse/control/groups.ts';
import { readListed } from '../warehouse/control/listed.ts';
import type { Column, Db } from '../warehouse/db.ts';
import { explained } from '../warehouse/partition-query.ts';
import type { Source } from '../warehouse/source.ts';
import { type Sums, sumsOf } from '../warehouse/sums.ts';
import { findColumn } from '../warehouse/tables.ts';
import type { PassInput, Problem } from '../workflows/messages.ts';
import { layoutOf } from './draft.ts';
import { listedPartitions, selectOf } from './listed.ts';
import { databasesFor, installedGroups, selectGroups } from './selection.ts';
import type { Services } from './services.ts';
import { readSubject, type Subject } from './subject.ts';
import { compareTotals, type Comparison, totalsAreOurs } from './totals.ts';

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

async function compareGroup(services: Services, installed: InstalledGroup): Promise<Findings> {
  const subject = await readSubject(services, installed);
  const { source, group } = subject;
  const stagedRows = (await source?.stagedRows()) ?? 0;
  if (!group.partitions.some((each) => each.processed))
    return { stagedRows, notCompared: ['no partition is processed'] };
  if (source && !totalsAreOurs(subject)) {
    const others = group.partitions.filter((each) => each.processed && !isOurs(each) && !holdsNothing(each));
    const names = list(others.map((each) => `"${each.name}"`));
    return { stagedRows, notCompared: [`its totals include partitions that cubekeeper does not manage: ${names}`] };
  }
  const olap = services.olap(installed.database);
  const measures = source
    ? await compareTotals(olap, subject, source, retained(subject, source))
    : await compareTotals(olap, subject, await listedSource(services.warehouse, subject), []);
  const left = group.measures.filter(({ name }) => !measures.some((each) => each.measure === name));
  return { stagedRows, measures, notCompared: left.map((measure) => `${measure.name}: ${whyNot(measure)}`) };
}

function whyNot({ aggregate, comparable }: Measure): string {
  if (aggregate !== 'Rows' && aggregate !== 'Sum') return `it is a ${aggregate}, and not a row count or a sum`;
  if (!comparable) return 'an expression, the MDX script or a default member may change its total';
  return 'it is not bound to a numeric column of the query';
}

/** The partitions' ranges and every retained gap between them, apart, since a query may group within each. */
function retained({ installed, group, ledger }: Subject, source: Source): Range[] {
  const { axis, keepFrom } = layoutOf(installed.settings.partitions, source, ledger.asOf ?? Date.now());
  const marks = group.partitions.filter(isOurs).flatMap(({ mark }) => (mark.axis === axis ? [mark] : []));
  const ranges: Range[] = [];
  let reached = -END;
  for (const mark of [...marks.sort((a, b) => a.from - b.from), { from: END, to: END }]) {
    const gap = { from: Math.max(reached, keepFrom), to: mark.from };
    ranges.push(gap, { from: Math.max(reached, mark.from), to: mark.to });
    reached = Math.max(reached, mark.to);
  }
  return ranges.filter(({ from, to }) => from < to);
}

/** What the list asks for, and what any other processed partition reads. */
async function listedSource(db: Db, { installed, group }: Subject): Promise<Pick<Source, 'outputColumns' | 'sums'>> {
  const rows = listedPartitions(await readListed(db, installed), group).filter(
    (row) => !row.requiresDrop && row.processType !== 'Clear',
  );
  const listed = new Set(rows.map((row) => fold(row.name)));
  const others: BoundPartition[] = group.partitions.filter((each) => each.processed && !listed.has(fold(each.name)));
  const queries: { text: string; columns: Column[] }[] = [];
  for (const { name, binding } of [...rows.map((row) => ({ name: row.name, binding: bindingOf(row) })), ...others]) {
    if (!binding) throw badInput(`partition "${name}" is bound to neither a query nor a table, so it cannot be read.`);
    const text = selectOf(db, binding);
    queries.push({ text, columns: await explained(`the query of partition "${name}"`, db.columns(text)) });
  }
  return {
    outputColumns: queries[0]!.columns.filter(({ name }) => queries.every(({ columns }) => findColumn(columns, name))),
    async sums(_, names) {
      const parts: Sums[] = [];
      for (const { text, columns } of queries) {
        const summed = names.map((name) => findColumn(columns, name)!);
        parts.push(await sumsOf(db, { additive: false, text: () => text }, [EVERYTHING], summed));
      }
      return { rows: sum(parts, (part) => part.rows), sums: names.map((_, i) => sum(parts, (part) => part.sums[i]!)) };
    },
  };
}
