// Holds an append up behind another session's lock, so that it can be interrupted while it is surely running.
import { withCancellation } from '../../src/common/cancellation.ts';
import { element, fields } from '../../src/common/xml.ts';
import { type Bench, QUERIES } from './bench.ts';
import { comesTrue, LIMIT_MS, openSession, refusalOf } from './sessions.ts';

/** Returns once the append is over, committed or not. */
export async function interruptAppend(bench: Bench, how: 'disconnect' | 'cancel'): Promise<void> {
  const [holder, writer] = [await openSession(bench), await openSession(bench)];
  const over = async () => !(await writer.running());
  const connection = new AbortController();
  try {
    if (await refusalOf(holder.begin())) throw new Error('Without a transaction, no lock can hold the append up.');
    await holder.send(bench.process('A', 'Full'));
    let answered = false;
    const append = withCancellation(connection.signal, () => writer.send(bench.append(QUERIES.increment)));
    void Promise.allSettled([append]).then(() => (answered = true));
    if (!(await comesTrue(LIMIT_MS, async () => answered || writer.running())) || answered) {
      throw new Error('The append was not seen waiting for the lock.');
    }
    if (how === 'disconnect') connection.abort();
    else await bench.send(element('Cancel', fields({ SessionID: writer.id })));
    await comesTrue(bench.patienceMs, over);
    await holder.rollBack();
    // A cancelled session may leave the list before its command has stopped, so its answer is awaited too.
    if (!(await comesTrue(LIMIT_MS, async () => answered && over()))) throw new Error('The append did not end.');
  } finally {
    connection.abort();
    // Ending the holder frees its lock.
    await holder.end();
    await writer.end();
  }
}
