// Apart from hash.test.ts, which also runs on Tabular, where Standard edition allows only one partition.
import { expect, test } from 'vitest';
import { group, type Sale, startShop } from '../support/shop.ts';

const orders = (count: number) => group('Orders', { partitions: { hash: 'amount', count }, verify: false });

test('Standard edition takes an empty table and a swap to three buckets, and refuses four', async () => {
  const shop = await startShop({ edition: 'Standard', groups: [orders(2)] });
  await shop.refresh();
  expect(shop.layout('Orders')).toEqual({ '2 of 2': 0 });
  await shop.stage(...Array<Sale>(30).fill(null));
  await shop.refresh();
  await shop.apply([orders(3)]);
  expect(await shop.refresh()).toMatchObject({ commits: 1 });
  expect(Object.keys(shop.layout('Orders'))).toEqual(['1 of 3', '2 of 3', '3 of 3']);
  await shop.apply([orders(4)]);
  expect((await shop.attempt()).failure?.message).toMatch(/Lower count to 3/);
  await shop.expectEqual('Orders');
});
