// A child's last step: does the cube hold what the ledger says?
import { count, fold } from '../common/text.ts';
import type { GroupTask, Tally } from '../contracts/passes.ts';
import { inEpoch } from '../ledger/epoch.ts';
import { saveLedgers } from '../ledger/group-ledger.ts';
import { markStale } from '../ledger/stale.ts';
import { type GroupLedger, isGivenUp, justLoaded, type Verdict, withCoverage } from '../planning/ledger.ts';
import type { LoadRecord } from '../planning/plan.ts';
import type { Services } from '../services/services.ts';
import type { Db } from '../warehouse/db.ts';
import { completeRecords, sortHoldings } from './check/holdings.ts';
import { checkTotals, type Finding, MOVED, reloadChanged, reloads, withProof } from './check/totals.ts';
import { type GroupSnapshot, installedGroup, readGroupSnapshot, signPartitions } from './group-snapshot.ts';
import { noteMovedLinks } from './plan/links.ts';
import { chooseStrategy } from './strategy.ts';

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

  const save = async (tx: Db): Promise<void> => {
    await saveLedgers(tx, [{ ...ledger, planned: { ...planned!, verdict } }]);
    await markStale(
      tx,
      (finding.stale ?? []).map((range) => ({ ...range, key })),
    );
    await chooseStrategy(services, snapshot).publish(tx);
  };
  await inEpoch(services.warehouse, pass, save, key);
  return { ...verdict, tally };
}

async function check(services: Services, snapshot: GroupSnapshot, task: GroupTask): Promise<Finding> {
  const { group, installed } = snapshot;
  let { ledger } = snapshot;
  // Someone has redeployed or cleared something since the commit.
  if (signPartitions(group) !== ledger.signature) return { ledger, verdict: { again: true } };
  if (justLoaded(ledger).length > 0 && (await noteMovedLinks(services, task, group)))
    return { ledger, verdict: { again: true } };
  const appends = await chooseStrategy(services, snapshot).checkAppends?.();
  if (appends?.verdict.again) return appends;
  ledger = appends?.ledger ?? ledger;
  if (sortHoldings(snapshot, ledger).disturbed) return { ledger, verdict: { again: ledger.changeSets.length === 0 } };
  if (installed.settings.verify) return checkTotals(services, { ...snapshot, ledger }, task.pass);
  // Only this step compares a listed group with its tables.
  if (snapshot.kind === 'listed' && ledger.audited) {
    const compared = await completeRecords(services.warehouse, snapshot, ledger, []);
    if (compared.changed.length > 0) return reloadChanged(snapshot, compared);
  }
  const unchecked = { ...ledger, unverified: [], difference: undefined, unmanaged: undefined };
  return {
    ledger: withProof(unchecked, [], 'The config has "verify: false".'),
    verdict: {},
    stale: reloads(snapshot, await findMiscounted(snapshot), MOVED),
  };
}

/** Rebuilds that may have read other rows than their records say. If the table changes back, no checksum shows that. */
async function findMiscounted({ source, ledger }: GroupSnapshot): Promise<LoadRecord[]> {
  const rebuilt = new Set(justLoaded(ledger).flatMap(({ name, method }) => (method === 'rebuild' ? fold(name) : [])));
  const records = ledger.records.filter(({ name }) => rebuilt.has(fold(name)));
  if (!source || records.length === 0) return [];
  const counts = await source.countEach(records);
  return records.filter(({ rows }, i) => rows !== counts[i]);
}

function describeFailures({ changeSets }: GroupLedger): string | undefined {
  const failed = changeSets.filter(isGivenUp);
  const first = failed.find(({ failure }) => failure !== undefined);
  if (!first) return undefined;
  const others = failed.length > 1 ? ` ${count(failed.length - 1, 'other change')} did not commit either.` : '';
  const [put, ...more] = first.puts.map((each) => `"${each.tag.name}"`);
  const together = more.length > 0 ? `, or one of the ${more.length} that must commit with it` : '';
  return `partition ${put ?? `"${first.drops[0]!.name}"`}${together}: ${first.failure}${others}`;
}
