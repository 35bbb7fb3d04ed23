// What starts passes: two schedules, audits, signals and request rows.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { signalKeeper } from '../../src/contracts/keeper-client.ts';
import { DEFAULT_TASK_QUEUE, type PassInput } from '../../src/contracts/passes.ts';
import type { Db } from '../../src/warehouse/db.ts';
import { sql } from '../../src/warehouse/sql.ts';
import { DATABASES } from './model.ts';
import type { Random } from './random.ts';

const STEP_MS = 20 * 60_000;

/** It moves with the commits, so that hours roll up into days at one rate on any machine. */
export function fastClock(commits: () => number) {
  const started = Date.now();
  return () => started + (commits() / DATABASES.length) * STEP_MS;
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
  // The fast clock is ahead of the real one, and a pass merges early only when that is confirmed.
  const fast = () => schedule('fast', 1000, { asOf: new Date(now()).toISOString(), confirmDrop: true });
  const handle = await client.schedule.create(fast());
  await client.schedule.create(schedule('plain', 30_000, {}));

  const sent = { signals: 0, requestRows: 0 };
  const advance = () => handle.update(({ state }) => ({ ...fast(), state }));
  const signal = async () => {
    const day = new Date(now()).toISOString().slice(0, 10);
    const { name, groups } = random.pick(DATABASES);
    const wanted = { measureGroup: random.pick(groups).name, from: day, to: day };
    await signalKeeper(client, DEFAULT_TASK_QUEUE, name, 'reprocess', wanted);
    sent.signals++;
  };
  const request = async () => {
    const { name: database, groups } = random.pick(DATABASES);
    const [type, name] = random.chance(0.3) ? ['dimension', 'Product'] : ['measure group', random.pick(groups).name];
    await db.run(sql`
      INSERT INTO cubekeeper.request (database_name, object_type, object_name) VALUES (${database}, ${type}, ${name})`);
    sent.requestRows++;
  };

  // An audit also makes the worker forget that a merge or a transaction was once refused.
  const audit = () =>
    client.workflow.start('masterRefresh', {
      taskQueue: DEFAULT_TASK_QUEUE,
      workflowId: 'audit',
      args: [{ audit: true }],
    });

  const stopping = new AbortController();
  const every = async (steps: number, work: () => Promise<unknown>) => {
    let last = now();
    while (await sleep(250, true, { signal: stopping.signal }).catch(() => false)) {
      if (now() < last + steps * STEP_MS) continue;
      // Its server may be down, and then it is tried again.
      last = await client.withDeadline(Date.now() + 5000, work).then(now, () => last);
    }
  };
  const running = [every(1, advance), every(7, signal), every(9, request), every(20, audit)];
  return async () => {
    stopping.abort();
    await Promise.all(running);
    return sent;
  };
}
