// What a check of the totals means: the cube is right, some partitions deserve a reload, or a difference stands.
import { list } from '../common/text.ts';
import type { Difference, GroupLedger, Unverified } from './ledger.ts';
import { describeSurplus, isUnusualLoss } from './loss.ts';
import { describeDifferences, type Reading, sameGap } from './readings.ts';

export interface Evidence {
  readings: Reading[];
  /** The reading of the measure that counts rows, if there is one. */
  rowCount?: Reading;
  /** No partition changed during its load, so the readings leave no room for an error. */
  exact: boolean;
  confirmDrop?: boolean;
}

export interface Judgement extends Pick<GroupLedger, 'unverified' | 'difference'> {
  /** Rebuild these partitions, or compare the whole table with the ledger, and then check again. */
  next?: { reload: Unverified[] } | 'compare';
  problem?: string;
}

type Known = Pick<GroupLedger, 'records' | 'unverified' | 'difference' | 'audited' | 'restampedIn'>;

const CAUSES =
  'Look for rows that the error configuration discards, a measure type that rounds, or a data source that lags ' +
  'behind the warehouse. Then run "cubekeeper reprocess".';

export function judge(evidence: Evidence, ledger: Known): Judgement {
  const { readings, exact } = evidence;
  const { difference, unverified } = ledger;
  // A reading with room for error cannot show that a difference has gone, unless it leaves no room for that one.
  const stoodBefore = ({ measure, gap }: Reading): boolean =>
    difference?.gaps?.[measure] !== undefined && sameGap(difference.gaps[measure], gap);
  const differing = readings.filter((each) => !each.equal || (!exact && stoodBefore(each)));
  const curable = differing.filter((each) => !each.overflows);
  const standing = differing.length > 0 ? differenceIn(differing, difference) : undefined;
  const stands = (left: Unverified[]): Judgement => ({
    unverified: left,
    difference: standing,
    problem: standing?.message,
  });
  if (curable.length === 0) return stands(exact ? [] : unverified);

  const unchanged = difference !== undefined && (!difference.gaps || curable.every(stoodBefore));
  // The loads since the last check left the difference as it was, so they were right.
  const suspects = unchanged
    ? unverified.filter((each) => each.reload === 'done' || (difference.gaps && isTakenOver(each)))
    : withInherited(withAllIfNone(ledger), ledger);
  const untried = suspects.filter((each) => each.reload !== 'done');
  if (untried.length === 0) return stands(suspects);
  return { unverified: suspects, difference, ...nextRepair(untried, suspects, evidence, ledger) };
}

const isTakenOver = ({ method }: Unverified): boolean => method === 'adopt' || method === 'assume';

/** If no load of ours can explain a new difference, then any partition may hold it. */
function withAllIfNone({ unverified, records, difference, restampedIn }: Known): Unverified[] {
  if (difference || (unverified.length > 0 && restampedIn === undefined)) return unverified;
  const named = new Set(unverified.map(({ name }) => name));
  const others = records.filter(({ name }) => !named.has(name));
  return [...unverified, ...others.map(({ name, from, to }): Unverified => ({ name, from, to, method: 'assume' }))];
}

/** Errors in two inherited partitions cancel out in the grand totals, until one of the two is reloaded. */
function withInherited(suspects: Unverified[], { records }: Known): Unverified[] {
  if (suspects.some((each) => each.reload !== 'done')) return suspects;
  const named = new Set(suspects.map(({ name }) => name));
  const inherited = records.filter(({ name, inherited }) => inherited && !named.has(name));
  return [...suspects, ...inherited.map(({ name, from, to }): Unverified => ({ name, from, to, method: 'adopt' }))];
}

/** The likeliest cause first. No partition is reloaded twice for one difference. */
function nextRepair(
  untried: Unverified[],
  suspects: Unverified[],
  { rowCount, confirmDrop }: Evidence,
  { records, audited }: Known,
): Pick<Judgement, 'next' | 'problem'> {
  const madeBy = (...methods: Unverified['method'][]): Unverified[] =>
    untried.filter(({ method }) => methods.includes(method));
  const [shortcuts, rebuilt] = [madeBy('append', 'merge'), madeBy('rebuild')];
  const adopted = madeBy('adopt').sort((a, b) => a.from - b.from);
  if (shortcuts.length > 0) return { next: { reload: shortcuts } };
  if (adopted.length === 0 && rebuilt.length > 0) return { next: { reload: rebuilt } };
  if (adopted.length === 0) return { next: audited ? { reload: untried } : 'compare' };

  const names = new Set(adopted.map(({ name }) => name));
  const smallest = Math.min(...records.filter(({ name, rows }) => names.has(name) && rows > 0).map(({ rows }) => rows));
  const [kept, surplus] = [Number.isFinite(smallest) ? smallest : 0, Number(rowCount?.gap[0] ?? 0)];
  if (!confirmDrop && isUnusualLoss(kept + surplus, kept)) return { problem: describeSurplus([...names], surplus) };
  // A live cube is most often behind in its newest partition.
  const newestTried = suspects.some(({ method, reload }) => method === 'adopt' && reload === 'done');
  return { next: { reload: newestTried ? adopted : adopted.slice(-1) } };
}

function differenceIn(differing: Reading[], before: Difference | undefined): Difference {
  if (before && differing.every((each) => each.equal)) return before;
  const overflowing = differing.filter((each) => each.overflows);
  const fixes = [
    overflowing.length > 0 &&
      `The total of ${list(overflowing.map((each) => `${each.measure} (${each.overflows})`))} does not fit its type. ` +
        'Give the measure and its source a larger one, and deploy the cube.',
    overflowing.length < differing.length && CAUSES,
  ];
  return {
    message: `${describeDifferences(differing)}. ${fixes.filter(Boolean).join(' ')}`,
    gaps: Object.fromEntries(differing.map(({ measure, gap }) => [measure, gap])),
    retriedAfter: before?.retriedAfter,
  };
}
