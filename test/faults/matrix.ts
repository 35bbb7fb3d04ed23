// Fails a pass at each of its SQL transactions and XMLA requests in turn, and checks the cube after every commit.
import { expect } from 'vitest';
import { Failure } from '../../src/common/failure.ts';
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
  /** `writes` are the Batches, and the transactions from the first Batch's mark of doubt on. */
  steps: 'all' | 'writes' | 'batches';
}

/** Gives the number of places that were covered. */
export async function runRow({ scenario, switches, kind, steps }: Row): Promise<number> {
  let [countdown, side, writing, crashed] = [0, 'before', false, false];
  let harmless = false;
  const strikes = (step: 'transaction' | 'batch' | 'request'): boolean => {
    const counts = steps === 'all' || step === 'batch' || (steps === 'writes' && writing && step === 'transaction');
    const now = counts && --countdown === 0;
    crashed ||= now && kind === 'crash';
    return now;
  };
  const through = (warehouse: Warehouse): Warehouse => ({
    ...warehouse,
    async transaction(work) {
      if (crashed) throw new Failure('Failed', 'The worker has crashed.');
      if (countdown === 1) harmless = false;
      if (!strikes('transaction')) return warehouse.transaction(work);
      if (side === 'after') await warehouse.transaction(work);
      throw new Failure('Unreachable', 'The connection was lost.');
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
  shop.sandbox.hooks.intercept = ({ method, write, body }) => {
    writing ||= body.includes('<BeginSession');
    if (countdown === 1) harmless = method === 'Discover';
    return strikes(write ? 'batch' : 'request') ? (`drop-${side}` as 'drop-before' | 'drop-after') : undefined;
  };

  for (let faults = 0; ; faults++) {
    hour = await SCENARIOS[scenario](shop, hour);
    last = shop.cube('Orders');
    // Each pass meets the server's refusals afresh.
    if (steps !== 'all')
      await shop.run(
        `UPDATE cubekeeper.database_ledger SET state = regexp_replace(state, '"behaviours":\\{[^}]*\\}', '"behaviours":{}')`,
      );
    [countdown, side, writing] = [1 + (faults >> 1), faults % 2 ? 'after' : 'before', false];
    const asOf = at(hour, 55);
    const { failure, groups } = await shop.attempt({ asOf });
    const struck = countdown <= 0;
    countdown = 0;
    if (crashed) {
      crashed = false;
      // New rows tempt the next pass to append to a partition in doubt.
      await shop.stage(at(hour, 5), at(hour - 1, 5));
      await shop.refresh({ asOf });
    } else expect(failure).toBeUndefined();

    expect(shop.cube('Orders'), `fault ${faults}`).toEqual(await retained());
    expect((await shop.totalsOf('stage.orders')).rows).toBe(0);
    for (const { query, rows } of shop.partitions('Orders'))
      expect(rows).toBe((await shop.totalsOf(`(${query}) AS q`)).rows);
    // A Discover changes nothing, so a cut after it is the same fault as a cut before it.
    if (struck && harmless && side === 'before') faults++;
    if (struck) continue;
    // The pass that met no fault shows that the scenario does what its name says.
    const did = {
      'first load': { rebuilt: 6 },
      append: { appended: 2 },
      'merge and expiry': { merged: 2, appended: 2, dropped: 1 },
    };
    if (Object.keys(switches).length === 0) expect(groups).toMatchObject([did[scenario]]);
    return faults;
  }
}
