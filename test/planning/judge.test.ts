import { expect, test } from 'vitest';
import { judge } from '../../src/planning/judge.ts';
import { type GroupLedger, newLedger, type Unverified } from '../../src/planning/ledger.ts';
import { readMeasure } from '../../src/planning/readings.ts';

const CONTENTS = { rows: 500, checksum: '0', appends: 0, appendedRows: 0, stamp: '' };
const at = (name: string) => ({ name, from: name.charCodeAt(0), to: name.charCodeAt(0) + 1 });
const loaded = (name: string, method: Unverified['method'], reload?: 'done'): Unverified => ({
  ...at(name),
  method,
  reload,
});

/** The table has 1,000 rows, in partitions A and B. */
function judged(cube: number, ledger: Partial<GroupLedger>, { table = 1000, confirmDrop = false } = {}) {
  const rowCount = readMeasure({ name: 'Count', dataType: 'Integer' }, cube, { rows: table, sums: {} });
  const records = ['A', 'B'].map((name) => ({ ...at(name), ...CONTENTS }));
  const known = { ...newLedger('orders'), records, ...ledger };
  const judgement = judge({ readings: [rowCount], rowCount, exact: true, confirmDrop }, known);
  const { next } = judgement;
  return { ...judgement, next: typeof next === 'object' ? next.reload.map(({ name }) => name) : next };
}

test('equal totals clear every doubt, and an earlier difference', () => {
  const ledger = { unverified: [loaded('A', 'append')], difference: { message: 'It differed.' } };
  expect(judged(1000, ledger)).toEqual({ unverified: [] });
});

test.each([
  [[loaded('A', 'rebuild'), loaded('B', 'append')], ['B']],
  [[loaded('A', 'rebuild'), loaded('B', 'append', 'done')], ['A']],
  [[loaded('A', 'adopt'), loaded('B', 'adopt')], ['B']],
  [[loaded('A', 'adopt'), loaded('B', 'adopt', 'done')], ['A']],
  [[], 'compare'],
])('after %j the likeliest cause is %j', (unverified, next) => {
  expect(judged(1001, { unverified })).toMatchObject({ next });
});

test('a difference stands once every suspect has been reloaded, and later loads are not blamed for it', () => {
  const { difference, unverified, problem } = judged(999, { unverified: [loaded('A', 'append', 'done')] });
  expect(problem).toContain('Count is 999 in the cube and 1000 in the table');
  const later = { difference, unverified: [...unverified, loaded('B', 'append')] };
  expect(judged(999, later)).toMatchObject({ next: undefined, problem });
  expect(judged(1004, later)).toMatchObject({ next: ['B'] });
});

test('an inherited partition is the last suspect', () => {
  const records = [{ ...at('A'), ...CONTENTS, inherited: true }];
  expect(judged(1001, { records, unverified: [loaded('B', 'rebuild')] })).toMatchObject({ next: ['B'] });
  expect(judged(1001, { records, unverified: [loaded('B', 'rebuild', 'done')] })).toMatchObject({ next: ['A'] });
});

test('an overflow is not reloaded', () => {
  const judgement = judged(-5, { unverified: [loaded('A', 'append')] }, { table: 2 ** 31 });
  expect(judgement).toMatchObject({ next: undefined, problem: expect.stringContaining('does not fit its type') });
});

test('an adopted partition with rows that the table lacks is reloaded only once that is confirmed', () => {
  const ledger = { unverified: [loaded('A', 'adopt')] };
  expect(judged(1300, ledger)).toMatchObject({ next: undefined, problem: expect.stringContaining('--confirm-drop') });
  expect(judged(1300, ledger, { confirmDrop: true })).toMatchObject({ next: ['A'] });
});
