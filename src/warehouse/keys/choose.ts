import type { GroupSettings } from '../../config/settings.ts';
import { EVERYTHING } from '../../planning/ranges.ts';
import type { Column } from '../db.ts';
import type { Dialect } from '../dialect.ts';
import { resolveColumn } from '../tables.ts';
import { dateKey } from './date.ts';
import { hashKey } from './hash.ts';
import type { PartitionKey } from './partition-key.ts';

/** For a table that one partition holds whole. */
const UNCUT: PartitionKey = {
  id: 'none',
  filter: () => '1=1',
  period: () => '0',
  rangeOf: () => EVERYTHING,
  readTick: () => 0,
};

/** `owner` names the table of `columns` in errors. */
export function choosePartitionKey(
  dialect: Dialect,
  columns: Column[],
  settings: GroupSettings,
  owner: string,
): PartitionKey {
  const { partitions, timeZone } = settings;
  if (partitions.kind === 'hash') {
    return hashKey(dialect, resolveColumn(columns, partitions.hash, owner), partitions.count, owner);
  }
  if (partitions.kind !== 'rolling') return UNCUT;
  return dateKey(dialect, resolveColumn(columns, partitions.by, owner), partitions, timeZone, owner);
}
