// The last step of a child workflow: does the cube hold what the ledger says?
import { classify } from '../common/classify.ts';
import { count, fold } from '../common/text.ts';
import { combine, sameFingerprint } from '../planning/fingerprint.ts';
import type { GroupLedger, Tally, Verdict } from '../planning/ledger.ts';
import type { BoundPartition, ListedContents } from '../planning/listed.ts';
import { newestOf } from '../planning/ownership.ts';
import type { LoadRecord } from '../planning/plan.ts';
import { END, EVERYTHING, type Range, RangeSet } from '../planning/ranges.ts';
import { inEpoch } from '../warehouse/control/epoch.ts';
import { saveLedgers } from '../warehouse/control/group-ledger.ts';
import { noteLastPeriod } from '../warehouse/control/groups.ts';
import { noteListed } from '../warehouse/control/listed.ts';
import { markStale, type StaleMark } from '../warehouse/control/stale.ts';
import type { Db } from '../warehouse/db.ts';
import type { Source } from '../warehouse/source.ts';
import type { GroupTask } from '../workflows/messages.ts';
import { readAsRecorded } from './listed.ts';
import type { Services } from './services.ts';
import { installedGroup, readSubject, signatureOf, type Subject } from './subject.ts';
import { compareCount, compareTotals, type Comparison, describeDifferences, totalsAreOurs } from './totals.ts';

interface Finding {
  verdict: Verdict;
  stale?: Omit<StaleMark, 'key'>[];
  ledger?: Partial<GroupLedger>;
}

const MISMATCH = 'the totals did not match';
const FINE: Finding = { verdict: {}, ledger: { difference: undefined } };

export async function verifyGroup(services: Services, { pass, key }: GroupTask): Promise<Verdict & { tally: Tally }> {
  const subject = await readSubject(services, await installedGroup(services, key), pass.epoch);
  const { ledger, source } = subject;
  if (ledger.planned?.verdict) return { ...ledger.planned.verdict, tally: ledger.tally };
  const finding = source ? await checkTotals(services, subject, source) : await checkAppends(services, subject);
  const verdict = { ...finding.verdict, problem: failuresOf(ledger) ?? finding.verdict.problem };
  const save = async (tx: Db): Promise<void> => {
    const planned = { ...ledger.planned!, verdict };
    await saveLedgers(tx, [{ ...ledger, unverified: [], audited: false, ...finding.ledger, planned }]);
    await markStale(
      tx,
      (finding.stale ?? []).map((range) => ({ ...range, key })),
    );
    await publish(tx, subject);
  };
  await inEpoch(services.warehouse, pass, save, key);
  return { ...verdict, tally: ledger.tally };
}

function failuresOf({ units }: GroupLedger): string | undefined {
  const failed = units.filter((unit) => unit.failure !== undefined);
  const first = failed.find((unit) => !unit.untried);
  if (!first) return undefined;
  const others = failed.length > 1 ? ` ${count(failed.length - 1, 'other change')} did not commit either.` : '';
  return `partition "${first.puts[0]?.mark.name ?? first.drops[0]!.name}": ${first.failure}${others}`;
}

/** The columns that people read in the control tables. */
async function publish(tx: Db, { installed, ledger, group, source }: Subject): Promise<void> {
  if (!source) {
    return noteListed(tx, installed, {
      loaded: ledger.unverified.map((each) => each.name),
      failed: ledger.units.flatMap((unit) => unit.puts.map((put) => put.mark.name)),
      present: group.partitions.map((partition) => partition.name),
    });
  }
  const newest = newestOf(group.partitions);
  const record = ledger.records.find(({ name }) => name === newest?.name);
  if (newest && record) await noteLastPeriod(tx, installed.key, newest.mark.label, record.rows);
}

