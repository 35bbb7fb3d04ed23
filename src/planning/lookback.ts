import type { Calendar } from './calendar.ts';
import type { Span } from './layout.ts';
import type { LoadRecord } from './plan.ts';
import { END, EVERYTHING, type Range } from './ranges.ts';

const AT_LEAST: Span = { amount: 3, unit: 'day' };
/** Comparing this many rows costs little beside the rest of a pass. */
const CHEAP_ROWS = 1_000_000;

/**
 * What a routine pass compares with the table. `since` is the last pass, so that an outage leaves no hole. Without a
 * stated span it is the last three days, or the newest million rows if those reach further.
 */
export function lookback(
  calendar: Calendar | undefined,
  span: Span | undefined,
  since: number,
  records: LoadRecord[],
): Range {
  if (!calendar) return EVERYTHING;
  const { amount, unit } = span ?? AT_LEAST;
  const from = calendar.before(calendar.tickAt(since), amount, unit);
  if (span) return { from, to: END };
  let rows = 0;
  const beyond = records.toSorted((a, b) => b.from - a.from).find((record) => (rows += record.rows) > CHEAP_ROWS);
  return { from: Math.min(from, beyond?.to ?? -END), to: END };
}
