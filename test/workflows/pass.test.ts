import { CancelledFailure, Context } from '@temporalio/activity';
import { expect, test } from 'vitest';
import { NO_TALLY, type PassResult } from '../../src/contracts/passes.ts';
import { causeOf, failure, gate, logged, PLAN, report, soon, startMocked } from './mocked.ts';

test('each group gets a child, they share one commit, and the log has the start and the end', async () => {
  const shop = await startMocked(['A', 'B', 'C']);
  const { commits, groups } = await shop.refresh();
  expect(commits).toBe(1);
  expect(groups).toMatchObject(['A', 'B', 'C'].map((group) => ({ group, rowsMoved: 10, rowsLoaded: 10 })));
  expect(shop.commitChanges.mock.calls.map(([, { ready }]) => ready.toSorted())).toEqual([['A', 'B', 'C']]);
  await soon(() =>
    expect(logged.filter((line) => line.startsWith('Pass '))).toEqual([
      'Pass started: Shop',
      'Pass ended: Shop as of 1970-01-01T00:00:00.000Z: 1 commit, 30 rows moved, 30 rows loaded, 3 partitions appended',
    ]),
  );
});

test('a straggler goes in a later commit', async () => {
  const shop = await startMocked(['fast', 'slow'], { stragglerMs: 1 });
  const firstCommit = gate();
  shop.planChanges.mockImplementation(async ({ key }) => (key === 'slow' ? firstCommit.opened.then(() => PLAN) : PLAN));
  shop.commitChanges.mockImplementation(async (_, { ready }) => (firstCommit.open(), report(ready)));
  await shop.refresh();
  expect(shop.commitChanges.mock.calls.map(([, { ready }]) => ready)).toEqual([['fast'], ['slow']]);
});

test('one failed group fails the pass, and the others still load', async () => {
  const shop = await startMocked(['good', 'bad']);
  shop.planChanges.mockImplementation(async ({ key }) =>
    key === 'bad' ? Promise.reject(failure('Failed', 'No table.')) : PLAN,
  );
  const { type, message, details } = await causeOf(shop.refresh());
  expect({ type, message }).toEqual({ type: 'Failed', message: 'bad: No table.' });
  const [good, bad] = (details![0] as PassResult).databases[0]!.groups;
  expect([good!.rowsLoaded, good!.problem]).toEqual([10, undefined]);
  expect(bad).toMatchObject({ rowsMoved: 10, rowsLoaded: 0, problem: { message } });
  await soon(() => expect(shop.sendAlert).toHaveBeenCalledWith(expect.objectContaining({ event: 'failure', message })));
});

test('a group plans again when the commit or the check asks it to, and moves its rows once', async () => {
  const shop = await startMocked(['A']);
  shop.commitChanges.mockResolvedValueOnce(report(['A'], 'replan'));
  shop.verifyGroup.mockResolvedValueOnce({ tally: NO_TALLY, again: true });
  expect((await shop.refresh()).groups).toMatchObject([{ rowsLoaded: 10 }]);
  expect(shop.planChanges.mock.calls.map(([, round]) => round)).toEqual([1, 2, 3]);
  expect(shop.moveToHistory).toHaveBeenCalledOnce();
});

test('a group gives up after eight plans', async () => {
  const shop = await startMocked(['A']);
  shop.commitChanges.mockResolvedValue(report(['A'], 'replan'));
  expect(await causeOf(shop.refresh())).toMatchObject({ type: 'Busy', message: expect.stringContaining('8 plans') });
  expect(shop.planChanges).toHaveBeenCalledTimes(8);
  expect(shop.verifyGroup).not.toHaveBeenCalled();
});

test('a backlog continues as new for its group alone, with a new turn, and the results add up', async () => {
  const shop = await startMocked(['big', 'small']);
  shop.moveToHistory.mockImplementation(async ({ key, pass }) => ({
    rows: 10,
    full: key === 'big' && pass.epoch === 1,
  }));
  expect(await shop.refresh()).toMatchObject({ commits: 2, groups: [{ rowsMoved: 20 }, { rowsMoved: 10 }] });
  const [first, second] = shop.beginPass.mock.calls.map(([input]) => input);
  expect(second).toMatchObject({ workflowId: first!.workflowId, only: ['big'] });
  expect(second!.runId).not.toBe(first!.runId);
  expect(shop.askForTurn).toHaveBeenCalledTimes(2);
});

test('a superseded pass starts over five times, and raises no alert', async () => {
  const shop = await startMocked();
  shop.beginPass.mockRejectedValue(failure('Superseded', 'A later pass took over.'));
  expect(await causeOf(shop.refresh())).toMatchObject({ type: 'Superseded' });
  expect(shop.beginPass).toHaveBeenCalledTimes(6);
  expect((await shop.status()).text).toBe('No pass of Shop is running.');
  expect(shop.sendAlert).not.toHaveBeenCalled();
});

test('a cancelled pass still records its outcome and releases its turn', async () => {
  const shop = await startMocked(['A'], { heartbeatMs: 3000 });
  shop.hasClosed.mockResolvedValue(false);
  shop.commitChanges.mockImplementation(async () => {
    for (const context = Context.current(); ; await context.sleep(10)) context.heartbeat();
  });
  const pass = await shop.start('masterRefresh');
  await soon(() => expect(shop.commitChanges).toHaveBeenCalled());
  await pass.cancel();
  expect(await causeOf(pass.result())).toBeInstanceOf(CancelledFailure);
  expect(shop.finishPass.mock.calls).toMatchObject([[{ database: 'Shop' }, { problem: { message: 'Cancelled.' } }]]);
  expect((await shop.status()).text).toBe('No pass of Shop is running.');
});
