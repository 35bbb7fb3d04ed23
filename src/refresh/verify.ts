// The last step of a child workflow: does the cube hold what the ledger says?
import { count, fold } from '../common/text.ts';
import type { GroupTask } from '../contracts/passes.ts';
import { inEpoch } from '../ledger/epoch.ts';
import { saveLedgers } from '../ledger/group-ledger.ts';
import { noteLastPeriod } from '../ledger/groups.ts';
import { type GroupNames, noteListed } from '../ledger/listed.ts';
import { markStale } from '../ledger/stale.ts';
import { type GroupLedger, isGivenUp, type Tally, type Verdict, withCoverage } from '../planning/ledger.ts';
import type { BoundPartition, ListedContents } from '../planning/listed.ts';
import { findNewest } from '../planning/ownership.ts';
import type { LoadRecord } from '../planning/plan.ts';
import type { Services } from '../services/services.ts';
import type { Db } from '../warehouse/db.ts';
import { checkTotals, type Finding, MISMATCH, reloads, withProof } from './check/totals.ts';
import { type GroupSnapshot, installedGroup, readGroupSnapshot, signPartitions } from './group-snapshot.ts';
import { noteMovedLinks } from './plan/links.ts';
import { readAsRecorded } from './plan/listed.ts';

export async function verifyGroup(services: Services, task: GroupTask): Promise<Verdict & { tally: Tally }> {
  const { pass, key } = task;
  const snapshot = await readGroupSnapshot(services, await installedGroup(services, key), pass.epoch);
  const { planned, tally } = snapshot.ledger;
  if (planned?.verdict) return { ...planned.verdict, tally };
  const finding = await check(services, snapshot, task);
  const verdict = { ...finding.verdict, problem: describeFailures(snapshot.ledger) ?? finding.verdict.problem };
  let { ledger } = finding;
  if (!verdict.again && !verdict.problem)
    ledger = { ...ledger, audited: false, proof: withCoverage(ledger, Date.now()) };
  else if (!verdict.again && ledger.difference) ledger = { ...ledger, audited: false };
  if (!verdict.again && ledger.restampedIn !== pass.epoch) ledger = { ...ledger, restampedIn: undefined };

  const names = snapshot.source ? undefined : await snapshot.names();
  const save = async (tx: Db): Promise<void> => {
    await saveLedgers(tx, [{ ...ledger, planned: { ...planned!, verdict } }]);
    await markStale(
      tx,
      (finding.stale ?? []).map((range) => ({ ...range, key })),
    );
    await (names ? publishListed(tx, snapshot, names) : publishLastPeriod(tx, snapshot));
  };
  await inEpoch(services.warehouse, pass, save, key);
  return { ...verdict, tally };
}

async function check(services: Services, snapshot: GroupSnapshot, task: GroupTask): Promise<Finding> {
  const { group, installed, source } = snapshot;
  let { ledger } = snapshot;
  // Someone has redeployed or cleared something since the commit.
  if (signPartitions(group) !== ledger.signature) return { ledger, verdict: { again: true } };
  if (justLoaded(ledger).length > 0 && (await noteMovedLinks(services, task, group)))
    return { ledger, verdict: { again: true } };
  if (!source) {
    const appends = await checkListedAppends(services.warehouse, snapshot);
    if (appends.verdict.again) return appends;
    ledger = appends.ledger;
  }
  if (installed.settings.verify) return checkTotals(services, { ...snapshot, ledger }, task.pass);
  const unchecked = { ...ledger, unverified: [], difference: undefined, unmanaged: undefined };
  return { ledger: withProof(unchecked, [], 'The config has "verify: false".'), verdict: {} };
}

const justLoaded = ({ unverified }: GroupLedger): GroupLedger['unverified'] =>
  unverified.filter((each) => !each.steady);

function describeFailures({ changeSets }: GroupLedger): string | undefined {
  const failed = changeSets.filter(isGivenUp);
  const first = failed.find(({ failure }) => failure !== undefined);
  if (!first) return undefined;
  const others = failed.length > 1 ? ` ${count(failed.length - 1, 'other change')} did not commit either.` : '';
  const [put, ...more] = first.puts.map((each) => `"${each.tag.name}"`);
  const together = more.length > 0 ? `, or one of the ${more.length} that must commit with it` : '';
  return `partition ${put ?? `"${first.drops[0]!.name}"`}${together}: ${first.failure}${others}`;
}

function publishListed(tx: Db, { ledger, group }: GroupSnapshot, names: GroupNames): Promise<void> {
  return noteListed(tx, names, {
    loaded: justLoaded(ledger).map((each) => each.name),
    failed: ledger.changeSets.flatMap((changeSet) => changeSet.puts.map((put) => put.tag.name)),
    present: group.partitions.map((partition) => partition.name),
  });
}

async function publishLastPeriod(tx: Db, { installed, ledger, group }: GroupSnapshot): Promise<void> {
  const newest = findNewest(group.partitions);
  const record = ledger.records.find(({ name }) => name === newest?.name);
  if (newest && record) await noteLastPeriod(tx, installed.key, newest.tag.label, record.rows);
}

/** A listed partition's fingerprint was read before its load. If it has moved since, the next Add cannot rest on it. */
async function checkListedAppends(db: Db, snapshot: GroupSnapshot): Promise<Finding> {
  const { ledger, group } = snapshot;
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
    stale: reloads(snapshot, doubtful, MISMATCH),
  };
}
