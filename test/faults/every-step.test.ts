import { describe, expect, test } from 'vitest';
import { SWITCHES } from '../../src/sandbox/switches.ts';
import { around, COMMIT_PLACES, type Row, runRow, SCENARIOS } from './matrix.ts';

const ALL_ON = Object.fromEntries(SWITCHES.map((name) => [name, true]));
// A server that refuses transactions gets no appends or merges either, so it meets few of the other switches.
const PROFILES: Record<string, Row['switches']> = {
  off: {},
  on: ALL_ON,
  'on but refuseTransactions': { ...ALL_ON, refuseTransactions: false },
};

describe.each(Object.keys(SCENARIOS) as Row['scenario'][])('%s', { timeout: 900_000 }, (scenario) => {
  test.each(Object.entries(PROFILES))('survives a fault at every step, with every switch %s', async (_, switches) => {
    const places = await runRow({ scenario, switches, kind: 'retry', steps: 'all' });
    expect(places.length).toBeGreaterThan(30);
    const wanted = switches.refuseTransactions ? around('Batch') : [...COMMIT_PLACES, ...around('second look')];
    expect(places).toEqual(expect.arrayContaining(wanted));
  });
});
