import { describe, expect, it } from 'vitest';
import { Calendar, type Grain, GRAINS, nests, type Period } from '../../src/planning/calendar.ts';
import { DAY, HOUR, MINUTE } from '../../src/planning/ranges.ts';
import { at } from './world.ts';

function periodsIn(calendar: Calendar, grain: Grain, date: string): Period[] {
  const day = calendar.periodAt('day', calendar.tickOfWall(at(date)));
  const periods = [calendar.periodAt(grain, day.from)];
  while (periods.at(-1)!.to < day.to) periods.push(calendar.periodAt(grain, periods.at(-1)!.to));
  expect([periods[0].from, periods.at(-1)!.to]).toEqual([day.from, day.to]);
  return periods;
}

describe.each([
  ['Europe/Madrid', '2020-10-25', 25],
  ['Europe/Madrid', '2020-03-29', 23],
  ['Pacific/Auckland', '2026-04-05', 25],
  ['Pacific/Auckland', '2026-09-27', 23],
  ['Australia/Lord_Howe', '2026-04-05', 24.5],
  ['Australia/Lord_Howe', '2026-10-04', 23.5],
  ['Asia/Kolkata', '2026-01-15', 24],
  // These two changed at midnight.
  ['America/Sao_Paulo', '2018-02-17', 25],
  ['America/Sao_Paulo', '2018-11-04', 23],
])('%s on %s', (zone, date, hours) => {
  it.each([
    ['hour', Math.ceil(hours)],
    ['quarter-hour', hours * 4],
  ] as const)('has, in a UTC column, each %s once, under %i labels that sort by time', (grain, count) => {
    const periods = periodsIn(new Calendar(zone, 'UTC'), grain, date);
    expect(periods.at(-1)!.to - periods[0].from).toBe(hours * HOUR);
    expect(periods.slice(1).map((each) => each.from)).toEqual(periods.slice(0, -1).map((each) => each.to));
    const labels = periods.map((each) => each.label);
    expect([...new Set(labels)].sort()).toEqual(labels);
    expect(labels.filter((label) => label.startsWith(date))).toHaveLength(count);
  });

  it('has 24 hours in a wall-clock column', () => {
    const starts = periodsIn(new Calendar(zone), 'hour', date).map((each) => each.from);
    expect(starts).toEqual(Array.from({ length: 24 }, (_, hour) => at(date) + hour * HOUR));
  });

  it("puts every value of a column kept in this zone in a period of another zone's calendar", () => {
    const calendar = new Calendar('Asia/Kathmandu', zone);
    for (let tick = at(date) - DAY; tick < at(date) + 2 * DAY; tick += 25 * MINUTE) {
      for (const grain of ['quarter-hour', 'hour', 'day'] as const) {
        const period = calendar.periodAt(grain, tick);
        expect(period.from <= tick && tick < period.to).toBe(true);
        expect(calendar.periodAt(grain, period.to).from).toBe(period.to);
      }
    }
  });
});

it('names the repeated autumn hour apart', () => {
  const hours = periodsIn(new Calendar('Europe/Madrid', 'UTC'), 'hour', '2020-10-25');
  expect(hours.slice(2, 5).map((each) => each.label)).toEqual(['2020-10-25 02h', '2020-10-25 02r', '2020-10-25 03h']);
});

it.each(['Pacific/Auckland', 'UTC'])("takes today from the database's zone, with the column in %s", (columnZone) => {
  const calendar = new Calendar('Pacific/Auckland', columnZone);
  expect(calendar.periodAt('day', calendar.tickAt(at('2026-01-31T12:30'))).label).toBe('2026-02-01');
});

it("starts Kolkata's hours at half past in a UTC column", () => {
  const hour = new Calendar('Asia/Kolkata', 'UTC').periodAt('hour', at('2026-01-15T10:00'));
  expect(hour).toMatchObject({ from: at('2026-01-15T09:30'), to: at('2026-01-15T10:30'), label: '2026-01-15 15h' });
});

it('labels each grain', () => {
  expect(GRAINS.map((grain) => new Calendar('UTC').periodAt(grain, at('2026-01-01T10:20')).label)).toEqual([
    '2026-01-01 10h15',
    '2026-01-01 10h',
    '2026-01-01',
    '2025-12-29 W01',
    '2026-01',
    '2026-01 Q1',
    '2026',
  ]);
});

it('counts back in calendar units', () => {
  const calendar = new Calendar('Europe/Madrid', 'UTC');
  expect(calendar.before(at('2026-03-31T10:00'), 1, 'month')).toBe(at('2026-02-28T11:00'));
});

it('nests days in weeks, but weeks in no period', () => {
  expect([nests('day', 'week'), nests('week', 'all'), nests('week', 'year'), nests('day', 'day')]).toEqual([
    true,
    true,
    false,
    false,
  ]);
});