async function checkTotals(services: Services, subject: Subject, source: Source): Promise<Finding> {
  const { installed, ledger, group } = subject;
  const later = { unverified: ledger.unverified, audited: ledger.audited };
  // Someone has redeployed or cleared something since the commit.
  if (signatureOf(group) !== ledger.signature) return { verdict: { again: true }, ledger: later };
  if (!installed.settings.verify || !totalsAreOurs(subject)) return FINE;
  if (ledger.units.length > 0 && !group.partitions.every((each) => each.processed))
    return { verdict: {}, ledger: later };

  const olap = services.olap(installed.database);
  const adopted = ledger.unverified.filter((each) => each.method === 'adopt').sort((a, b) => a.from - b.from);
  const deep = ledger.units.length === 0 && (Boolean(ledger.audited) || adopted.length > 0);
  // The records of a query that does not work row by row count the table's rows, not the query's.
  if (!deep && !source.appendable && ledger.difference === undefined) return FINE;
  let comparisons: Comparison[];
  try {
    comparisons =
      deep || !source.appendable
        ? await compareTotals(olap, subject, source, ledger.records)
        : await compareCount(olap, subject);
  } catch (error) {
    const failure = classify(error);
    if (failure.transient) throw failure;
    return { verdict: { warning: `The totals could not be checked: ${failure.message}` } };
  }
  if (comparisons.every((each) => each.equal)) return FINE;

  const problem = `${describeDifferences(comparisons)}. Look for rows that the error configuration discards, a measure type that is too small, or a data source that lags behind the warehouse. "cubekeeper reprocess" reloads it.`;
  const difference = String(comparisons[0]!.cube - comparisons[0]!.table);
  // The same difference as before: this pass's changes were right, and reloading has not helped.
  if (difference === ledger.difference) return { verdict: { problem } };
  const rebuild = (ranges: Range[]): Finding['stale'] => ranges.map(({ from, to }) => ({ from, to, reason: MISMATCH }));
  const appended = ledger.unverified.filter(({ method }) => method === 'append' || method === 'merge');
  if (appended.length > 0) {
    const unverified = ledger.unverified.filter((each) => !appended.includes(each));
    return { verdict: { again: true }, stale: rebuild(appended), ledger: { ...later, unverified } };
  }
  const moved = await movedSince(source, ledger, deep ? ledger.records : ledger.unverified);
  if (moved.length > 0) {
    // ETL never pauses, so a load may see newer rows than its fingerprint did. The next pass settles that.
    const stale = moved.map(({ from, to }) => ({ from, to, reason: 'the table changed during its load' }));
    return { verdict: {}, stale, ledger: adopted.length > 0 ? { unverified: adopted } : {} };
  }
  if (adopted.length > 0) {
    // A live cube is most often behind in its newest partition, so that one is tried first.
    const first = ledger.unverified.every((each) => each.reason !== MISMATCH);
    const rest = first ? adopted.slice(0, -1) : [];
    return { verdict: { again: true }, stale: rebuild(adopted.slice(rest.length)), ledger: { unverified: rest } };
  }
  if (ledger.audited && ledger.unverified.every((each) => each.reason !== MISMATCH)) {
    return { verdict: { again: true }, stale: rebuild([EVERYTHING]), ledger: { audited: true } };
  }
  return { verdict: { problem }, stale: rebuild(ledger.unverified), ledger: { difference } };
}

/** Of the partitions in these ranges, those whose rows are no longer what their record says. */
async function movedSince(source: Source, ledger: GroupLedger, ranges: Range[]): Promise<Range[]> {
  const loaded = new RangeSet(ranges);
  const moved: Range[] = [];
  for (const record of ledger.records.filter((each) => loaded.touches(each))) {
    if (!sameFingerprint(record, combine(await source.survey([record], END)))) moved.push(record);
  }
  return moved;
}

/** A listed partition's fingerprint was read before its load. If it has moved since, the next Add cannot rest on it. */
async function checkAppends({ warehouse }: Services, { ledger, group }: Subject): Promise<Finding> {
  const loaded = new Map(ledger.unverified.map((each) => [fold(each.name), each.method]));
  const bindings = new Map(group.partitions.map(({ name, binding }: BoundPartition) => [fold(name), binding]));
  const stale: Finding['stale'] = [];
  const records: (LoadRecord & ListedContents)[] = [];
  for (const record of ledger.records) {
    const method = loaded.get(fold(record.name));
    const contents: ListedContents = record;
    const binding = bindings.get(fold(record.name)) ?? {};
    const moved = method && contents.measured && !(await readAsRecorded(warehouse, binding, contents));
    records.push(moved ? { ...record, measured: false } : record);
    if (moved && method === 'append') stale.push({ ...EVERYTHING, partition: record.name, processType: 'Full' });
  }
  return { verdict: { again: stale.length > 0 }, stale, ledger: { records } };
}
