import { DateTime, IANAZone } from 'luxon';
import { DAY, floorTo, HOUR, MINUTE, QUARTER_HOUR, type Range } from './ranges.ts';

/** Finest first. */
export const GRAINS = ['quarter-hour', 'hour', 'day', 'week', 'month', 'quarter', 'year'] as const;
export type Grain = (typeof GRAINS)[number];

export function isIntraday(grain: Grain | 'all'): grain is 'quarter-hour' | 'hour' {
  return grain === 'quarter-hour' || grain === 'hour';
}

/** Whether every `fine` period lies inside one `coarse` period. Weeks straddle months. */
export function nests(fine: Grain, coarse: Grain | 'all'): boolean {
  return coarse === 'all' || (fine !== 'week' && GRAINS.indexOf(fine) < GRAINS.indexOf(coarse));
}

export const utc = (tick: number): DateTime => DateTime.fromMillis(tick, { zone: 'utc' });

export interface Period extends Range {
  grain: Grain;
  /** The start on the database's wall clock, as a tick. */
  wall: number;
  /** Sorts by time, and is safe in a partition's name. */
  label: string;
}

class Zone {
  private readonly days = new Map<number, number>();
  private readonly zone: IANAZone;

  constructor(name: string) {
    this.zone = IANAZone.create(name);
  }

  /** Rounded to quarter-hours, which only changes the local mean times of a century ago. */
  offset(instant: number): number {
    const day = floorTo(instant, DAY);
    const offset = this.atMidnight(day);
    return offset === this.atMidnight(day + DAY) ? offset : this.lookUp(floorTo(instant, QUARTER_HOUR));
  }

  wall(instant: number): number {
    return instant + this.offset(instant);
  }

  /** The first instant at which the clock shows `wall` or later. Unlike a plain conversion, it never runs backwards. */
  instant(wall: number): number {
    for (let time = wall; ; time = floorTo(time, QUARTER_HOUR) + QUARTER_HOUR) {
      for (const offset of [this.offset(time - DAY), this.offset(time + DAY)]) {
        if (this.offset(time - offset) === offset) return time - offset;
      }
    }
  }

  private atMidnight(day: number): number {
    if (!this.days.has(day)) this.days.set(day, this.lookUp(day));
    return this.days.get(day)!;
  }

  private lookUp(instant: number): number {
    return this.zone.name === 'UTC' ? 0 : Math.round(this.zone.offset(instant) / 15) * 15 * MINUTE;
  }
}

const LABELS = {
  'quarter-hour': "yyyy-MM-dd HH'h'mm",
  hour: "yyyy-MM-dd HH'h'",
  day: 'yyyy-MM-dd',
  week: "yyyy-MM-dd 'W'WW",
  month: 'yyyy-MM',
  quarter: "yyyy-MM 'Q'q",
  year: 'yyyy',
};

/** Periods of the database's time zone, expressed in the values of one column. */
export class Calendar {
  /** True when the column shows the database's own clock, so that a day is always 24 hours of ticks. */
  readonly wallClock: boolean;
  private readonly home: Zone;
  private readonly periods: Zone;
  private readonly column: Zone;

  constructor(timeZone: string, columnZone = timeZone) {
    this.wallClock = columnZone === timeZone;
    this.home = new Zone(timeZone);
    this.periods = this.wallClock ? new Zone('UTC') : this.home;
    this.column = this.wallClock ? this.periods : new Zone(columnZone);
  }

  /** The column's value at an instant. */
  tickAt(instant: number): number {
    return this.wallClock ? this.home.wall(instant) : this.column.wall(instant);
  }

  /** The column's value when the database's clock first shows `wall`. */
  tickOfWall(wall: number): number {
    return this.firstTick(this.periods.instant(wall));
  }

  periodAt(grain: Grain, tick: number): Period {
    const instant = this.column.instant(tick);
    const { from, to, wall } = isIntraday(grain) ? this.intraday(grain, instant) : this.daily(grain, instant);
    const label = utc(wall).toFormat(LABELS[grain]);
    const repeated = isIntraday(grain) && this.periods.instant(wall) < from;
    return {
      grain,
      wall,
      label: repeated ? label.replace('h', 'r') : label,
      from: this.firstTick(from),
      to: this.firstTick(to),
    };
  }

  /** The tick `amount` units of the database's calendar before `tick`. */
  before(tick: number, amount: number, unit: Grain): number {
    const wall = utc(this.periods.wall(this.column.instant(tick)));
    const span = unit === 'quarter-hour' ? { minutes: 15 * amount } : { [unit]: amount };
    // Rounded down, or retention would drop a period that still has minutes to live.
    return this.tickOfWall(floorTo(wall.minus(span).toMillis(), QUARTER_HOUR));
  }

  /** A change of offset always ends a period, so the repeated autumn hour is a period of its own. */
  private intraday(grain: Grain, instant: number): Range & { wall: number } {
    const offset = this.periods.offset(instant);
    const step = grain === 'hour' ? HOUR : QUARTER_HOUR;
    const wall = floorTo(instant + offset, step);
    let [from, to] = [wall - offset, wall - offset + step];
    while (this.periods.offset(from) !== offset) from += QUARTER_HOUR;
    while (this.periods.offset(to - QUARTER_HOUR) !== offset) to -= QUARTER_HOUR;
    return { from, to, wall: from + offset };
  }

  private daily(grain: Exclude<Grain, 'quarter-hour' | 'hour'>, instant: number): Range & { wall: number } {
    // Where clocks go back across midnight, the first guess ends before the instant.
    for (let start = utc(this.periods.wall(instant)).startOf(grain); ;) {
      const end = start.plus({ [grain]: 1 });
      const to = this.periods.instant(end.toMillis());
      if (instant < to) return { from: this.periods.instant(start.toMillis()), to, wall: start.toMillis() };
      start = end;
    }
  }

  /** The lowest column value that stands for `instant` or later. */
  private firstTick(instant: number): number {
    let tick = floorTo(this.column.wall(instant), QUARTER_HOUR);
    while (this.column.instant(tick) < instant) tick += QUARTER_HOUR;
    while (this.column.instant(tick - QUARTER_HOUR) >= instant) tick -= QUARTER_HOUR;
    return tick;
  }
}
