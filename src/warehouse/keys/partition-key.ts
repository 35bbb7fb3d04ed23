import type { Calendar } from '../../planning/calendar.ts';
import type { Range } from '../../planning/ranges.ts';
import type { Column } from '../db.ts';

/** The name under which queries select a row's period. */
export const PERIOD_ALIAS = 'cell';
export type PeriodRow = Record<typeof PERIOD_ALIAS, string | null>;

/**
 * The column that a table is partitioned by, and the SQL that goes with it. It places each row at a tick: a time in
 * milliseconds for a date key, or a bucket's number for a hash key. Rows are counted by period: a day, a quarter-hour
 * or a bucket. `value` is always the SQL that names the column.
 */
export interface PartitionKey {
  /** Changes whenever the same row would get another tick. */
  id: string;
  /** Unset where one partition holds the whole table. */
  column?: Column;
  calendar?: Calendar;
  /** A condition for exactly the rows whose tick is in the range, safe beside any AND or OR. */
  filter(value: string, range: Range): string;
  /** An expression for a row's period, which cannot fail. Periods are days before `fineFrom`, then quarter-hours. */
  period(value: string, fineFrom: number): string;
  /** The ticks of the whole day, month or bucket that starts at a result of `period`. */
  rangeOf(period: string | null): Range;
  /** The first tick of a result of `period`. */
  readTick(period: string | null): number;
}
