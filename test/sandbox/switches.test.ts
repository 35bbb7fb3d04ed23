import { expect, test, vi } from 'vitest';
import { SWITCHES, type Switches } from '../../src/sandbox/switches.ts';
import {
  add,
  alter,
  batch,
  bindings,
  create,
  day,
  dimension,
  drop,
  gate,
  merge,
  openShop,
  process,
  ref,
} from './shop.ts';

type Shop = Awaited<ReturnType<typeof openShop>>;
type Probe = (shop: Shop) => Promise<boolean>;

const refused =
  (command: string): Probe =>
  async ({ send }) =>
    (await send(command)).errors !== '';

const unprocesses =
  (command: string): Probe =>
  async ({ sandbox, partition }) => {
    await sandbox.execute(command);
    return !partition('One').processed;
  };

const movesStamp =
  (command: string): Probe =>
  async ({ sandbox, stamp }) => {
    const before = await stamp('One');
    await sandbox.execute(command);
    return (await stamp('One')) !== before;
  };

/** Holds an append just before its commit, disturbs it, and tells whether it still committed. */
async function commitsDespite(shop: Shop, disturb: (session: string, client: AbortController) => Promise<unknown>) {
  const [reached, held, client] = [gate(), gate(), new AbortController()];
  shop.sandbox.hooks.beforeCommit = () => (reached.open(), held.opened);
  const { id, header } = await shop.begin();
  const sent = shop.send(add('One', day(3)), { header, signal: client.signal }).catch(() => undefined);
  await reached.opened;
  await disturb(id, client);
  held.open();
  await sent;
  await vi.waitFor(async () =>
    expect((await shop.discover('DISCOVER_SESSIONS')).values('SESSION_STATUS')).toSatisfy(
      (all: string[]) => all.filter((status) => status !== '0').length === 1,
    ),
  );
  return shop.rows().One === 4;
}

/** Each tells whether the server behaves as its switch says. */
const PROBES: Record<keyof Switches, Probe> = {
  alterQueryUnprocesses: unprocesses(alter('One', day(3))),
  alterSliceUnprocesses: unprocesses(alter('One', day(1), '<Slice>[Date].[week].&amp;[W1]</Slice>')),
  async addToUnprocessedLoadsIncrement({ send, rows }) {
    await send(process(ref('One'), 'Clear'));
    await send(add('One', day(3)));
    return rows().One === 1;
  },
  emptyAddFails: refused(add('One', day(9))),
  refuseMergeInBatch: refused(batch(merge('Two', 'One'))),
  refuseAlterWithAdd: refused(batch(bindings('One', day(3)), alter('One', day(1)), process(ref('One'), 'Add'))),
  strictBatchOrder: refused(batch(drop(ref('Two')), create('Three', day(3)))),
  refuseDimensionsWithFacts: refused(batch(process(dimension('Date'), 'Update'), process(ref('One'), 'Full'))),
  refuseDeletingLastPartition: refused(batch(drop(ref('One')), drop(ref('Two')), create('Three', day(3)))),
  disconnectCancels: async (shop) =>
    !(await commitsDespite(shop, async (_, client) => {
      client.abort();
      // Each round trip lets the server notice the closed connection.
      for (let i = 0; i < 3; i++) await shop.sessions();
    })),
  cancelLosesRace: (shop) => commitsDespite(shop, (id) => shop.send(`<Cancel><SessionID>${id}</SessionID></Cancel>`)),
  async errorsAsFaults({ send }) {
    const { status, text, errors } = await send(drop(ref('Absent')));
    expect(errors).toMatch(/Absent/);
    expect(text.includes('soap:Fault')).toBe(status === 500);
    return status === 500;
  },
  stampsMoveWithDatabase: movesStamp(process(ref('Two'), 'Full')),
  indexingMovesStamp: movesStamp(process(ref('One'), 'Indexes')),
  refuseTransactions: refused('<BeginTransaction/>'),
};

test.each(SWITCHES)('%s works both ways', async (name) => {
  expect(await PROBES[name](await openShop())).toBe(false);
  const shop = await openShop();
  shop.sandbox.switches[name] = true;
  expect(await PROBES[name](shop)).toBe(true);
});
