import { expect, test } from 'vitest';
import { label, startTemporalShop } from '../support/shop.ts';

test('thousands of partitions bring a warning, few commits and small payloads', async () => {
  const shop = await startTemporalShop();
  await shop.run(
    `INSERT INTO dw.orders SELECT TIMESTAMP '2019-01-01' + i * INTERVAL 1 DAY, 1, 1, 1 FROM range(2100) AS t(i)`,
  );
  const pass = await shop.start();
  const { databases } = await pass.result();
  expect(databases[0].warnings).toEqual([expect.stringContaining('2,100 partitions slow every command')]);
  expect(databases[0].commits).toBeLessThan(15);
  expect(shop.cube('Orders').rows).toBe(2100);
  const child = shop.client.workflow.getHandle(`${pass.workflowId}/1/${label('Orders')}`);
  for (const handle of [pass, child]) expect((await handle.describe()).historySize).toBeLessThan(100_000);
});
