import { badInput } from '../common/failure.ts';
import type { GroupSettings } from '../config/settings.ts';
import type { Calendar } from '../planning/calendar.ts';
import type { Cell } from '../planning/fingerprint.ts';
import type { Range } from '../planning/ranges.ts';
import { axisOf } from './choose-axis.ts';
import type { Column, Db } from './db.ts';
import { nettingOf } from './netting.ts';
import { openOwnFingerprint } from './own-fingerprint.ts';
import { openPartitionQuery } from './partition-query.ts';
import { carriedColumns, countStaged } from './staging.ts';
import { type Sums, sumsOf } from './sums.ts';
import { surveyCells } from './survey.ts';
import { resolveColumn, resolveTable, type Table, tableLabel } from './tables.ts';

/** The warehouse's side of one measure group. */
export interface Source {
  table: Table;
  staging?: Table;
  /** `none` for one partition. It changes when the meaning of ticks does. */
  axis: string;
  calendar?: Calendar;
  outputColumns: Column[];
  /** A partition's query. A range that runs to `END` also takes null and placeholder dates. */
  queryFor(range: Range): string;
  /** Whether `batchQueryFor` gives just what a batch adds to `queryFor`. */
  appendable: boolean;
  batchQueryFor(copy: string, range: Range): string;
  /**
   * The cells that have rows, in order, from the table or from a batch's copy. They count the query's output, unless
   * that mixes dates, as DISTINCT or a window does. Then they count the table's rows.
   */
  survey(ranges: Range[], fineFrom: number, copy?: string): Promise<Cell[]>;
  /** The totals of the query's output, over partitions with these ranges. */
  sums(ranges: Range[], columns: string[]): Promise<Sums>;
  stagedRows(): Promise<number>;
}

/** Checks the settings against the warehouse. With `netting`, queries cancel each reversal against its original. */
export async function openSource(
  db: Db,
  settings: GroupSettings,
  options: { netting?: boolean } = {},
): Promise<Source> {
  if (!settings.table) throw badInput('The measure group has no table. Set table, such as dbo.Orders.');
  const table = await resolveTable(db, settings.table);
  const staging = settings.staging ? await resolveTable(db, settings.staging) : undefined;
  if (staging) carriedColumns(staging, table);
  const axis = axisOf(db.dialect, table.columns, settings, tableLabel(table));
  const netting = settings.corrections && nettingOf(db.dialect, table, settings.corrections, axis.column);
  const query = await openPartitionQuery(db, { axis, table, settings, netting: options.netting ? netting : undefined });
  const sign = settings.fingerprint ? await openOwnFingerprint(db, axis, table, settings.fingerprint) : undefined;

  return {
    table,
    staging,
    axis: axis.id,
    calendar: axis.calendar,
    outputColumns: query.columns,
    queryFor: (range) => query.text([range]),
    appendable: query.appendable && !sign,
    batchQueryFor: (copy, range) => query.text([range], copy),
    async survey(ranges, fineFrom, copy) {
      const hashed = sign ? [] : query.hashed;
      const cells = await surveyCells(db, axis, { ranges, fineFrom, hashed }, (some) => query.traced(some, copy));
      return sign ? sign(cells) : cells;
    },
    async sums(ranges, names) {
      const columns = names.map((name) => resolveColumn(query.columns, name, `the query of ${tableLabel(table)}`));
      return sumsOf(db, query, ranges, columns);
    },
    stagedRows: async () => (staging ? countStaged(db, staging) : 0),
  };
}
