import { expect, test } from 'vitest';
import type { Health, Release } from '../../src/contracts/keeper.ts';
import { acceptRelease, initialState } from '../../src/workflows/keeper-state.ts';

const DATABASE_FAILS: Health = { databaseHealth: 'failed' };
const groups = (failed: string[], succeeded: string[] = []): Health => ({
  databaseHealth: 'succeeded',
  failed,
  succeeded,
});

/** The alert that each release raises, or `-`. */
function alertsFor(releases: Partial<Release>[], carried: object = {}) {
  const state = initialState({ database: 'Shop', ...carried });
  return releases.map((release) => {
    acceptRelease(state, { workflowId: 'pass', complete: false, refusals: [], ...release }, 1);
    return state.outbox.pop()?.event ?? '-';
  });
}

test('each group that starts to fail alerts once, and recovery waits for the last', () => {
  const releases = [
    groups(['A']),
    groups(['A']),
    groups(['B']),
    groups([], ['A']),
    groups([], ['B']),
    groups([], ['B']),
  ];
  expect(alertsFor(releases)).toEqual(['failure', '-', 'failure', '-', 'recovery', '-']);
});

test('a failure of the database says nothing of its groups', () => {
  const releases = [
    groups(['A']),
    { ...DATABASE_FAILS, complete: true },
    DATABASE_FAILS,
    groups(['A']),
    groups([], ['A']),
  ];
  expect(alertsFor(releases)).toEqual(['failure', 'failure', '-', '-', 'recovery']);
});

test('only a complete pass ends an incident that it did not look at', () => {
  expect(alertsFor([groups(['gone']), groups([], ['A']), { complete: true }])).toEqual(['failure', '-', 'recovery']);
  expect(alertsFor([DATABASE_FAILS, {}, { complete: true }])).toEqual(['failure', '-', 'recovery']);
});

test('the empty label of format 1 is read as the database, in a release and in a state', () => {
  const recovers = { failed: [], succeeded: ['', 'A'] };
  expect(alertsFor([{ failed: [''] }, DATABASE_FAILS, recovers])).toEqual(['failure', '-', 'recovery']);
  expect(alertsFor([DATABASE_FAILS, groups([], ['A'])], { failing: [''] })).toEqual(['-', 'recovery']);
  expect(initialState({ database: 'Shop', failing: ['', 'A'] })).toMatchObject({
    databaseFailing: true,
    failing: ['A'],
  });
});
