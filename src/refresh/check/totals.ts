// The cube's totals against the ledger's. It reads the table only where the two differ, so it can follow every commit.
import { classify } from '../../common/classify.ts';
import { count, fold, list } from '../../common/text.ts';
import type { Pass } from '../../contracts/passes.ts';
import { judge, type Judgement } from '../../planning/judge.ts';
import type { GroupLedger, Unverified, Verdict } from '../../planning/ledger.ts';
import type { LoadRecord } from '../../planning/plan.ts';
import { EVERYTHING, type Range } from '../../planning/ranges.ts';
import { type CheckedMeasure, type MovingTotals, type Reading, readMeasure } from '../../planning/readings.ts';
import type { NotedRange } from '../../planning/stale.ts';
import { addTotals, hasColumns, sameTotals } from '../../planning/totals.ts';
import type { Services } from '../../services/services.ts';
import type { Db } from '../../warehouse/db.ts';
import type { GroupSnapshot } from '../group-snapshot.ts';
import { completeRecords, type Holdings, sortHoldings, totalNow } from './holdings.ts';
import { findCheckedMeasures, listColumns, readCubeTotals } from './measures.ts';
import { describeFrozenLoss, queriedShares, recordedShares, recordShares, sharesIn } from './unmanaged.ts';

export interface Finding {
  ledger: GroupLedger;
  verdict: Verdict;
  stale?: NotedRange[];
}

/** A partition whose rows changed while it was loaded. */
type Moving = MovingTotals & { record: LoadRecord };

export const MISMATCH = 'the totals did not match';
export const MOVED = 'the table changed during its load';

/** Has the next plan rebuild these partitions. A listed partition has no range, so it goes by its name. */
export function reloads(
  { kind }: GroupSnapshot,
  partitions: (Range & { name: string })[],
  reason: string,
): NotedRange[] {
  return partitions.map(({ name, from, to }) =>
    kind === 'ranged' ? { from, to, reason } : { ...EVERYTHING, partition: name, processType: 'Full' },
  );
}

export async function checkTotals(services: Services, snapshot: GroupSnapshot, pass: Pass): Promise<Finding> {
  const { warehouse } = services;
  const { group, source, installed } = snapshot;
  const candidates = findCheckedMeasures(group, source?.outputColumns);
  const { ledger, changed } = await completeRecords(warehouse, snapshot, snapshot.ledger, listColumns(candidates));
  if (changed.length > 0) return reloadChanged(snapshot, { ledger, changed });

  const holdings = sortHoldings(snapshot, ledger);
  const measures = candidates.filter((each) =>
    holdings.records.every(({ totals }) => hasColumns(totals, listColumns([each]))),
  );
  if (measures.length === 0 || !group.partitions.some((each) => each.processed)) {
    const moving = await findMoving(warehouse, snapshot, ledger, holdings);
    const why = measures.length === 0 ? 'No measure is a plain row count or sum.' : 'No partition is processed.';
    const unchecked = withProof({ ...ledger, unverified: [], difference: undefined }, [], why);
    return {
      ledger: unchecked,
      verdict: {},
      stale: reloads(
        snapshot,
        moving.map(({ record }) => record),
        MOVED,
      ),
    };
  }
  let cube: number[];
  try {
    cube = await readCubeTotals(services.olap(installed.database), group, measures);
  } catch (error) {
    const failure = classify(error);
    if (failure.transient) throw failure;
    const warning = `The totals could not be checked: ${failure.message}`;
    return { ledger: withProof(ledger, [], warning), verdict: { warning, problem: ledger.difference?.message } };
  }
  return compare(warehouse, snapshot, { ledger, holdings, measures, cube }, pass);
}

export function reloadChanged(
  snapshot: GroupSnapshot,
  { ledger, changed }: { ledger: GroupLedger; changed: LoadRecord[] },
): Finding {
  const again = ledger.changeSets.length === 0;
  return { ledger, verdict: { again }, stale: reloads(snapshot, changed, 'the table changed') };
}

interface Comparison {
  ledger: GroupLedger;
  holdings: Holdings;
  measures: CheckedMeasure[];
  cube: number[];
}

