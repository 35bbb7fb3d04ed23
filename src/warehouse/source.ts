import { groupBy, unique } from '../common/collections.ts';
import { badInput } from '../common/failure.ts';
import type { GroupSettings } from '../config/settings.ts';
import type { Calendar } from '../planning/calendar.ts';
import { combine, type Fingerprint, type PeriodFingerprint } from '../planning/fingerprint.ts';
import { firstEndingAfter, type Range } from '../planning/ranges.ts';
import { firstCutDay } from '../planning/resolution.ts';
import type { Totals } from '../planning/totals.ts';
import type { Column, Db } from './db.ts';
import { choosePartitionKey } from './keys/choose.ts';
import { buildNetting } from './netting.ts';
import { openOwnFingerprint } from './own-fingerprint.ts';
import { openPartitionQuery } from './partition-query.ts';
import { carriedColumns, countStaged } from './staging.ts';
import { isNumeric, totalRanges } from './sums.ts';
import { surveyPeriods } from './survey.ts';
import { findColumn, resolveTable, type Table, tableLabel } from './tables.ts';

/** The warehouse's side of one measure group. */
export interface Source {
  table: Table;
  staging?: Table;
  /** The partition key's ID, or `none` where one partition holds the whole table. */
  keyId: string;
  calendar?: Calendar;
  outputColumns: Column[];
  /** A partition's query. A range that runs to `END` also takes null and placeholder dates. */
  queryFor(range: Range): string;
  /** Whether `sealedQueryFor` returns exactly the rows that sealed rows add to `queryFor`. */
  appendable: boolean;
  /** A partition's query, reading the copy of some sealed rows in place of the table. */
  sealedQueryFor(copy: string, range: Range): string;
  /**
   * A fingerprint of each period that has rows, in order, from the table or from a copy of sealed rows. It covers the
   * query's output, unless that mixes dates, as DISTINCT or a window does. Then it covers the table's rows.
   */
  survey(ranges: Range[], fineFrom: number, copy?: string): Promise<PeriodFingerprint[]>;
  /** Whether the query reads other rows than the table's own, so that its output can change when the table does not. */
  joins: boolean;
  /** Whether `survey` reads the query's output, so that its periods have totals. */
  surveysOutput: boolean;
  /** A survey without checksums. */
  countPeriods(ranges: Range[], fineFrom: number): Promise<PeriodFingerprint[]>;
  /** The number of rows that a survey would find in these disjoint ranges: in all, or in each. */
  count(ranges: Range[]): Promise<number>;
  countEach(ranges: Range[]): Promise<number[]>;
  /** The totals of the query's output over partitions with these ranges: of all, or of each. */
  total(ranges: Range[]): Promise<Totals>;
  totalEach(ranges: Range[]): Promise<Totals[]>;
  stagedRows(): Promise<number>;
}

interface SourceOptions {
  /** Queries cancel each reversal against its original. */
  netting?: boolean;
  /** The columns to sum. Any that the query does not return as a number is left out. */
  summed?: string[];
}

/** Checks the settings against the warehouse. */
export async function openSource(db: Db, settings: GroupSettings, options: SourceOptions = {}): Promise<Source> {
  if (!settings.table) throw badInput('The measure group has no table. Set table, such as dbo.Orders.');
  const table = await resolveTable(db, settings.table);
  const staging = settings.staging ? await resolveTable(db, settings.staging) : undefined;
  if (staging) carriedColumns(staging, table);
  const partitionKey = choosePartitionKey(db.dialect, table.columns, settings, tableLabel(table));
  const netting = settings.corrections && buildNetting(db.dialect, table, settings.corrections, partitionKey.column);
  const query = await openPartitionQuery(db, {
    partitionKey,
    table,
    settings,
    netting: options.netting ? netting : undefined,
  });
  const applyOwnChecksums = settings.fingerprint
    ? await openOwnFingerprint(db, partitionKey, table, settings.fingerprint)
    : undefined;
  const summed = unique((options.summed ?? []).flatMap((name) => findColumn(query.columns, name) ?? [])).filter(
    isNumeric,
  );
  const count = (ranges: Range[], fineFrom: number, columns?: Column[]): Promise<PeriodFingerprint[]> =>
    surveyPeriods(db, partitionKey, { ranges, fineFrom, hashed: [], summed: columns }, (some) => query.traced(some));
  const surveyEach = async (ranges: Range[], columns?: Column[]): Promise<Fingerprint[]> => {
    const sorted = ranges.toSorted((a, b) => a.from - b.from);
    const periods = groupBy(
      await count(ranges, firstCutDay(ranges), columns),
      ({ tick }) => sorted[firstEndingAfter(sorted, tick)],
    );
    return ranges.map((range) => combine(periods.get(range) ?? []));
  };

  return {
    table,
    staging,
    keyId: partitionKey.id,
    calendar: partitionKey.calendar,
    outputColumns: query.columns,
    queryFor: (range) => query.text([range]),
    appendable: query.appendable && !applyOwnChecksums,
    sealedQueryFor: (copy, range) => query.text([range], copy),
    async survey(ranges, fineFrom, copy) {
      const wanted = {
        ranges,
        fineFrom,
        hashed: applyOwnChecksums ? [] : query.hashed,
        summed: query.tracesOutput ? summed : undefined,
      };
      const periods = await surveyPeriods(db, partitionKey, wanted, (some) => query.traced(some, copy));
      return applyOwnChecksums ? applyOwnChecksums(periods) : periods;
    },
    joins: query.joins,
    surveysOutput: query.tracesOutput,
    countPeriods: (ranges, fineFrom) => count(ranges, fineFrom, query.tracesOutput ? summed : undefined),
    count: async (ranges) =>
      (await totalRanges(db, { additive: true, text: (some) => query.traced(some) }, ranges, [])).rows,
    countEach: async (ranges) => (await surveyEach(ranges)).map(({ rows }) => rows),
    total: (ranges) => totalRanges(db, query, ranges, summed),
    async totalEach(ranges) {
      if (query.tracesOutput) return (await surveyEach(ranges, summed)).map(({ totals }) => totals!);
      const each: Totals[] = [];
      for (const range of ranges) each.push(await totalRanges(db, query, [range], summed));
      return each;
    },
    stagedRows: async () => (staging ? countStaged(db, staging) : 0),
  };
}
