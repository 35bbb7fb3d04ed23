import { describe, expect, test } from 'vitest';
import type { Progress } from '../../src/contracts/passes.ts';
import { causeOf, failure, gate, soon, startMocked } from './mocked.ts';

const DOWN = failure('Unreachable', 'connect ECONNREFUSED');

async function startIdleKeeper() {
  const shop = await startMocked();
  await shop.startKeeper();
  await soon(async () => expect((await shop.status()).pauseStored).toBe(true));
  return shop;
}

test('one pass has the turn at a time', async () => {
  const shop = await startMocked();
  const finishing = gate();
  shop.finishPass.mockReturnValueOnce(finishing.opened);
  const first = await shop.start('masterRefresh');
  await soon(() => expect(shop.finishPass).toHaveBeenCalled());
  const second = await shop.start('masterRefresh');
  await soon(async () => expect((await second.query<Progress>('progress')).text).toContain('another pass'));
  expect(shop.beginPass).toHaveBeenCalledOnce();
  finishing.open();
  await second.result();
  expect(shop.beginPass.mock.calls.map(([run]) => run.workflowId)).toEqual([first.workflowId, second.workflowId]);
});

test('a new keeper reads a stored pause, and passes wait for the resume signal', async () => {
  const shop = await startMocked();
  shop.syncPause.mockResolvedValueOnce(true);
  const pass = await shop.start('masterRefresh');
  await soon(async () => expect((await pass.query<Progress>('progress')).text).toContain('is paused'));
  expect(shop.beginPass).not.toHaveBeenCalled();
  await shop.keeper.signal('resume');
  await pass.result();
  expect(shop.syncPause).toHaveBeenLastCalledWith('Shop', false);
});

test('after an outage the keeper starts a pass of its own, and alerts once each way', async () => {
  const shop = await startMocked([], { recoveryMs: 1 });
  shop.beginPass.mockRejectedValueOnce(DOWN).mockRejectedValueOnce(DOWN);
  expect(await causeOf(shop.refresh())).toMatchObject({ type: 'Unreachable' });
  await soon(() => expect(shop.sendAlert.mock.calls.map(([{ event }]) => event)).toEqual(['failure', 'recovery']));
  expect(shop.beginPass).toHaveBeenCalledTimes(3);
  expect(shop.beginPass.mock.lastCall![0]).toMatchObject({
    serves: 'all',
    workflowId: expect.stringContaining('recovery'),
  });
});

test('a keeper goes on from a state and a release of format 1', async () => {
  const shop = await startMocked();
  shop.hasClosed.mockResolvedValue(false);
  const request = { id: 'kept', database: 'Shop', objectType: 'measure group', objectName: 'Orders' };
  await shop.startKeeper({ paused: true, pauseRecord: 'stored', holder: 'old', failing: [''], inbox: [request] });
  await shop.keeper.signal('release', {
    workflowId: 'old',
    complete: false,
    refusals: [],
    failed: [],
    succeeded: ['', 'A'],
  });
  await soon(() => expect(shop.sendAlert.mock.calls).toMatchObject([[{ event: 'recovery', workflowId: 'old' }]]));
  expect(shop.fileRequests.mock.calls).toEqual([[[{ ...request, processType: 'Full', signal: true }]]]);
});