async function compare(
  db: Db,
  snapshot: GroupSnapshot,
  comparison: Comparison,
  { confirmDrop }: Pass,
): Promise<Finding> {
  const { holdings, measures, cube } = comparison;
  const { unmanaged } = holdings;
  let { ledger } = comparison;
  const expected = addTotals(holdings.records.map(({ totals }) => totals!));
  const read = (shares: number[], moving: Moving[]): Reading[] =>
    measures.map((measure, i) => readMeasure(measure, cube[i]!, expected, { moving, besides: shares[i] }));

  const none = measures.map(() => 0);
  const recorded = recordedShares(ledger.unmanaged, unmanaged, measures);
  const thawed = confirmDrop ? undefined : describeFrozenLoss(snapshot, read(none, [])[0]!);
  if (thawed) return { ledger, verdict: { problem: thawed } };
  const guesses = recorded
    ? [recorded]
    : [none, await queriedShares(db, snapshot.group, unmanaged, measures), sharesIn(ledger.unmanaged, measures)];
  const fitting = (moving: Moving[]): number[] | undefined =>
    guesses.find((shares) => shares && read(shares, moving).every((each) => each.equal));
  const moving = fitting([]) ? [] : await findMoving(db, snapshot, ledger, holdings);
  const exact = moving.length === 0;
  const stale = reloads(
    snapshot,
    moving.map(({ record }) => record),
    MOVED,
  );
  const moved = new Set(moving.map(({ record }) => fold(record.name)));
  ledger = {
    ...ledger,
    unverified: ledger.unverified.map((each) => ({ ...each, steady: !moved.has(fold(each.name)) })),
  };
  const names = list(unmanaged.map(({ name }) => `"${name}"`));

  let shares = fitting(moving) ?? recorded;
  const learning = !shares;
  if (!shares) {
    // The rest of the cube's totals is taken to be theirs, so nothing that may be behind must be in it.
    const adopted = ledger.unverified.filter(({ method, reload }) => method === 'adopt' && reload !== 'done');
    if (adopted.length > 0) return act(snapshot, ledger, { ...ledger, next: { reload: adopted } }, stale);
    if (!exact || ledger.changeSets.length > 0) {
      const why = `What ${names} add to the totals is not known yet.`;
      return { ledger: withProof(ledger, [], why), verdict: { problem: ledger.difference?.message }, stale };
    }
    const known = (measure: string): number => Number(ledger.difference?.gaps?.[measure]?.[0] ?? 0);
    shares = read(none, []).map(({ measure, cube: total, table }) => total - table - known(measure));
  }
  if (exact) ledger = { ...ledger, unmanaged: recordShares(unmanaged, measures, shares) };

  const readings = read(shares, moving);
  const rowCount = measures[0]!.column === undefined ? readings[0] : undefined;
  const judgement = judge({ readings, rowCount, exact, confirmDrop }, ledger);
  if (judgement.next || judgement.problem) return act(snapshot, ledger, judgement, stale);
  const limits = [
    !exact &&
      `${count(moving.length, 'partition')} changed while loading, so the totals agree only within those changes.`,
    shares.some((share) => share !== 0) && `What ${names} add to the totals is taken as given.`,
  ];
  const proven = withProof(ledger, learning ? [] : measures, limits.filter(Boolean).join(' ') || undefined);
  return act(snapshot, proven, judgement, stale);
}

function act(snapshot: GroupSnapshot, ledger: GroupLedger, judgement: Judgement, stale: NotedRange[]): Finding {
  const { next, problem, difference } = judgement;
  const reloading = new Set(typeof next === 'object' ? next.reload : []);
  const unverified = judgement.unverified.map((each): Unverified =>
    reloading.has(each) ? { ...each, reload: 'asked' } : each,
  );
  return {
    ledger: { ...ledger, unverified, difference },
    verdict: { again: next !== undefined, problem },
    stale: [...reloads(snapshot, [...reloading], MISMATCH), ...(next === 'compare' ? [EVERYTHING] : []), ...stale],
  };
}

/** ETL never pauses, so a load may have read other rows than its record says. */
async function findMoving(
  db: Db,
  snapshot: GroupSnapshot,
  { unverified }: GroupLedger,
  holdings: Holdings,
): Promise<Moving[]> {
  const recent = new Set(unverified.filter((each) => !each.steady).map(({ name }) => fold(name)));
  const records = holdings.records.filter(({ name }) => recent.has(fold(name)));
  return (await totalNow(db, snapshot, records)).flatMap((after, i) => {
    const record = records[i]!;
    const before = record.totals!;
    return after && !sameTotals(before, after) ? [{ record, before, after }] : [];
  });
}

export function withProof(ledger: GroupLedger, measures: CheckedMeasure[], unproven: string | undefined): GroupLedger {
  const totals =
    measures.length > 0 ? { at: Date.now(), measures: measures.map(({ name }) => name) } : ledger.proof?.totals;
  return { ...ledger, proof: { ...ledger.proof, totals, unproven } };
}
