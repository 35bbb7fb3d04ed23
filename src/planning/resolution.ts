// How finely a table must be read: by day, or by quarter-hour where a partition ends inside a day.
import { type Calendar, isIntraday } from './calendar.ts';
import { type Layout, listGrains, type RollingSettings } from './layout.ts';
import { DAY, END, EVERYTHING, floorTo, type Range } from './ranges.ts';

/** A range of the database's wall clock, in a column's values. A group without dates has only the whole. */
export function toTicks({ from, to }: Range, calendar: Calendar | undefined): Range {
  if (!calendar) return EVERYTHING;
  const tick = (wall: number): number => (Math.abs(wall) === END ? wall : calendar.tickOfWall(wall));
  return { from: tick(from), to: tick(to) };
}

/** From where a survey must tell quarter-hours apart, because a slot or a partition has a bound inside a day. */
export function fineFrom(settings: RollingSettings | undefined, layout: Layout, partitions: Range[]): number {
  if (settings && isIntraday(settings.grain)) return -END;
  const recent: Range[] = [];
  if (settings && listGrains(settings).some(isIntraday)) {
    let from = layout.horizon;
    for (let slot = layout.slotAt(from - 1); slot.period && isIntraday(slot.period.grain) && slot.from < from;) {
      from = slot.from;
      slot = layout.slotAt(from - 1);
    }
    recent.push({ from, to: END });
  }
  return Math.min(firstCutDay(partitions), ...recent.map(({ from }) => floorTo(from, DAY)));
}

/** The start of the first day that has a bound of these ranges inside it. */
export function firstCutDay(ranges: Range[]): number {
  return ranges
    .flatMap(({ from, to }) => [from, to])
    .filter((tick) => Math.abs(tick) < END && tick % DAY !== 0)
    .reduce((earliest, tick) => Math.min(earliest, floorTo(tick, DAY)), END);
}
