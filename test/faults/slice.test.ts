// Two rows of the fault matrix, which between them meet every command of an explicit transaction.
import { expect, test } from 'vitest';
import { around, COMMIT_PLACES, runRow } from './matrix.ts';

test('a crash at every write of an append is repaired by the next pass', async () => {
  const places = await runRow({ scenario: 'append', switches: {}, kind: 'crash', steps: 'writes' });
  expect(places.length).toBeGreaterThanOrEqual(10);
  expect(places).toEqual(expect.arrayContaining([...COMMIT_PLACES, ...around('second look')]));
});

test('a fault at every Batch is survived where a merge is refused and rolled back', async () => {
  const switches = { refuseMergeInBatch: true };
  const places = await runRow({ scenario: 'merge and expiry', switches, kind: 'retry', steps: 'batches' });
  expect(places).toEqual(expect.arrayContaining([...COMMIT_PLACES, ...around('RollbackTransaction')]));
});
