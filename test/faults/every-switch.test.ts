// The rows that are left out here are in slice.test.ts.
import { describe, expect, test } from 'vitest';
import { SWITCHES } from '../../src/sandbox/switches.ts';
import { TABULAR } from '../support/shop.ts';
import { around, COMMIT_PLACES, runRow } from './matrix.ts';

const ONLY_MULTIDIMENSIONAL = /Slice|AlterWithAdd|BatchOrder|Dimensions|LastPartition|indexing/;
const NAMES = SWITCHES.filter(
  (name) => name !== 'refuseMergeInBatch' && !(TABULAR && ONLY_MULTIDIMENSIONAL.test(name)),
);

describe('a fault at every Batch', { timeout: 900_000 }, () => {
  test.each(NAMES)('is survived with only %s on', async (name) => {
    const places = await runRow({
      scenario: 'merge and expiry',
      switches: { [name]: true },
      kind: 'retry',
      steps: 'batches',
    });
    expect(places).toEqual(
      expect.arrayContaining(name === 'refuseTransactions' ? around('BeginTransaction', 'Batch') : COMMIT_PLACES),
    );
  });
});

describe('a crash at every write', { timeout: 900_000 }, () => {
  test.each(['first load', 'merge and expiry'] as const)('of %s is repaired by the next pass', async (scenario) => {
    const places = await runRow({ scenario, switches: {}, kind: 'crash', steps: 'writes' });
    expect(places.length).toBeGreaterThanOrEqual(10);
    expect(places).toEqual(expect.arrayContaining([...COMMIT_PLACES, ...around('second look', 'recount')]));
  });
});
