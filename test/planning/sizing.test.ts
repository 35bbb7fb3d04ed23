import { expect, test } from 'vitest';
import { groupStatus } from '../../src/dashboard/group.ts';
import { newLedger } from '../../src/planning/ledger.ts';
import { DAY, END } from '../../src/planning/ranges.ts';
import { sizeWarnings } from '../../src/planning/sizing.ts';
import { single } from '../warehouse/fixture.ts';

const sized = (...rows: number[]) => rows.map((n, i) => ({ name: `p${i}`, from: i * DAY, to: (i + 1) * DAY, rows: n }));
const many = (partitions: number, rows: number) => Array<number>(partitions).fill(rows);
const DAILY = { kind: 'rolling', grain: 'day' } as const;

test('healthy layouts bring no warning', () => {
  const later = { name: 'later', from: 999 * DAY, to: END, rows: 3 };
  const adopted = { name: 'old', from: -365 * DAY, to: 0, rows: 2e8 };
  const recent = [adopted, ...sized(...many(30, 1e6), ...many(168, 500)), later];
  expect(sizeWarnings(recent, { ...DAILY, recent: { hour: 168 } })).toEqual([]);
  expect(sizeWarnings(sized(...many(365, 10), 5000), DAILY)).toEqual([]);
  expect(sizeWarnings(sized(5e6, 6e6, 4e6), { kind: 'hash', count: 3 })).toEqual([]);
  expect(sizeWarnings([], DAILY)).toEqual([]);
});

test('the status shows them', () => {
  const group = { database: 'Shop', cube: 'Sales', name: 'Orders', key: 'k', active: true, settings: single('t') };
  const records = sized(3e8).map((each) => ({ ...each, checksum: '0', appends: 0, appendedRows: 0, stamp: null }));
  expect(groupStatus(group, { ...newLedger('k'), records }, {}).warnings).toEqual([expect.stringMatching(/"p0"/)]);
});

test.each([
  ['oversized', sized(3e8), { kind: 'single' }, /rebuild slow: "p0". Set partitions/],
  ['tiny', sized(...many(500, 50)), DAILY, /500 partitions hold under.*coarser/],
  ['tiny buckets', sized(...many(64, 50)), { kind: 'hash', count: 64 }, /64 partitions hold under.*Lower count/],
  ['skewed periods', sized(1e6, 9e7, 1e6), DAILY, /skewed towards "p1"/],
  ['skewed buckets', sized(9e6, 1e6), { kind: 'hash', count: 2 }, /skewed towards "p0"/],
  ['one bucket with every row', sized(9e6), { kind: 'hash', count: 8 }, /skewed towards "p0"/],
  ['too many', sized(...many(2001, 1e6)), DAILY, /slow every command/],
] as const)('warns of %s', (_, partitions, scheme, message) => {
  expect(sizeWarnings(partitions, scheme)).toEqual([expect.stringMatching(message)]);
});
