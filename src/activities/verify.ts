// The last step of a child workflow: does the cube hold what the ledger says?
import { count, fold } from '../common/text.ts';
import { type GroupLedger, type Tally, type Verdict, withCoverage } from '../planning/ledger.ts';
import type { BoundPartition, ListedContents } from '../planning/listed.ts';
import { newestOf } from '../planning/ownership.ts';
import type { LoadRecord } from '../planning/plan.ts';
import { inEpoch } from '../warehouse/control/epoch.ts';
import { saveLedgers } from '../warehouse/control/group-ledger.ts';
import { noteLastPeriod } from '../warehouse/control/groups.ts';
import { type GroupNames, noteListed } from '../warehouse/control/listed.ts';
import { markStale } from '../warehouse/control/stale.ts';
import type { Db } from '../warehouse/db.ts';
import type { GroupTask } from '../workflows/messages.ts';
import { checkTotals, type Finding, MISMATCH, reloads, withProof } from './check/totals.ts';
import { noteMovedLinks } from './links.ts';
import { readAsRecorded } from './listed.ts';
import type { Services } from './services.ts';
import { installedGroup, readSubject, signatureOf, type Subject } from './subject.ts';

export async function verifyGroup(services: Services, task: GroupTask): Promise<Verdict & { tally: Tally }> {
  const { pass, key } = task;
  const subject = await readSubject(services, await installedGroup(services, key), pass.epoch);
  const { planned, tally } = subject.ledger;
  if (planned?.verdict) return { ...planned.verdict, tally };
  const finding = await check(services, subject, task);
  const verdict = { ...finding.verdict, problem: failuresOf(subject.ledger) ?? finding.verdict.problem };
  let { ledger } = finding;
  if (!verdict.again && !verdict.problem)
    ledger = { ...ledger, audited: false, proof: withCoverage(ledger, Date.now()) };
  else if (!verdict.again && ledger.difference) ledger = { ...ledger, audited: false };
  if (!verdict.again && ledger.restampedIn !== pass.epoch) ledger = { ...ledger, restampedIn: undefined };

  const names = subject.source ? undefined : await subject.names();
  const save = async (tx: Db): Promise<void> => {
    await saveLedgers(tx, [{ ...ledger, planned: { ...planned!, verdict } }]);
    await markStale(
      tx,
      (finding.stale ?? []).map((range) => ({ ...range, key })),
    );
    await (names ? publishListed(tx, subject, names) : publishLastPeriod(tx, subject));
  };
  await inEpoch(services.warehouse, pass, save, key);
  return { ...verdict, tally };
}

async function check(services: Services, subject: Subject, task: GroupTask): Promise<Finding> {
  const { group, installed, source } = subject;
  let { ledger } = subject;
  // Someone has redeployed or cleared something since the commit.
  if (signatureOf(group) !== ledger.signature) return { ledger, verdict: { again: true } };
  if (justLoaded(ledger).length > 0 && (await noteMovedLinks(services, task, group)))
    return { ledger, verdict: { again: true } };
  if (!source) {
    const appends = await checkListedAppends(services.warehouse, subject);
    if (appends.verdict.again) return appends;
    ledger = appends.ledger;
  }
  if (installed.settings.verify) return checkTotals(services, { ...subject, ledger }, task.pass);
  const unchecked = { ...ledger, unverified: [], difference: undefined, unmanaged: undefined };
  return { ledger: withProof(unchecked, [], 'The config has "verify: false".'), verdict: {} };
}

const justLoaded = ({ unverified }: GroupLedger): GroupLedger['unverified'] =>
  unverified.filter((each) => !each.steady);

function failuresOf({ units }: GroupLedger): string | undefined {
  const failed = units.filter((unit) => unit.failure !== undefined);
  const first = failed.find((unit) => !unit.untried);
  if (!first) return undefined;
  const others = failed.length > 1 ? ` ${count(failed.length - 1, 'other change')} did not commit either.` : '';
  const [put, ...more] = first.puts.map((each) => `"${each.mark.name}"`);
  const together = more.length > 0 ? `, or one of the ${more.length} that must commit with it` : '';
  return `partition ${put ?? `"${first.drops[0]!.name}"`}${together}: ${first.failure}${others}`;
}

function publishListed(tx: Db, { ledger, group }: Subject, names: GroupNames): Promise<void> {
  return noteListed(tx, names, {
    loaded: justLoaded(ledger).map((each) => each.name),
    failed: ledger.units.flatMap((unit) => unit.puts.map((put) => put.mark.name)),
    present: group.partitions.map((partition) => partition.name),
  });
}

async function publishLastPeriod(tx: Db, { installed, ledger, group }: Subject): Promise<void> {
  const newest = newestOf(group.partitions);
  const record = ledger.records.find(({ name }) => name === newest?.name);
  if (newest && record) await noteLastPeriod(tx, installed.key, newest.mark.label, record.rows);
}

/** A listed partition's fingerprint was read before its load. If it has moved since, the next Add cannot rest on it. */
async function checkListedAppends(db: Db, subject: Subject): Promise<Finding> {
  const { ledger, group } = subject;
  const loaded = new Map(justLoaded(ledger).map((each) => [fold(each.name), each.method]));
  const bindings = new Map(group.partitions.map(({ name, binding }: BoundPartition) => [fold(name), binding]));
  const doubtful: LoadRecord[] = [];
  const records: (LoadRecord & ListedContents)[] = [];
  for (const record of ledger.records) {
    const method = loaded.get(fold(record.name));
    const contents: ListedContents = record;
    const binding = bindings.get(fold(record.name)) ?? {};
    const moved = method && contents.measured && !(await readAsRecorded(db, binding, contents));
    records.push(moved ? { ...record, measured: false } : record);
    if (moved && method === 'append') doubtful.push(record);
  }
  return {
    ledger: { ...ledger, records },
    verdict: { again: doubtful.length > 0 },
    stale: reloads(subject, doubtful, MISMATCH),
  };
}
