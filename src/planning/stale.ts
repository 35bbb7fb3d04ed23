// Which ranges of a table a plan must compare with the ledger, because their partitions may no longer equal it.
import type { PeriodFingerprint } from './fingerprint.ts';
import { type GroupLedger, leftovers } from './ledger.ts';
import type { PartitionProcessType, StaleRange } from './plan.ts';
import { contains, EVERYTHING, point, type Range } from './ranges.ts';

/** A range that a seal, a request or a failed check has left for a group's next plan. */
export interface NotedRange extends StaleRange {
  /** The name of the seal whose rows made it stale. */
  seal?: string;
  /** A listed partition has no range, so it is named, with the way to process it. */
  partition?: string;
  processType?: PartitionProcessType;
}

/** The rows that this pass has sealed. A dry run takes the rows in staging for them. */
export interface Incoming {
  seal?: string;
  periods: PeriodFingerprint[];
  /** The query and the server both allow an append. */
  appendable: boolean;
  /** History holds just what their copy does. A trigger may have stored something else. */
  faithful: boolean;
}

export interface StaleEvidence {
  ledger: GroupLedger;
  noted: NotedRange[];
  /** What an audit or a request wants compared. */
  asked: StaleRange[];
  incoming: Incoming;
  /** Some partition is being adopted in this pass. */
  adopting: boolean;
  settingsChanged: boolean;
  /** Set for a group whose recent rows every pass compares. */
  lookback?: Range;
  /** Periods that expired in a pass as of a later time, and that this pass keeps. */
  revived: Range;
}

export function findStale(evidence: StaleEvidence): StaleRange[] {
  const { ledger, noted, asked, incoming, adopting, settingsChanged, lookback, revived } = evidence;
  // Only the pass that sealed rows can append them. For every other, they are a reason to compare.
  const willBeAppended = ({ seal }: NotedRange): boolean =>
    seal !== undefined && seal === incoming.seal && incoming.appendable && incoming.faithful;
  // The ledger has no fingerprint of a partition that is being adopted, so nothing would show that it lacks new rows.
  const withNewRows = (range: StaleRange): StaleRange =>
    adopting ? { ...range, reason: range.reason ?? 'adopted, with new rows' } : range;
  return [
    ...noted.filter((range) => !willBeAppended(range)).map((range) => (range.seal ? withNewRows(range) : range)),
    ...leftovers(ledger),
    ...asked,
    ...(incoming.appendable ? [] : incoming.periods.map(({ tick }) => withNewRows(point(tick)))),
    ...(settingsChanged ? [EVERYTHING] : []),
    ...(lookback ? [lookback] : []),
    revived,
  ];
}

/** Only sealed rows are news, and the whole table has been counted before. Such a pass need not count it again. */
export function isRoutine({ ledger, noted, asked, lookback }: StaleEvidence): boolean {
  const trusted = ledger.proof?.countedAt !== undefined && !ledger.bypassed;
  return trusted && !lookback && asked.length === 0 && noted.every(({ seal }) => seal);
}

/** Whether it asks for every period to be compared, rather than for any to be rebuilt. */
export function asksToCompareAll(range: NotedRange): boolean {
  return !range.seal && !range.reason && !range.partition && contains(range, EVERYTHING);
}
