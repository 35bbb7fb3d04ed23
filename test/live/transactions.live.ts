// What the worker relies on between a Batch and its CommitTransaction.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test, type TestContext } from 'vitest';
import { within } from '../../src/common/cancellation.ts';
import { connectOlap } from '../../src/olap/connect.ts';
import { openBench, QUERIES, ROWS, TICK_MS } from './bench.ts';
import { comesTrue, LIMIT_MS, openSession, refusalOf } from './sessions.ts';
import { openSite } from './site.ts';

const BOTH = ROWS.A + ROWS.B;

/** A transaction that has created C and appended to A, and is still open. */
async function openTransaction({ skip }: TestContext) {
  const site = await openSite();
  const bench = await openBench(site);
  const session = await openSession(bench);
  const before = await bench.partitions();
  await sleep(TICK_MS);
  const refusal = await refusalOf(session.begin());
  if (refusal) skip(`The server allows no transaction, so the worker rebuilds instead: ${refusal}`);
  await session.send(bench.append(QUERIES.increment, bench.create('C', QUERIES.empty)));
  return { site, bench, session, before };
}

/** Gives nothing if the server makes the request wait. */
const promptly = <T>(request: () => Promise<T>) => within(LIMIT_MS, undefined, request);

describe('a Batch inside a transaction', () => {
  test('is unseen from another session until the commit', async (context) => {
    const { bench, session, before } = await openTransaction(context);
    expect(await promptly(() => bench.partitions())).toEqual(before);
    expect(await promptly(() => bench.rows())).toBe(BOTH);

    await session.commit();
    const after = await bench.partitions();
    expect(Object.keys(after).sort()).toEqual(['A', 'B', 'C']);
    expect(after.A!.stamp).not.toBe(before.A!.stamp);
    expect(await bench.rows()).toBe(BOTH + ROWS.increment);
  });

  test("lets another session's Discover answer, as the worker sends it", async (context) => {
    const { site, bench } = await openTransaction(context);
    const model = await promptly(() => connectOlap(site.server, bench.name).readModel());
    const partitions = model?.groups.find(({ name }) => name === 'Orders')?.partitions;
    expect(partitions?.map(({ name }) => name).sort()).toEqual(['A', 'B']);
  });

  test.for(['Full', 'Clear'])("makes another session's Process%s of its partition wait", async (type, context) => {
    const { bench, session } = await openTransaction(context);
    const other = await openSession(bench);
    let answered = false;
    const processing = other.send(bench.process('A', type));
    void Promise.allSettled([processing]).then(() => (answered = true));
    expect(await comesTrue(LIMIT_MS, async () => answered || other.running())).toBe(true);
    await sleep(bench.patienceMs);
    expect(answered).toBe(false);

    await session.commit();
    await processing;
    // It came second, so it has replaced the appended rows.
    expect(await bench.rows()).toBe(type === 'Full' ? BOTH : ROWS.B);
  });

  test.for([
    ['RollbackTransaction', 'rollBack'],
    ['the end of its session', 'end'],
  ] as const)('is undone by %s', async ([, how], context) => {
    const { bench, session, before } = await openTransaction(context);
    await session[how]();
    expect(await bench.partitions()).toEqual(before);
    expect(await bench.rows()).toBe(BOTH);

    // An open transaction would look the same, but would still have its lock.
    expect(await promptly(() => bench.send(bench.append(QUERIES.increment)))).toBeDefined();
    expect(await bench.rows()).toBe(BOTH + ROWS.increment);
  });
});
