import { expect, test } from 'vitest';
import { startShop } from '../support/shop.ts';

test("each change goes to the worker's log once it has committed or failed", async () => {
  const shop = await startShop();
  const asOf = '2026-03-10T12:00';
  await shop.stage('2026-03-10');
  await shop.refresh({ asOf });
  const lines: string[] = [];
  shop.services.report = (line) => void lines.push(line);
  await shop.stage('2026-03-10', '2026-03-10', ['2026-03-01', 99]);
  await shop.attempt({ asOf });
  expect(lines).toContain('Shop/Sales/Orders/Orders 2026-03-10: append, 2 rows (staged rows)');
  expect(lines.filter((line) => line.includes('2026-03-01'))).toEqual([expect.stringContaining(': rebuild failed (')]);
});
