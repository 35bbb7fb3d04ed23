import { stringify } from 'yaml';
import { sum } from '../../common/collections.ts';
import { count } from '../../common/text.ts';
import { MANY_PARTITIONS } from '../../planning/guards.ts';
import { SIZES } from '../../planning/sizing.ts';
import type { Profile } from '../../warehouse/profile.ts';
import { type Advice, clamp, emptyTable, type Hints, rowsText } from './advice.ts';
import {
  type AdvisedGrain,
  type DatedColumn,
  isDated,
  listPeriods,
  measureSpan,
  PERIODS,
  rankDateKeys,
} from './date-keys.ts';
import { fullestShare, hashHistogram, rankHashKeys } from './hash-keys.ts';

export interface Server {
  /** The edition's cap on partitions in one group. */
  partitionLimit?: number;
  cores?: number;
}

interface Layout {
  grain: AdvisedGrain;
  partitions: number;
  typicalRows: number;
  largestRows: number;
  fault?: 'too many' | 'oversized' | 'tiny';
}

export interface SsasAdvice extends Advice {
  /** The grains of the best date key, best first. */
  layouts?: Layout[];
  /** A line for the measure group's entry. */
  config?: string;
}

/** Each bucket's query reads the whole table, so advice stays well under what the config allows. */
const MOST_BUCKETS = 256;

/** A date that queries filter on, cut so that partitions come near the ideal size; failing that, a hash. */
export function adviseAnalysisServices(profile: Profile, hints: Hints, server: Server): SsasAdvice {
  const { table, rows, columns } = profile;
  if (rows === 0) return emptyTable(table);
  const dated = columns.filter(isDated);
  const keys = rankDateKeys(dated, hints.joins, hints.filtered);
  const best = dated.find(({ name }) => name === keys[0]!.column && keys[0]!.score > 0);
  const advice = best ? byDate(best, rows, server, keys) : byHash(profile, hints, server, keys);
  if (advice.verdict === 'no usable key') return advice;
  const whole = (reason: string): SsasAdvice => ({
    verdict: 'one partition',
    summary: `Keep one partition, and leave "partitions" out of the config: ${reason}.`,
    notes: [],
    keys: advice.keys,
  });
  if (server.partitionLimit === 1) return whole('the edition allows no more');
  if (rows < 2 * SIZES.tinyRows) return whole(`a partition under ${rowsText(SIZES.tinyRows)} costs more than it saves`);
  if (server.partitionLimit === undefined) {
    advice.notes.push('This assumes an edition with no limit on partitions. For Standard, add --edition.');
  }
  if (server.cores) {
    advice.notes.push(
      `With ${count(server.cores, 'core')}, expect at most as many partitions to load at once. Cores do not limit their number.`,
    );
  }
  return advice;
}

function byDate(column: DatedColumn, rows: number, { partitionLimit }: Server, keys: Advice['keys']): SsasAdvice {
  const { name: by, dates } = column;
  const key = dates.key === 'yyyymm' ? dates.key : undefined;
  const notes = ['Check that queries filter on this date. If they use another, name it with --filtered.'];
  const histogram = (grain: AdvisedGrain): Advice['histogram'] => ({
    title: `Rows by ${grain} of ${by}`,
    bars: listPeriods(dates, grain, rows),
  });
  if (partitionLimit !== undefined) {
    const summary = `Partition by ${by}. The edition allows ${count(partitionLimit, 'partition')}: the past, this month, and a catch-all.`;
    const config = writeConfig({ by, grain: 'all', recent: { month: 1 }, key });
    return { verdict: 'partition', summary, notes, keys, histogram: histogram('month'), config };
  }
  const layouts = (Object.keys(PERIODS) as AdvisedGrain[])
    .filter((grain) => !key || grain !== 'day')
    .map((grain) => chooseLayout(column, grain, rows))
    .sort((a, b) => rateCost(a) - rateCost(b));
  const { grain, partitions, typicalRows, largestRows, fault } = layouts[0]!;
  if (fault)
    notes.push(
      `No grain fits well: even by ${grain}, partitions are ${fault}. The largest has ${rowsText(largestRows)}.`,
    );
  const summary = `Partition by ${by}, one partition a ${grain}: ${count(partitions, 'partition')} of about ${rowsText(typicalRows)}, where ${rowsText(SIZES.idealRows)} is ideal.`;
  const config = writeConfig({ by, grain, key });
  return { verdict: 'partition', summary, notes, keys, layouts, histogram: histogram(grain), config };
}

function chooseLayout({ dates }: DatedColumn, grain: AdvisedGrain, rows: number): Layout {
  const periods = listPeriods(dates, grain, rows);
  const partitions = measureSpan(dates, grain);
  const typicalRows = Math.round(sum(periods, (period) => period.rows) / periods.length);
  const largestRows = periods.reduce((most, period) => Math.max(most, period.rows), 0);
  const layout = { grain, partitions, typicalRows, largestRows };
  if (partitions > MANY_PARTITIONS) return { ...layout, fault: 'too many' };
  if (largestRows > SIZES.largeRows) return { ...layout, fault: 'oversized' };
  return typicalRows < SIZES.tinyRows ? { ...layout, fault: 'tiny' } : layout;
}

/** Orders of magnitude from the ideal size. Any fault outweighs that, and too many partitions slow the whole database. */
function rateCost({ typicalRows, fault }: Layout): number {
  const penalty = fault === 'too many' ? 200 : fault ? 100 : 0;
  return penalty + Math.abs(Math.log10(Math.max(1, typicalRows) / SIZES.idealRows));
}

function byHash({ table, rows, columns }: Profile, hints: Hints, server: Server, dateKeys: Advice['keys']): SsasAdvice {
  const most = Math.max(2, server.partitionLimit ?? MOST_BUCKETS);
  const partitions = clamp(Math.ceil(rows / SIZES.idealRows), 2, most);
  // Hash layouts refuse fractions and times, and the dates have been found wanting.
  const hashable = columns.filter(({ kind, dates }) => !dates && (kind === 'integer' || kind === 'text'));
  // Queries read every bucket whatever they filter on.
  const keys = [...rankHashKeys(hashable, partitions, { ...hints, filtered: [] }), ...dateKeys];
  const best = hashable.find(({ name }) => name === keys[0]!.column && keys[0]!.score > 0);
  if (!best) {
    const summary = `${table} has no usable key: no useful date, and no integer or text column that spreads its rows. Keep one partition, or add such a column.`;
    return { verdict: 'no usable key', summary, notes: [], keys };
  }
  const notes = ['Hash partitions load in parallel, but queries read them all and retention does not apply.'];
  const largest = fullestShare(best, partitions) * rows;
  if (largest > SIZES.largeRows) notes.push(`Even so, the largest partition is oversized, at ${rowsText(largest)}.`);
  return {
    verdict: 'partition',
    summary: `No date is useful, so hash ${best.name} into ${partitions} partitions of about ${rowsText(rows / partitions)}.`,
    notes,
    keys,
    histogram: hashHistogram(best, partitions, rows),
    config: writeConfig({ hash: best.name, count: partitions }),
  };
}

function writeConfig(partitions: object): string {
  const mapping = stringify(partitions, { collectionStyle: 'flow', lineWidth: 0 }).trim();
  // The config would read ${ in a column's name as the start of a variable.
  return `partitions: ${mapping.split('${').join('$${')}`;
}
