import { DateTime, FixedOffsetZone } from 'luxon';
import { badInput } from '../common/failure.ts';
import { clip } from '../common/text.ts';

const DATE = String.raw`(?<year>\d{4})(?:(?<mark>[-/.])(?<month>\d\d?)(?:\k<mark>(?<day>\d\d?))?)?`;
const TIME = String.raw`(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?`;
const OFFSET = String.raw`(?<offset>Z|UTC|[+-]\d\d(?::?\d\d)?)`;
const SPELLING = new RegExp(`^${DATE}(?:(?:T| +)${TIME} *(?<meridiem>[AP]M)? *${OFFSET}?)?$`, 'i');
const ACCEPTED = 'Write the year first, as in 2026-01-31, 2026-01 or 2026-01-31 14:30.';

/**
 * A date or date-time as a wall-clock tick. With `end`, a value without a time gives the end of its day, month or year,
 * so that a half-open range includes it.
 */
export function parseWall(text: string, end = false): number {
  const { wall, unit, offset } = read(text);
  if (offset) throw badInput(`${quoted(text)} has an offset, but is read in the database's time zone. Leave it out.`);
  return (end && unit ? wall.plus({ [unit]: 1 }) : wall).toMillis();
}

/** Milliseconds since the epoch. A value without an offset is read in `timeZone`. */
export function parseInstant(text: string, timeZone: string): number {
  const { wall, offset } = read(text);
  const zone = offset ? FixedOffsetZone.instance(parseMinutes(offset)) : timeZone;
  return wall.setZone(zone, { keepLocalTime: true }).toMillis();
}

function read(text: string): { wall: DateTime; unit?: 'day' | 'month' | 'year'; offset?: string } {
  const spelled = text
    .trim()
    .replace(/^(\d{4})(\d\d)(\d\d)(?!\d)/, '$1-$2-$3')
    .replace(/^(\d{4})(\d\d)$/, '$1-$2');
  if (/^\d\d?[-/.]\d\d?[-/.]\d{2,4}/.test(spelled)) {
    throw badInput(`${quoted(text)} is ambiguous: some countries put the day first, and others the month. ${ACCEPTED}`);
  }
  const { year, month, day, hour, minute, second, fraction, meridiem, offset } = SPELLING.exec(spelled)?.groups ?? {};
  if (!year || (hour && !day)) throw badInput(`${quoted(text)} is not a date. ${ACCEPTED}`);
  const clock = Number(hour ?? 0);
  const wall = DateTime.utc(
    Number(year),
    Number(month ?? 1),
    Number(day ?? 1),
    meridiem && clock <= 12 ? (clock % 12) + (/p/i.test(meridiem) ? 12 : 0) : clock,
    Number(minute ?? 0),
    Number(second ?? 0),
    Number((fraction ?? '').padEnd(3, '0').slice(0, 3)),
  );
  if (!wall.isValid) throw badInput(`${quoted(text)} is not on the calendar. ${ACCEPTED}`);
  return { wall, offset, unit: hour ? undefined : day ? 'day' : month ? 'month' : 'year' };
}

function parseMinutes(offset: string): number {
  const [, sign, hours = 0, minutes = 0] = /^([+-])(\d\d):?(\d\d)?$/.exec(offset) ?? [];
  if (Number(hours) > 14 || Number(minutes) > 59) throw badInput(`${offset} is not an offset. They end at 14:00.`);
  return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
}

const quoted = (text: string): string => JSON.stringify(clip(text, 60));
