// Fails a pass at each SQL transaction, XMLA request and recount in turn, and checks the cube after every commit.
import { expect } from 'vitest';
import { Failure } from '../../src/common/failure.ts';
import type { InterceptedRequest } from '../../src/sandbox/hooks.ts';
import type { Switches } from '../../src/sandbox/switches.ts';
import type { Warehouse } from '../../src/warehouse/db.ts';
import { DAILY, group, type Shop, shopSpec, startShop, unchecked } from '../support/shop.ts';

const HOUR = 3_600_000;
const at = (hour: number, minute: number) =>
  new Date(Date.UTC(2026, 0, 1) + hour * HOUR + minute * 60_000).toISOString().slice(0, 19);
const PARTITIONS = { ...DAILY, grain: 'hour', recent: { 'quarter-hour': 2 }, retention: '3 hours' };

/** Each sets the scene for one pass in the hour after `hour`, or in that same hour, and gives the pass's hour. */
export const SCENARIOS = {
  async 'first load'(shop: Shop, hour: number) {
    await shop.sandbox.redeploy();
    await shop.run('DELETE FROM cubekeeper.group_ledger');
    await shop.stage(at(hour, 5));
    return hour;
  },
  async append(shop: Shop, hour: number) {
    await shop.stage(at(hour, 5), at(hour, 50));
    return hour;
  },
  async 'merge and expiry'(shop: Shop, hour: number) {
    await shop.stage(at(hour, 10), at(hour - 1, 10), at(hour + 1, 5), at(hour + 1, 35), at(hour + 1, 50));
    return hour + 1;
  },
};

export interface Row {
  scenario: keyof typeof SCENARIOS;
  switches: Partial<Switches>;
  /** `retry` fails one call. `crash` fails the rest of the pass too, and leaves the repair to the next one. */
  kind: 'retry' | 'crash';
  /**
   * `batches` are the Batches, and the commands that begin and end their transactions. `writes` add what happens in
   * those transactions, and the SQL transactions from the first mark of doubt on.
   */
  steps: 'all' | 'writes' | 'batches';
}

const BATCH_STEPS = ['BeginTransaction', 'Batch', 'CommitTransaction', 'RollbackTransaction'] as const;
type Step = (typeof BATCH_STEPS)[number] | 'second look' | 'recount' | 'SQL transaction' | 'Discover' | 'other request';
/** These change nothing, so a cut after one is the same fault as a cut before it. */
const READS: Step[] = ['second look', 'recount', 'Discover'];

export const around = (...steps: Step[]) =>
  steps.flatMap((step) => (READS.includes(step) ? [`before ${step}`] : [`before ${step}`, `after ${step}`]));
export const COMMIT_PLACES = around('BeginTransaction', 'Batch', 'CommitTransaction');

/** Gives the places that were covered, such as "after Batch", in order. */
export async function runRow({ scenario, switches, kind, steps }: Row): Promise<string[]> {
  const places: string[] = [];
  let [countdown, side, writing, crashed] = [0, 'before', false, false];
  let struck: Step | undefined;
  let explicit: 'none' | 'begun' | 'loaded' = 'none';
  const counts = (step: Step): boolean => {
    if (steps === 'all' || BATCH_STEPS.some((each) => each === step)) return true;
    return steps === 'writes' && writing && step !== 'Discover' && step !== 'other request';
  };
  const strikes = (step: Step): boolean => {
    if (!counts(step) || --countdown !== 0) return false;
    struck = step;
    crashed = kind === 'crash';
    return true;
  };
  const follow = ({ method, write, body }: InterceptedRequest): Step => {
    if (method === 'Discover') return explicit === 'loaded' ? 'second look' : 'Discover';
    const step = BATCH_STEPS.find((each) => body.includes(`<${each}`)) ?? (write ? 'Batch' : 'other request');
    writing ||= body.includes('<BeginSession');
    if (step === 'BeginTransaction') explicit = 'begun';
    else if (step === 'Batch' && explicit === 'begun') explicit = 'loaded';
    else if (step !== 'other request' || /<(Begin|End)Session/.test(body)) explicit = 'none';
    return step;
  };
  const lost = () => new Failure('Unreachable', 'The connection was lost.');
  const through = (warehouse: Warehouse): Warehouse => ({
    ...warehouse,
    query: (sql) => (explicit === 'loaded' && strikes('recount') ? Promise.reject(lost()) : warehouse.query(sql)),
    async transaction(work) {
      if (crashed) throw new Failure('Failed', 'The worker has crashed.');
      if (!strikes('SQL transaction')) return warehouse.transaction(work);
      if (side === 'after') await warehouse.transaction(work);
      throw lost();
    },
  });
  const shop = await startShop({
    groups: [group('Orders', { partitions: PARTITIONS })],
    spec: shopSpec(unchecked),
    switches,
    through,
  });
  let hour = 3;
  await shop.stage(...[0, 1, 2, 3].flatMap((each) => [at(each, 5), at(each, 35), at(each, 50)]));
  await shop.refresh({ asOf: at(hour, 55) });

  const retained = () => shop.totalsOf('dw.orders', `sold_at >= '${at(hour - 3, 0)}'`);
  let last = shop.cube('Orders');
  shop.sandbox.hooks.afterCommit = async () => {
    const now = shop.cube('Orders');
    expect([last, await retained()]).toContainEqual(now);
    last = now;
  };
  shop.sandbox.hooks.intercept = (request) =>
    strikes(follow(request)) ? (`drop-${side}` as 'drop-before' | 'drop-after') : undefined;

  for (let faults = 0; ; faults++) {
    hour = await SCENARIOS[scenario](shop, hour);
    last = shop.cube('Orders');
    // Each pass meets the server's refusals afresh.
    if (steps !== 'all')
      await shop.run(
        `UPDATE cubekeeper.database_ledger SET state = regexp_replace(state, '"behaviours":\\{[^}]*\\}', '"behaviours":{}')`,
      );
    [countdown, side, writing] = [1 + (faults >> 1), faults % 2 ? 'after' : 'before', false];
    struck = undefined as Step | undefined;
    const asOf = at(hour, 55);
    const { failure, groups } = await shop.attempt({ asOf });
    countdown = 0;
    if (crashed) {
      crashed = false;
      // New rows tempt the next pass to append to a partition in doubt.
      await shop.stage(at(hour, 5), at(hour - 1, 5));
      await shop.refresh({ asOf });
    } else expect(failure).toBeUndefined();

    expect(shop.cube('Orders'), `fault ${faults}, ${side} ${struck}`).toEqual(await retained());
    expect((await shop.totalsOf('stage.orders')).rows).toBe(0);
    for (const { query, rows } of shop.partitions('Orders'))
      expect(rows).toBe((await shop.totalsOf(`(${query}) AS q`)).rows);
    if (struck) {
      places.push(`${side} ${struck}`);
      if (READS.includes(struck) && side === 'before') faults++;
      continue;
    }
    // The pass that met no fault shows that the scenario does what its name says.
    const did = {
      'first load': { rebuilt: 6 },
      append: { appended: 2 },
      'merge and expiry': { merged: 2, appended: 2, dropped: 1 },
    };
    if (Object.keys(switches).length === 0) expect(groups).toMatchObject([did[scenario]]);
    return places;
  }
}
