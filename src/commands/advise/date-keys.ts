import { groupBy, sum } from '../../common/collections.ts';
import { count } from '../../common/text.ts';
import { DAY } from '../../planning/ranges.ts';
import type { ColumnProfile, Dates } from '../../warehouse/profile-column.ts';
import { type Bar, percent, type RankedKey, roundScore } from './advice.ts';

export type DatedColumn = ColumnProfile & { dates: Dates };

export interface Growth {
  by: string;
  from: string;
  to: string;
  rowsPerDay: number;
}

const toMonthNumber = (day: string): number => Number(day.slice(5, 7)) - 1;
const countMonths = (day: string): number => Number(day.slice(0, 4)) * 12 + toMonthNumber(day);
const countDays = (day: string): number => Date.parse(day) / DAY;

/** For each grain, a period's place in time and its name. */
export const PERIODS = {
  day: { index: countDays, label: (day: string) => day },
  month: { index: countMonths, label: (day: string) => day.slice(0, 7) },
  quarter: {
    index: (day: string) => Math.floor(countMonths(day) / 3),
    label: (day: string) => `${day.slice(0, 4)} Q${Math.floor(toMonthNumber(day) / 3) + 1}`,
  },
  year: { index: (day: string) => Number(day.slice(0, 4)), label: (day: string) => day.slice(0, 4) },
};
export type AdvisedGrain = keyof typeof PERIODS;

/** One partition would hold half of the table. */
const MOST_IN_ONE = 0.5;
const FILTER_CREDIT = 4;
const JOIN_CREDIT = 1.25;
const GROWTH_DAYS = 90;
const CHANGES = /modif|updat|chang/i;

const lastDay = ({ days }: Dates): string => days.at(-1)![0];

export const isDated = (column: ColumnProfile): column is DatedColumn => column.dates !== undefined;

/** The periods that have rows, oldest first. */
export function listPeriods({ days }: Dates, grain: AdvisedGrain, rows: number): Bar[] {
  return [...groupBy(days, ([day]) => PERIODS[grain].label(day))].map(([label, inside]) => ({
    label,
    rows: Math.round(sum(inside, ([, share]) => share) * rows),
  }));
}

/** Periods from the first date to the last, with the empty ones. */
export function measureSpan(dates: Dates, grain: AdvisedGrain): number {
  const { index } = PERIODS[grain];
  return index(lastDay(dates)) - index(dates.days[0]![0]) + 1;
}

/** Equal scores go to the column that comes first in the table. */
export function rankDateKeys(columns: DatedColumn[], joins: string[], filtered: string[]): RankedKey[] {
  const sound = columns.filter((column) => !findFlaw(column));
  const newest = Math.max(...sound.map(({ dates }) => countDays(lastDay(dates))));
  const judge = (column: DatedColumn): RankedKey => {
    const { name, dates } = column;
    const flaw = findFlaw(column);
    if (flaw) return { column: name, score: 0, reasons: [flaw] };
    const { undated, busiest } = measureShares(dates);
    const factors: [applies: boolean, factor: number, reason: string][] = [
      [true, 1 - busiest, `runs from ${dates.days[0]![0]} to ${lastDay(dates)}`],
      [true, 1 - undated, undated > 0.0005 ? `${percent(undated)} of the rows have no date` : 'dates nearly every row'],
      [busiest > 0.1, 1, `one date has ${percent(busiest)} of the rows`],
      [filtered.includes(name), FILTER_CREDIT, 'queries filter on it, so they skip partitions'],
      [joins.includes(name), JOIN_CREDIT, 'joins a dimension, so partitions can have slices'],
      [newest - countDays(lastDay(dates)) > 366, 0.5, 'ends over a year before another date column'],
      [CHANGES.test(name), 0.5, 'its name suggests that it changes, which would move rows between partitions'],
    ];
    const applied = factors.filter(([applies]) => applies);
    const score = roundScore(applied.reduce((product, [, factor]) => product * factor, 1));
    return { column: name, score, reasons: applied.map(([, , reason]) => reason) };
  };
  return columns.map(judge).sort((a, b) => b.score - a.score);
}

function measureShares({ days }: Dates): { undated: number; busiest: number } {
  const busiest = days.reduce((most, [, share]) => Math.max(most, share), 0);
  return { undated: Math.max(0, 1 - sum(days, ([, share]) => share)), busiest };
}

function findFlaw({ dates }: DatedColumn): string | undefined {
  const { undated, busiest } = measureShares(dates);
  if (undated >= MOST_IN_ONE) return `${percent(undated)} of the rows have a null or a placeholder for a date`;
  if (dates.days.length < 3) return `only ${count(dates.days.length, 'date')}`;
  return busiest >= MOST_IN_ONE ? `one date has ${percent(busiest)} of the rows` : undefined;
}

/** The rate over the last days of the best date column, if there is one. */
export function estimateGrowth(columns: ColumnProfile[], rows: number, ranked: RankedKey[]): Growth | undefined {
  const column = columns.filter(isDated).find(({ name }) => name === ranked[0]?.column);
  if (!column || ranked[0]!.score === 0) return undefined;
  const { dates } = column;
  const to = lastDay(dates);
  const recent = dates.days.filter(([day]) => countDays(to) - countDays(day) < GROWTH_DAYS);
  const from = recent[0]![0];
  const days =
    dates.key === 'yyyymm' ? (countMonths(to) - countMonths(from) + 1) * 30.4 : countDays(to) - countDays(from) + 1;
  return { by: column.name, from, to, rowsPerDay: Math.round((sum(recent, ([, share]) => share) * rows) / days) };
}
