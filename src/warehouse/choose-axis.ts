import type { GroupSettings } from '../config/settings.ts';
import { EVERYTHING } from '../planning/ranges.ts';
import type { Axis } from './axis.ts';
import { dateAxis } from './date-axis.ts';
import type { Column } from './db.ts';
import type { Dialect } from './dialect.ts';
import { hashAxis } from './hash-axis.ts';
import { resolveColumn } from './tables.ts';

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
