import type { GroupSettings } from '../config/settings.ts';
import type { Calendar } from '../planning/calendar.ts';
import { EVERYTHING, type Range } from '../planning/ranges.ts';
import { dateAxis } from './date-axis.ts';
import type { Column } from './db.ts';
import type { Dialect } from './dialect.ts';
import { hashAxis } from './hash-axis.ts';
import { resolveColumn } from './tables.ts';

/** Gives every row one tick. `value` is the SQL that names the axis's column. */
export interface Axis {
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
  tickOf(cell: string | null): number;
}

const UNCUT: Axis = { id: 'none', filter: () => '1=1', cell: () => '0', rangeOf: () => EVERYTHING, tickOf: () => 0 };

/** `owner` names the table of `columns` in errors. */
export function axisOf(dialect: Dialect, columns: Column[], settings: GroupSettings, owner: string): Axis {
  const { partitions, timeZone } = settings;
  if (partitions.kind === 'hash') {
    return hashAxis(dialect, resolveColumn(columns, partitions.hash, owner), partitions.count, owner);
  }
  if (partitions.kind !== 'rolling') return UNCUT;
  return dateAxis(dialect, resolveColumn(columns, partitions.by, owner), partitions, timeZone, owner);
}
