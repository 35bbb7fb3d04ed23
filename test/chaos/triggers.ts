// What starts passes: two schedules, signals and request rows.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { Db } from '../../src/warehouse/db.ts';
import { sql } from '../../src/warehouse/sql.ts';
import { signalKeeper } from '../../src/workflows/keeper-client.ts';
import { DEFAULT_TASK_QUEUE, type PassInput } from '../../src/workflows/messages.ts';
import { DATABASE, GROUPS } from './model.ts';
import type { Random } from './random.ts';

/** An hour passes in six seconds, so that hours keep rolling up into days. */
const SPEED = 600;

export function fastClock() {
  const started = Date.now();
  return () => started + (Date.now() - started) * SPEED;
}

/** One schedule follows the fast clock. The other has no input, as in production. Gives the way to stop. */
export async function startTriggers(client: Client, db: Db, now: () => number, random: Random) {
  const schedule = (id: string, every: number, input: PassInput) => ({
    scheduleId: id,
    spec: { intervals: [{ every }] },
    policies: { overlap: 'BUFFER_ONE' as const },
    action: {
      type: 'startWorkflow' as const,
      workflowType: 'masterRefresh',
      workflowId: id,
      taskQueue: DEFAULT_TASK_QUEUE,
      args: [input],
    },
  });
  const fast = () => schedule('fast', 1000, { asOf: new Date(now()).toISOString() });
  const handle = await client.schedule.create(fast());
  await client.schedule.create(schedule('plain', 15_000, {}));

  const sent = { signals: 0, requestRows: 0 };
  const advance = () => handle.update(({ state }) => ({ ...fast(), state }));
  const signal = async () => {
    const day = new Date(now()).toISOString().slice(0, 10);
    const wanted = { measureGroup: random.pick(GROUPS).name, from: day, to: day };
    await signalKeeper(client, DEFAULT_TASK_QUEUE, DATABASE, 'reprocess', wanted);
    sent.signals++;
  };
  const request = async () => {
    const [type, name] = random.chance(0.3) ? ['dimension', 'Product'] : ['measure group', random.pick(GROUPS).name];
    await db.run(sql`
      INSERT INTO cubekeeper.request (database_name, object_type, object_name) VALUES (${DATABASE}, ${type}, ${name})`);
    sent.requestRows++;
  };

  const stopping = new AbortController();
  const repeat = async (everyMs: number, work: () => Promise<unknown>) => {
    while (await sleep(everyMs, true, { signal: stopping.signal }).catch(() => false)) {
      // Its server may be down, and then this one is not counted.
      await client.withDeadline(Date.now() + 5000, work).catch(() => undefined);
    }
  };
  const running = [repeat(3000, advance), repeat(11_000, signal), repeat(13_000, request)];
  return async () => {
    stopping.abort();
    await Promise.all(running);
    return sent;
  };
}