describe('Updates', () => {
  test('pause and resume return only once they are stored, even from a keeper that is still starting', async () => {
    const shop = await startMocked();
    const storing = gate();
    shop.syncPause.mockImplementation(async (_, paused) => (paused ? storing.opened.then(() => true) : false));
    await shop.startKeeper();
    const pausing = await shop.keeper.startUpdate('pause', { waitForStage: 'ACCEPTED' });
    let returned = false;
    const result = pausing.result().then(() => (returned = true));
    await soon(() => expect(shop.syncPause).toHaveBeenLastCalledWith('Shop', true));
    expect(await shop.status()).toMatchObject({ paused: true, pauseStored: false });
    expect(returned).toBe(false);
    storing.open();
    await result;
    expect(await shop.status()).toMatchObject({ paused: true, pauseStored: true });
    await shop.keeper.executeUpdate('resume');
    expect(await shop.status()).toMatchObject({ paused: false, pauseStored: true });
  });

  test('reprocess returns the ID of the filed request, and a pass follows', async () => {
    const shop = await startIdleKeeper();
    const id = await shop.keeper.executeUpdate('reprocess', { args: ['Orders'] });
    const common = { database: 'Shop', processType: 'Full', signal: true };
    expect(shop.fileRequests).toHaveBeenLastCalledWith([
      { ...common, id, objectType: 'measure group', objectName: 'Orders' },
    ]);
    const args: [object] = [{ measureGroup: 'Orders', partition: 'P', id: 'mine' }];
    expect(await shop.keeper.executeUpdate('reprocess', { args })).toBe('mine');
    expect(shop.fileRequests).toHaveBeenLastCalledWith([
      { ...common, id: 'mine', objectType: 'partition', objectName: 'P', measureGroup: 'Orders' },
    ]);
    await soon(() => expect(shop.beginPass).toHaveBeenCalledWith(expect.objectContaining({ serves: 'requests' })));
  });

  test('bad input is rejected in the words that a signal gets, and leaves no history', async () => {
    const shop = await startIdleKeeper();
    const reject = (name: string, input: unknown) => causeOf(shop.keeper.executeUpdate(name, { args: [input] }));
    const before = (await shop.keeper.fetchHistory()).events!.length;
    const { type, message } = await reject('reprocess', { measureGrup: 'Orders' });
    expect([type, message]).toEqual(['BadInput', expect.stringContaining('Did you mean "measureGroup"')]);
    expect((await reject('reprocess', { measureGroup: 'Orders', from: ' ' })).message).toContain('from is empty');
    const both = { measureGroup: 'Orders', partition: 'Orders 2026', to: '2026' };
    expect((await reject('reprocess', both)).message).toContain('one or the other');
    for (const name of ['pause', 'resume']) expect((await reject(name, 'Orders')).message).toContain('takes none');
    expect((await shop.keeper.fetchHistory()).events).toHaveLength(before);
    await shop.keeper.signal('reprocess', { measureGrup: 'Orders' });
    expect((await shop.status()).text).toContain(message);
  });

  test('while the warehouse is down they fail, and the keeper holds what they asked for', async () => {
    const shop = await startIdleKeeper();
    shop.syncPause.mockRejectedValue(DOWN);
    shop.fileRequests.mockRejectedValueOnce(DOWN);
    expect(await causeOf(shop.keeper.executeUpdate('pause'))).toMatchObject({
      type: 'Unreachable',
      message: expect.stringMatching(/paused in its keeper.*warehouse is out of reach/),
    });
    expect(await shop.status()).toMatchObject({ paused: true, pauseStored: false });
    const reprocess = (id: string) =>
      shop.keeper.executeUpdate('reprocess', { args: [{ measureGroup: 'Orders', id }] });
    expect(await causeOf(reprocess('first'))).toMatchObject({ type: 'Unreachable', details: [{ id: 'first' }] });
    await reprocess('second');
    expect(shop.fileRequests.mock.lastCall![0].map(({ id }) => id)).toEqual(['first', 'second']);
  });

  test('a pause that a resume overtakes does not claim to be stored', async () => {
    const shop = await startIdleKeeper();
    const filing = gate();
    shop.fileRequests.mockReturnValueOnce(filing.opened);
    await shop.keeper.signal('reprocess', 'Orders');
    await soon(() => expect(shop.fileRequests).toHaveBeenCalled());
    const pausing = await shop.keeper.startUpdate('pause', { waitForStage: 'ACCEPTED' });
    await shop.keeper.signal('resume');
    filing.open();
    expect(await causeOf(pausing.result())).toMatchObject({ type: 'Superseded' });
  });

  test('a burst of signals ends open Updates, and the next run does what they asked for', async () => {
    const shop = await startIdleKeeper();
    const filing = gate();
    shop.fileRequests.mockReturnValueOnce(filing.opened);
    await shop.keeper.signal('reprocess', 'Orders');
    await soon(() => expect(shop.fileRequests).toHaveBeenCalled());
    const open = [
      await shop.keeper.startUpdate('pause', { waitForStage: 'ACCEPTED' }),
      await shop.keeper.startUpdate('reprocess', {
        waitForStage: 'ACCEPTED',
        args: [{ measureGroup: 'A', id: 'open' }],
      }),
    ];
    while ((await shop.keeper.describe()).historyLength < 1200) {
      await Promise.all(Array.from({ length: 50 }, () => shop.keeper.signal('greet')));
    }
    filing.open();
    for (const update of open) expect(await causeOf(update.result())).toMatchObject({ type: 'Busy' });
    await soon(() => expect(shop.fileRequests.mock.lastCall).toMatchObject([[{ id: 'open' }]]));
    expect(await shop.status()).toMatchObject({ paused: true, pauseStored: true });
    expect((await shop.keeper.describe()).historyLength).toBeLessThan(100);
  });
});
