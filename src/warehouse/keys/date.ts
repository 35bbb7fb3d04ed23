import { badInput } from '../../common/failure.ts';
import { fold } from '../../common/text.ts';
import type { RollingPartitions } from '../../config/settings.ts';
import { Calendar, isIntraday, utc } from '../../planning/calendar.ts';
import { listGrains } from '../../planning/layout.ts';
import { DAY, END, FIRST_DATE, floorTo, point, QUARTER_HOUR, UNDATED } from '../../planning/ranges.ts';
import type { Column } from '../db.ts';
import type { Dialect } from '../dialect.ts';
import type { PartitionKey } from './partition-key.ts';

type Spelling = 'yyyymm' | 'yyyymmdd' | 'date' | 'datetime' | 'datetimeoffset';

/** A date key. Its periods are numbers, yyyymmddQQ, where QQ is the day's quarter-hour, or null for undated rows. */
export function dateKey(
  dialect: Dialect,
  column: Column,
  partitions: RollingPartitions,
  timeZone: string,
  owner: string,
): PartitionKey {
  const spelling = chooseSpelling(dialect, column, partitions, owner);
  const timed = spelling.startsWith('datetime');
  const zone = spelling === 'datetimeoffset' ? 'UTC' : (partitions.columnZone ?? timeZone);
  // Dates in the last year that the type can hold, such as 9999-12-31, stand for "never" and count as undated.
  const last = Date.UTC(dialect.dates.lastYears[column.type] ?? 9999, 0, 1);
  const literal = (tick: number): string => writeLiteral(dialect, spelling, Math.min(Math.max(tick, FIRST_DATE), last));

  const number = (value: string, fineFrom: number): string => {
    if (spelling === 'yyyymm') return `CAST(${value} AS bigint) * 10000 + 100`;
    if (spelling === 'yyyymmdd') return `CAST(${value} AS bigint) * 100`;
    const part = (name: string): string => dialect.dates.part(column, name, value);
    const day = `CAST(${part('year')} * 10000 + ${part('month')} * 100 + ${part('day')} AS bigint) * 100`;
    if (!timed || fineFrom >= last) return day;
    const quarter = `CAST(${part('hour')} * 4 + FLOOR(${part('minute')} / 15) AS int)`;
    return `${day} + CASE WHEN ${value} >= ${literal(fineFrom)} THEN ${quarter} ELSE 0 END`;
  };
  const filter: PartitionKey['filter'] = (value, { from, to }) => {
    if (to < END) return `(${value} >= ${literal(from)} AND ${value} < ${literal(to)})`;
    if (from <= FIRST_DATE) return '1=1';
    return `(${value} >= ${literal(from)} OR ${value} < ${literal(FIRST_DATE)} OR ${value} IS NULL)`;
  };
  const readTick = (period: string | null): number => {
    if (period === null) return UNDATED;
    const tick = parseDayKey(Math.floor(Number(period) / 100)) + (Number(period) % 100) * QUARTER_HOUR;
    return spelling === 'yyyymm' ? utc(tick).startOf('month').toMillis() : tick;
  };

  return {
    id: [fold(column.name), spelling, ...(timed ? new Set([zone, timeZone]) : [])].join(' '),
    column,
    calendar: new Calendar(timeZone, zone),
    filter,
    period: (value, fineFrom) =>
      `CASE WHEN ${filter(value, { from: FIRST_DATE, to: last })} THEN ${number(value, fineFrom)} END`,
    readTick,
    rangeOf(period) {
      const from = readTick(period);
      if (from === UNDATED) return point(from);
      return { from, to: spelling === 'yyyymm' ? utc(from).plus({ months: 1 }).toMillis() : from + DAY };
    },
  };
}

function chooseSpelling(dialect: Dialect, column: Column, partitions: RollingPartitions, owner: string): Spelling {
  const { name, kind, type } = column;
  const refuse = (cause: string): Error => badInput(`Column "${name}" of ${owner} is of type ${type}, ${cause}`);
  const dated = kind === 'date' || kind === 'datetime' || kind === 'datetimeoffset';
  if (!dated && !dialect.columnTypes.holdsDateKey(column)) {
    throw refuse('which cannot be partitioned by. Choose a date, a datetime, or an integer key such as 20260131.');
  }
  if (dated && partitions.key) throw refuse('but key is for integer columns. Remove key.');
  if (kind !== 'datetime' && partitions.columnZone) {
    throw refuse('but only a datetime without an offset can have a zone of its own. Remove timeZone from partitions.');
  }
  const fine = listGrains(partitions).find(isIntraday);
  if (fine && !kind.startsWith('datetime')) {
    throw refuse(`which has no time of day to cut by ${fine}. Choose a datetime column, or day or a coarser grain.`);
  }
  return dated ? kind : (partitions.key ?? 'yyyymmdd');
}

/** A literal for the lowest value that the column can have at or after a tick. */
function writeLiteral({ dates }: Dialect, spelling: Spelling, tick: number): string {
  if (spelling === 'datetime' || spelling === 'datetimeoffset') {
    const text = new Date(tick).toISOString().replace(/(\.000)?Z/, '');
    return spelling === 'datetime' ? dates.datetimeLiteral(text) : dates.datetimeOffsetLiteral(`${text}+00:00`);
  }
  const before = utc(tick - 1);
  if (spelling === 'yyyymm') return digits(before.startOf('month').plus({ months: 1 }).toMillis()).slice(0, 6);
  const day = floorTo(tick - 1, DAY) + DAY;
  if (spelling === 'yyyymmdd') return digits(day);
  return dates.dateLiteral(isoDate(day));
}

const isoDate = (tick: number): string => new Date(tick).toISOString().slice(0, 10);
const digits = (tick: number): string => isoDate(tick).replaceAll('-', '');

/** An invalid date such as 20260231 counts as the last real day before it, since that day's filter selects it. */
function parseDayKey(key: number): number {
  const [year, month, day] = [Math.floor(key / 10000), Math.floor(key / 100) % 100, key % 100];
  if (month === 0) return Date.UTC(year, 0, 0);
  if (month > 12) return Date.UTC(year, 11, 31);
  return Math.min(Date.UTC(year, month - 1, day), Date.UTC(year, month, 0));
}
