// Another tool processes the cube while a pass appends to it. The group has no check of its totals to repair it afterwards.
import { describe, expect, test } from 'vitest';
import { shopSpec, startShop, TABULAR, unchecked } from '../support/shop.ts';

const asOf = '2026-03-10T12:00';

async function loadedShop(switches = {}) {
  const shop = await startShop({ spec: shopSpec(unchecked), switches });
  await shop.fill('stage.orders', 1, 900);
  await shop.refresh({ asOf });
  await shop.fill('stage.orders', 1, 100);
  const seen: number[] = [];
  shop.sandbox.hooks.afterCommit = () => seen.push(shop.cube('Orders').rows);
  return { ...shop, seen };
}

describe.each([{}, { stampsMoveWithDatabase: true }])('on a server with %o', (switches) => {
  test('a ProcessFull that holds its locks when the append arrives does not double the batch', async () => {
    const shop = await loadedShop(switches);
    let other: Promise<unknown> | undefined;
    shop.sandbox.hooks.intercept = async ({ body }) => {
      if (other || !body.includes('<BeginSession')) return;
      // It reads the moved rows, and commits only after the pass has had its last look before sending.
      shop.sandbox.hooks.loadDelayMs = 300;
      other = shop.sandbox.processAll();
    };
    await shop.refresh({ asOf });
    await other;
    expect(shop.seen).toEqual([1000]);
    await shop.expectEqual('Orders');
  });
});

test('a ProcessClear just before the append does not leave the batch as the only rows', async () => {
  const shop = await loadedShop({ addToUnprocessedLoadsIncrement: true });
  const tmsl = JSON.stringify({ refresh: { type: 'clearValues', objects: [{ database: 'Shop', table: 'Orders' }] } });
  const assl = `<Process><Object><DatabaseID>Shop 1</DatabaseID><CubeID>Cube 1</CubeID></Object><Type>ProcessClear</Type></Process>`;
  shop.onNextWrite(() => shop.sandbox.execute(TABULAR ? `<Statement>${tmsl}</Statement>` : assl));
  await shop.refresh({ asOf });
  expect(shop.seen).toEqual([1000]);
  await shop.expectEqual('Orders');
});

test('a server that refuses explicit transactions gets rebuilds, and is asked only once', async () => {
  const shop = await loadedShop();
  shop.sandbox.switches.refuseTransactions = true;
  expect(await shop.refresh({ asOf })).toMatchObject({
    groups: [{ appended: 0, rebuilt: 1 }],
    warnings: [expect.any(String)],
  });
  await shop.stage('2026-03-10');
  expect(await shop.refresh({ asOf })).toMatchObject({ groups: [{ appended: 0, rebuilt: 1 }], warnings: [] });
  await shop.expectEqual('Orders');
});

test('a server that answers no Discover while a transaction is open gets rebuilds', async () => {
  const shop = await loadedShop();
  shop.services.limits.lookMs = 200;
  let release: (() => void) | undefined;
  let open: Promise<void> | undefined;
  shop.sandbox.hooks.intercept = async ({ method, body }) => {
    if (body.includes('<BeginTransaction')) open = new Promise((resolve) => (release = resolve));
    if (body.includes('<RollbackTransaction')) release!();
    if (method === 'Discover') await open;
  };
  expect(await shop.refresh({ asOf })).toMatchObject({ commits: 1, groups: [{ appended: 0, rebuilt: 1 }] });
  await shop.expectEqual('Orders');
});

test('a cube that is restored from an older backup gets its members and rows again', async () => {
  const shop = await startShop();
  await shop.stage('2026-03-10');
  await shop.refresh();
  const backup = shop.sandbox.backup();
  await shop.run(`INSERT INTO dw.products VALUES (4, 'c')`);
  await shop.stage('2026-03-10');
  await shop.refresh();
  await shop.sandbox.restore(backup);
  expect(await shop.refresh()).toMatchObject({ dimensions: ['Product'] });
  expect(shop.sandbox.state().dimensions).toMatchObject([{ members: 4 }]);
  await shop.expectEqual('Orders');
});
