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

/** The last year that a type can hold stands for "never", as 9999-12-31 does, so its dates are placeholders too. */
const LAST_YEARS: Record<string, number> = { smalldatetime: 2079, timestamp_ns: 2262 };

/** A cell's value is a number, yyyymmddQQ, where QQ counts the day's quarter-hours. It is null for undated rows. */
export function dateKey(
  dialect: Dialect,
  column: Column,
  partitions: RollingPartitions,
  timeZone: string,
  owner: string,
): PartitionKey {
  const spelling = chooseSpelling(column, partitions, owner);
  const timed = spelling.startsWith('datetime');
  const zone = spelling === 'datetimeoffset' ? 'UTC' : (partitions.columnZone ?? timeZone);
  const last = Date.UTC(LAST_YEARS[column.type] ?? 9999, 0, 1);
  const literal = (tick: number): string => writeLiteral(dialect, spelling, Math.min(Math.max(tick, FIRST_DATE), last));

  const number = (value: string, fineFrom: number): string => {
    if (spelling === 'yyyymm') return `CAST(${value} AS bigint) * 10000 + 100`;
    if (spelling === 'yyyymmdd') return `CAST(${value} AS bigint) * 100`;
    const part = (name: string): string => writeDatePart(dialect, column, name, value);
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
  const readTick = (cell: string | null): number => {
    if (cell === null) return UNDATED;
    const tick = parseDayKey(Math.floor(Number(cell) / 100)) + (Number(cell) % 100) * QUARTER_HOUR;
    return spelling === 'yyyymm' ? utc(tick).startOf('month').toMillis() : tick;
  };

  return {
    id: [fold(column.name), spelling, ...(timed ? new Set([zone, timeZone]) : [])].join(' '),
    column,
    calendar: new Calendar(timeZone, zone),
    filter,
    cell: (value, fineFrom) =>
      `CASE WHEN ${filter(value, { from: FIRST_DATE, to: last })} THEN ${number(value, fineFrom)} END`,
    readTick,
    rangeOf(cell) {
      const from = readTick(cell);
      if (from === UNDATED) return point(from);
      return { from, to: spelling === 'yyyymm' ? utc(from).plus({ months: 1 }).toMillis() : from + DAY };
    },
  };
}

function chooseSpelling({ name, kind, type }: Column, partitions: RollingPartitions, owner: string): Spelling {
  const refuse = (cause: string): Error => badInput(`Column "${name}" of ${owner} is of type ${type}, ${cause}`);
  const dated = kind === 'date' || kind === 'datetime' || kind === 'datetimeoffset';
  if (!dated && (kind !== 'integer' || /tiny|small|int2/.test(type))) {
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

/** The column's lowest value at or after a tick, in a form that no language or date format reads otherwise. */
function writeLiteral(dialect: Dialect, spelling: Spelling, tick: number): string {
  const tsql = dialect.name === 'mssql';
  if (spelling === 'datetime' || spelling === 'datetimeoffset') {
    const text = new Date(tick).toISOString().replace(/(\.000)?Z/, '');
    if (spelling === 'datetime') return `${tsql ? '' : 'TIMESTAMP '}'${text}'`;
    return `${tsql ? '' : 'TIMESTAMPTZ '}'${text}+00:00'`;
  }
  const before = utc(tick - 1);
  if (spelling === 'yyyymm') return digits(before.startOf('month').plus({ months: 1 }).toMillis()).slice(0, 6);
  const day = floorTo(tick - 1, DAY) + DAY;
  if (spelling === 'yyyymmdd') return digits(day);
  return tsql ? `'${digits(day)}'` : `DATE '${isoDate(day)}'`;
}

const isoDate = (tick: number): string => new Date(tick).toISOString().slice(0, 10);
const digits = (tick: number): string => isoDate(tick).replaceAll('-', '');

/** In UTC for a column with an offset. The other drivers put their sessions in UTC. */
function writeDatePart(dialect: Dialect, { kind, type }: Column, part: string, value: string): string {
  // DuckDB would round the last nanoseconds of a day into the next.
  if (type === 'timestamp_ns') return `date_part('${part}', CAST(left(CAST(${value} AS text), 19) AS timestamp))`;
  if (dialect.name !== 'mssql') return `date_part('${part}', ${value})`;
  const clock = kind === 'datetimeoffset' ? `CAST(SWITCHOFFSET(${value}, '+00:00') AS datetime2)` : value;
  return `DATEPART(${part}, ${clock})`;
}

/** A key that is no date, such as 20260231, belongs to the last day that sorts before it, whose filter takes it. */
function parseDayKey(key: number): number {
  const [year, month, day] = [Math.floor(key / 10000), Math.floor(key / 100) % 100, key % 100];
  if (month === 0) return Date.UTC(year, 0, 0);
  if (month > 12) return Date.UTC(year, 11, 31);
  return Math.min(Date.UTC(year, month - 1, day), Date.UTC(year, month, 0));
}
