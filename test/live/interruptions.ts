// Holds an append up behind another session's lock, so that it can be interrupted while it is surely running.
import { setTimeout as sleep } from 'node:timers/promises';
import { withCancellation } from '../../src/common/cancellation.ts';
import { sameName } from '../../src/common/text.ts';
import { element, fields, readText } from '../../src/common/xml.ts';
import { type Bench, QUERIES } from './bench.ts';

const LIMIT_MS = 60_000;
/** SESSION_STATUS of a session with no command. */
const IDLE = '0';

async function comesTrue(ms: number, check: () => Promise<boolean>): Promise<boolean> {
  for (const deadline = Date.now() + ms; Date.now() < deadline; await sleep(50)) if (await check()) return true;
  return false;
}

/** Returns once the append is over, committed or not. */
export async function interruptAppend(bench: Bench, how: 'disconnect' | 'cancel'): Promise<void> {
  const { client, send } = bench;
  const properties = { Catalog: bench.name };
  const begin = async () => {
    const { sessionId } = await client.execute(element('Statement'), {
      session: { header: 'BeginSession' },
      properties,
    });
    // A Cancel that names no session could hit someone else's.
    if (!sessionId) throw new Error('The server began no session.');
    return { header: 'Session', id: sessionId } as const;
  };
  const [holder, writer] = [await begin(), await begin()];
  const running = async () =>
    (await client.discover('DISCOVER_SESSIONS', { SESSION_CURRENT_DATABASE: bench.name })).some(
      (row) => sameName(readText(row, 'SESSION_ID') ?? '', writer.id) && readText(row, 'SESSION_STATUS') !== IDLE,
    );
  const over = async () => !(await running());
  const connection = new AbortController();
  try {
    await send(element('BeginTransaction'), holder);
    await send(bench.process('A', 'Full'), holder);
    let answered = false;
    const append = withCancellation(connection.signal, () => send(bench.append(QUERIES.increment), writer));
    void Promise.allSettled([append]).then(() => (answered = true));
    if (!(await comesTrue(LIMIT_MS, async () => answered || running())) || answered) {
      throw new Error('The append was not seen waiting for the lock.');
    }
    if (how === 'disconnect') connection.abort();
    else await send(element('Cancel', fields({ SessionID: writer.id })));
    await comesTrue(bench.patienceMs, over);
    await send(element('RollbackTransaction'), holder);
    // A cancelled session may leave the list before its command has stopped, so its answer is awaited too.
    if (!(await comesTrue(LIMIT_MS, async () => answered && over()))) throw new Error('The append did not end.');
  } finally {
    connection.abort();
    // Ending the holder frees its lock. A cancelled session is gone already.
    for (const { id } of [holder, writer]) {
      await client.execute(element('Statement'), { session: { header: 'EndSession', id } }).catch(() => undefined);
    }
  }
}
