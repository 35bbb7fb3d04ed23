import { afterEach, describe, expect, it, vi } from 'vitest';
import { withCancellation } from '../../src/common/cancellation.ts';
import { readText } from '../../src/common/xml.ts';
import { error, executed, fault, type Handler, rowset } from './mock-server.ts';
import { shop } from './shop.ts';

async function open(override?: Handler) {
  const { olap, calls } = await shop({ override });
  const model = await olap.readModel();
  calls.length = 0;
  const session = await olap.openSession();
  const send = () =>
    session.send(model, { dimensions: [{ dimension: model.dimensions[0], type: 'Update' }], groups: [] });
  const story = () => calls.map((call) => `${call.sessionHeader} ${call.what}`);
  return { session, model, calls, send, story };
}
const sessions = (...ids: string[]): string => rowset(...ids.map((id) => `<SESSION_ID>${id}</SESSION_ID>`));

afterEach(() => void vi.useRealTimers());

it('writes inside an explicit session, and ends it', async () => {
  const { session, calls, send, story } = await open();
  await send();
  await session.close();
  expect(story()).toEqual(['BeginSession Statement', 'Session Batch', 'EndSession Statement']);
  expect(calls[1]).toMatchObject({ sessionId: 'OURS', headers: { 'x-as-sessionid': 'OURS' } });
});

it('sends nothing when there is nothing to change', async () => {
  const { session, model, story } = await open();
  await session.send(model, { dimensions: [], groups: [] });
  expect(story()).toEqual(['BeginSession Statement']);
});

it('refuses to write where no session begins', async () => {
  await expect(open((call) => call.command && executed())).rejects.toThrow('began no session');
});

it('cancels a command whose reply was lost', async () => {
  const { session, send, story } = await open((call, response) => {
    if (call.what === 'Batch') response.destroy();
  });
  await expect(send()).rejects.toMatchObject({ kind: 'Unreachable' });
  await session.close();
  expect(story().slice(1)).toEqual(['Session Batch', 'Session Cancel', 'EndSession Statement']);
});

it('cancels its command on the server when the work is cancelled', async () => {
  const work = new AbortController();
  const { session, send, story } = await open((call, response) => {
    if (call.what !== 'Batch') return;
    response.flushHeaders();
    work.abort(new Error('cancelled'));
  });
  await expect(withCancellation(work.signal, () => send().finally(() => session.close()))).rejects.toThrow('cancelled');
  expect(story().slice(2)).toEqual(['Session Cancel', 'EndSession Statement']);
});

it('closes quietly when the server has gone', async () => {
  const { session } = await open((call, response) => {
    if (call.sessionHeader === 'EndSession') response.destroy();
  });
  await expect(session.close()).resolves.toBeUndefined();
});

describe('fencing', () => {
  it('cancels the other session until it has left the list', async () => {
    const lists = [sessions('OURS', 'theirs'), sessions('OURS', 'THEIRS'), sessions('ours')];
    const { session, calls } = await open((call) => (call.what === 'DISCOVER_SESSIONS' ? lists.shift() : undefined));
    await session.fence('THEIRS');
    expect(lists).toEqual([]);
    const cancelled = calls.filter((call) => call.what === 'Cancel').map((call) => readText(call.command, 'SessionID'));
    expect(cancelled).toEqual(['THEIRS', 'THEIRS', 'THEIRS']);
  });

  it("accepts a session that had ended, and a list of this database's sessions only", async () => {
    const { session, calls } = await open(({ what, restrictions }) =>
      what === 'Cancel' || (what === 'DISCOVER_SESSIONS' && !restrictions.SESSION_CURRENT_DATABASE)
        ? fault('', error(1, 'Not allowed.'))
        : undefined,
    );
    await session.fence('THEIRS');
    expect(calls.at(-1)!.restrictions).toEqual({ SESSION_CURRENT_DATABASE: 'Shop' });
  });

  it.each([
    ['the other session lives on', sessions('OURS', 'THEIRS'), 'still running'],
    ['too few rights give an empty list', sessions(), 'administrator of "Shop"'],
  ])('gives no go-ahead while %s', async (_, list, words) => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    let cancels = 0;
    const { session } = await open(({ what }) => {
      if (what === 'Cancel' && ++cancels === 2) vi.advanceTimersByTime(60_000);
      return what === 'DISCOVER_SESSIONS' ? list : undefined;
    });
    await expect(session.fence('THEIRS')).rejects.toMatchObject({
      kind: 'Busy',
      message: expect.stringContaining(words),
    });
  });
});
