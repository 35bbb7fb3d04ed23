import { describe, expect, test } from 'vitest';
import { newLedger } from '../../src/planning/ledger.ts';
import { EVERYTHING, point, RangeSet } from '../../src/planning/ranges.ts';
import { asksToCompareAll, findStale, isRoutine, type StaleEvidence } from '../../src/planning/stale.ts';

const SEALED = { from: 10, to: 20, seal: 'this pass' };
const ROUTINE: StaleEvidence = {
  ledger: { ...newLedger('orders'), proof: { countedAt: 1 } },
  noted: [SEALED],
  asked: [],
  incoming: { seal: 'this pass', periods: [{ tick: 10, rows: 1, checksum: '1' }], appendable: true, faithful: true },
  adopting: false,
  settingsChanged: false,
  revived: { from: 0, to: 0 },
};
const staleWith = (change: Partial<StaleEvidence>) => findStale({ ...ROUTINE, ...change }).filter((r) => r.from < r.to);
const incoming = (change: object) => ({ incoming: { ...ROUTINE.incoming, ...change } });

describe('what is stale', () => {
  test('is nothing when the sealed rows can be appended', () => {
    expect(staleWith({})).toEqual([]);
  });

  test.each([{ seal: 'a later pass' }, { seal: undefined }, { faithful: false }, { appendable: false }])(
    'is their range with %j',
    (change) => {
      expect(new RangeSet(staleWith(incoming(change))).ranges).toEqual([{ from: 10, to: 20 }]);
    },
  );

  test('must be rebuilt where new rows meet an adoption', () => {
    const reasons = staleWith({ ...incoming({ appendable: false }), adopting: true }).map(({ reason }) => reason);
    expect(reasons).toEqual(['adopted, with new rows', 'adopted, with new rows']);
  });

  test('takes in requests, the lookback, revived periods and new settings', () => {
    const [asked, lookback, revived] = [point(1), point(2), point(3)];
    const stale = staleWith({ asked: [asked], lookback, revived, settingsChanged: true });
    expect(stale).toEqual([asked, EVERYTHING, lookback, revived]);
  });

  test.each([
    [false, undefined],
    [true, expect.stringContaining('in doubt')],
  ])('keeps an append that an earlier plan left, and rebuilds it only if it was sent (%s)', (sent, reason) => {
    const changeSets = [{ sent, puts: [{ method: 'append', tag: point(5) }], drops: [] }] as never;
    expect(staleWith({ ledger: { ...ROUTINE.ledger, changeSets } })).toMatchObject([{ from: 5, reason }]);
  });
});

test('a pass is routine only while staging is all that has changed', () => {
  expect(isRoutine(ROUTINE)).toBe(true);
  const changes: Partial<StaleEvidence>[] = [
    { asked: [point(1)] },
    { lookback: point(1) },
    { noted: [SEALED, point(1)] },
    { ledger: newLedger('orders') },
    { ledger: { ...ROUTINE.ledger, bypassed: true } },
  ];
  for (const change of changes) expect(isRoutine({ ...ROUTINE, ...change })).toBe(false);
});

test('only a plain note on the whole table asks for every period to be compared', () => {
  const notes = [{}, { reason: 'requested' }, { seal: 'x' }, { partition: 'All' }, { to: 0 }];
  expect(notes.map((note) => asksToCompareAll({ ...EVERYTHING, ...note }))).toEqual([true, false, false, false, false]);
});
