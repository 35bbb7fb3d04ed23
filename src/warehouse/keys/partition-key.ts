import type { Calendar } from '../../planning/calendar.ts';
import type { Range } from '../../planning/ranges.ts';
import type { Column } from '../db.ts';

/** Gives every row one tick. `value` is the SQL that names the axis's column. */
export interface PartitionKey {
  /** Changes when the meaning of ticks does. */
  id: string;
  column?: Column;
  calendar?: Calendar;
  /** A condition for exactly the rows whose tick is in the range, safe beside any AND or OR. */
  filter(value: string, range: Range): string;
  /** An expression that cannot fail, and is equal for the rows of one cell. From `fineFrom` on, cells are finest. */
  cell(value: string, fineFrom: number): string;
  /** The ticks of the coarse cell that starts at a value of `cell`. */
  rangeOf(cell: string | null): Range;
  /** The tick at which a value of `cell` is reported. */
  readTick(cell: string | null): number;
}
