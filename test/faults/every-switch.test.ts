import { describe, expect, test } from 'vitest';
import { SWITCHES } from '../../src/sandbox/switches.ts';
import { TABULAR } from '../support/shop.ts';
import { type Row, runRow, SCENARIOS } from './matrix.ts';

const ONLY_MULTIDIMENSIONAL = /Slice|AlterWithAdd|BatchOrder|Dimensions|LastPartition|indexing/;

describe('a fault at every Batch', { timeout: 900_000 }, () => {
  test.each(TABULAR ? SWITCHES.filter((name) => !ONLY_MULTIDIMENSIONAL.test(name)) : SWITCHES)(
    'is survived with only %s on',
    async (name) => {
      const row: Row = { scenario: 'merge and expiry', switches: { [name]: true }, kind: 'retry', steps: 'batches' };
      expect(await runRow(row)).toBeGreaterThanOrEqual(2);
    },
  );
});

describe('a crash at every write', { timeout: 900_000 }, () => {
  test.each(Object.keys(SCENARIOS) as Row['scenario'][])('of %s is repaired by the next pass', async (scenario) => {
    expect(await runRow({ scenario, switches: {}, kind: 'crash', steps: 'writes' })).toBeGreaterThanOrEqual(10);
  });
});
