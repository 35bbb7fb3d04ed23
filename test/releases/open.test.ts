// What each release left in the warehouse and on the server opens whole, with no reload.
import { describe, expect, test } from 'vitest';
import type { Progress } from '../../src/contracts/passes.ts';
import { eventually } from '../support/rig.ts';
import type { TemporalShop } from '../support/shop.ts';
import { AS_OF, frozenShop, type Installation } from './installation.ts';
import { readInstallation, readStamps, RELEASES, restore } from './restore.ts';

/** It holds one row, and the dead pass has moved a second into its range. */
const BEHIND = 'Orders 2026-03-10 11h';

/** Applies the config, and starts a worker. A pass as of the recording goes first, and then the waiting request. */
async function upgrade(shop: TemporalShop) {
  const { groups } = await shop.apply(frozenShop().groups);
  expect(groups.map(({ change }) => change)).toEqual(['unchanged', 'unchanged', 'unchanged']);
  await shop.keeper.signal('pause');
  await shop.startWorker();
  const passing = shop.attempt({ asOf: AS_OF });
  await eventually(async () => expect((await shop.keeper.query<Progress>('status')).text).toContain('1 other waiting'));
  await shop.keeper.signal('resume');
  return { pass: await passing, answer: await shop.answerTo('waiting') };
}

/** Gives a function that tells what has been processed since now. */
async function watch(shop: TemporalShop) {
  const [stamps, { rowsLoaded }] = [await readStamps(shop), shop.sandbox.state()];
  return async () => ({
    processed: Object.entries(await readStamps(shop)).flatMap(([name, stamp]) => (stamp === stamps[name] ? [] : name)),
    rows: shop.sandbox.state().rowsLoaded - rowsLoaded,
  });
}

async function expectSettled(shop: TemporalShop) {
  await shop.expectEqual('Orders', 'Visits');
  expect(shop.cube('Margins')).toEqual(await shop.totalsOf('dw.orders', `sold_at < '2026-02-01'`));
  expect(await shop.refresh({ asOf: AS_OF, audit: true })).toMatchObject({ commits: 0, warnings: [] });
  expect(await shop.query('SELECT last_error FROM cubekeeper.measure_group WHERE last_error IS NOT NULL')).toEqual([]);
  // The audit has filled in whatever the old records lacked, so nothing is taken as given.
  const ledgers = await shop.query<{ state: string }>('SELECT state FROM cubekeeper.group_ledger');
  const proven = { at: expect.any(Number), measures: expect.any(Array) };
  for (const { proof } of ledgers.map(({ state }) => JSON.parse(state)))
    expect([proof.totals, proof.unproven]).toEqual([proven, undefined]);
}

async function expectToOpen(installation: Installation) {
  const shop = await restore(installation);
  const since = await watch(shop);
  const { pass, answer } = await upgrade(shop);
  expect([pass.failure, pass.dimensions, answer.returnCode]).toEqual([undefined, [], 0]);
  await expectSettled(shop);
  expect(await since()).toEqual({ processed: [BEHIND], rows: 2 });
}

test('the first release is among the frozen ones', () => expect(RELEASES).toContain('1'));

describe.each(RELEASES)('release %s', (release) => {
  test("opens, and only the dead pass's partition is loaded", () => expectToOpen(readInstallation(release)));

  test("its waiting request alone has the dead pass's row loaded", async () => {
    const shop = await restore(readInstallation(release));
    const since = await watch(shop);
    await shop.apply(frozenShop().groups);
    await shop.startWorker();
    expect(await shop.answerTo('waiting')).toMatchObject({ returnCode: 0 });
    await shop.expectEqual('Orders', 'Visits');
    // The keeper's pass goes by the clock, so the hour has become a day.
    expect(await since()).toEqual({ processed: ['Orders 2026-03-10'], rows: 2 });
  });
});

describe('a format-1 ledger', () => {
  /** Release 1, with more fields in one group's ledger. */
  function withLedger(group: string, fields: object): Installation {
    const installation = readInstallation('1');
    const { rows } = installation;
    const installed = rows['cubekeeper.measure_group']!.find((row) => row.measure_group_name === group)!;
    const ledger = rows['cubekeeper.group_ledger']!.find((row) => row.group_key === installed.group_key)!;
    ledger.state = JSON.stringify({ ...JSON.parse(ledger.state as string), ...fields });
    if ('difference' in fields) installed.last_error = 'The totals differ.';
    return installation;
  }

  test.each([
    ['planned', {}],
    ['sent', { sent: true }],
  ])('with an append that was %s, and never committed, has that partition loaded once', (_, doubt) => {
    const range = `("sold_at" >= TIMESTAMP '2026-03-10T11:00:00' AND "sold_at" < TIMESTAMP '2026-03-10T12:00:00')`;
    const put = {
      method: 'append',
      reason: 'staged rows',
      mark: {
        name: BEHIND,
        axis: 'sold_at datetime UTC',
        layout: 'day, day, hour 2',
        label: '2026-03-10 11h',
        from: Date.parse('2026-03-10T11:00Z'),
        to: Date.parse('2026-03-10T12:00Z'),
      },
      query: `SELECT * FROM "dw"."orders" WHERE ${range}`,
      added: { query: `SELECT * FROM cubekeeper."batch_3_6b249c1f0c6d" AS "orders" WHERE ${range}`, rows: 1 },
      contents: { rows: 2, checksum: '12892590099817217341', appends: 1, appendedRows: 1 },
    };
    const installation = withLedger('Orders', {
      units: [{ puts: [put], drops: [], alone: false, id: '4.0', ...doubt }],
      planned: { epoch: 3, round: 1, warnings: [] },
    });
    // A plan takes up the stale ranges, so the unit is all that tells of the moved row.
    installation.rows['cubekeeper.stale_range'] = [];
    return expectToOpen(installation);
  });

  test('with a commit that no check has covered is checked, without a reload', () => {
    const range = { from: Date.parse('2026-03-09'), to: Date.parse('2026-03-10') };
    const unverified = [{ name: 'Orders 2026-03-09', ...range, method: 'append', reason: 'staged rows' }];
    return expectToOpen(withLedger('Orders', { unverified, audited: true }));
  });

  test('with a difference that has gone is cleared, without a reload', () =>
    expectToOpen(withLedger('Visits', { difference: '1' })));

  test('with a difference that stands goes on failing, without a reload, until that is asked for', async () => {
    // The cube is loaded with one visit more than the ledger and the table have.
    const installation = withLedger('Visits', { difference: '1' });
    const visits = installation.rows['dw.visits']!;
    visits.push({ ...visits[0], amount: 5 });
    const shop = await restore(installation);
    await shop.run('DELETE FROM dw.visits WHERE amount = 5');
    const since = await watch(shop);

    const { pass, answer } = await upgrade(shop);
    const difference = /Visits: .* is 3 in the cube and 2 in the table/;
    expect(pass.failure?.message).toMatch(difference);
    expect(answer).toMatchObject({ returnCode: 1, message: expect.stringMatching(difference) });
    expect(await since()).toEqual({ processed: [BEHIND], rows: 2 });

    const reprocess = { objectType: 'measure group', objectName: 'Visits', processType: 'Full' };
    expect(await shop.request(reprocess)).toMatchObject({ returnCode: 0 });
    await expectSettled(shop);
  });
});
