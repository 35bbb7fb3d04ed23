import { describe, expect, test } from 'vitest';
import { SWITCHES } from '../../src/sandbox/switches.ts';
import { type Row, runRow, SCENARIOS } from './matrix.ts';

const PROFILES = { off: {}, on: Object.fromEntries(SWITCHES.map((name) => [name, true])) };

describe.each(Object.keys(SCENARIOS) as Row['scenario'][])('%s', { timeout: 900_000 }, (scenario) => {
  test.each(['off', 'on'] as const)('survives a fault at every step, with every switch %s', async (profile) => {
    expect(await runRow({ scenario, switches: PROFILES[profile], kind: 'retry', steps: 'all' })).toBeGreaterThan(30);
  });
});
