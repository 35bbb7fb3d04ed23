import { expect, it } from 'vitest';
import { parseInstant, parseWall } from '../../src/config/dates.ts';

it.each([
  ['2026-01-31', '2026-01-31', '2026-02-01'],
  [' 2026/1/31 ', '2026-01-31', '2026-02-01'],
  ['20260131', '2026-01-31', '2026-02-01'],
  ['2026-02', '2026-02-01', '2026-03-01'],
  ['202602', '2026-02-01', '2026-03-01'],
  ['2026', '2026-01-01', '2027-01-01'],
  ['2026-01-31 9:05', '2026-01-31T09:05Z', '2026-01-31T09:05Z'],
  ['2026-01-31 12:05 AM', '2026-01-31T00:05Z', '2026-01-31T00:05Z'],
  ['20260131T23:59:59.1234567', '2026-01-31T23:59:59.123Z', '2026-01-31T23:59:59.123Z'],
])('reads the start and the end of %s', (text, start, end) => {
  expect([parseWall(text), parseWall(text, true)]).toEqual([Date.parse(start), Date.parse(end)]);
});

it.each([
  ['01/02/2026', /ambiguous/],
  ['2026-02-30', /not on the calendar/],
  ['2026-01 10:00', /not a date/],
  ['yesterday', /not a date/],
  ['2026-01-31T10:00Z', /has an offset/],
])('refuses %s, saying why', (text, message) => {
  expect(() => parseWall(text)).toThrow(message);
});

it.each([
  ['2026-07-01', '2026-06-30T22:00Z'],
  ['2026-01-31 10:00', '2026-01-31T09:00Z'],
  ['2026-01-31T10:00:00.000Z', '2026-01-31T10:00Z'],
  ['2026-01-31 10:00 -03:30', '2026-01-31T13:30Z'],
])('reads %s as an instant in Madrid', (text, instant) => {
  expect(parseInstant(text, 'Europe/Madrid')).toBe(Date.parse(instant));
});
