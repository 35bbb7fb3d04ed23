import { expect, test } from 'vitest';
import { decideRecovery, type RecoveryState, type RefusedBatch } from '../../src/planning/recovery.ts';

const REBUILDS: RefusedBatch = {
  ground: 'other',
  namesCopy: false,
  merges: false,
  shortcuts: false,
  separableDimensions: false,
  failedBefore: false,
};

/** The steps for a Batch that is refused in the same way every time. */
function stepsFor(refused: Partial<RefusedBatch>, behaviours = {}) {
  const state: RecoveryState = { tried: [], behaviours };
  for (;;) {
    const recovery = decideRecovery(state, { ...REBUILDS, ...refused });
    if (recovery.step === 'isolate') return [...state.tried, recovery.forget ? 'forget and isolate' : 'isolate'];
    state.tried.push(recovery.remedy);
    state.behaviours = { ...state.behaviours, ...recovery.learned };
  }
}

test.each([
  [{ ground: 'key' }, ['updateDimensions', 'isolate']],
  [{ ground: 'key', failedBefore: true }, ['isolate']],
  [{ ground: 'lock', shortcuts: true }, ['isolate']],
  [{ ground: 'source', shortcuts: true }, ['isolate']],
  [{ ground: 'source', namesCopy: true }, ['isolate']],
  [{ ground: 'source', shortcuts: true, namesCopy: true }, ['rebuildWithoutCopy', 'isolate']],
  [
    { shortcuts: true, separableDimensions: true },
    ['withoutShortcuts', 'dimensionsFirst', 'schemaOrder', 'noTransactions', 'forget and isolate'],
  ],
] as const)('a refusal with %j brings %j', (refused, steps) => {
  expect(stepsFor(refused)).toEqual(steps);
});

test('what the server is known to need is not tried again', () => {
  expect(stepsFor({}, { schemaOrder: true, noTransactions: true })).toEqual(['forget and isolate']);
});

test('only a Batch with merges teaches that the server refuses them', () => {
  const learned = (merges: boolean) =>
    decideRecovery({ tried: [], behaviours: {} }, { ...REBUILDS, shortcuts: true, merges });
  expect(learned(true)).toMatchObject({ learned: { noMerge: true } });
  expect(learned(false)).toEqual({ step: 'resend', remedy: 'withoutShortcuts', learned: {} });
});
