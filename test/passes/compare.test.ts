import { expect, onTestFinished, test, vi } from 'vitest';
import { run as verify } from '../../src/cli/commands/verify.ts';
import { Output } from '../../src/cli/output.ts';
import { importPartitions } from '../../src/commands/import.ts';
import { compareGroups } from '../../src/commands/verify.ts';
import type { Services } from '../../src/services/services.ts';
import { DAILY, group, shopSpec, startShop } from '../support/shop.ts';

// Only one process can open a DuckDB file, so the command borrows the test's connections.
const current = vi.hoisted(() => ({}) as { services: Services });
vi.mock('../../src/cli/services.ts', () => ({ withServices: (_: unknown, work: Function) => work(current.services) }));
vi.mock('../../src/config/load.ts', async (real) => ({
  ...(await real<object>()),
  loadConfig: () => current.services.config,
}));

async function command(services: Services, options: object = {}) {
  current.services = services;
  const lines: string[] = [];
  const spies = (['log', 'error'] as const).map((name) =>
    vi.spyOn(console, name).mockImplementation((_, line) => lines.push(line)),
  );
  onTestFinished(() => void (process.exitCode = undefined));
  process.exitCode = 0;
  await verify({ config: '', ...options }, new Output(false)).finally(() => spies.forEach((spy) => spy.mockRestore()));
  return { code: process.exitCode, text: lines.join('\n') };
}

test('verify finds retained rows that no partition covers, and overlooks expired ones', async () => {
  const partitions = { ...DAILY, retention: '30 days' };
  const shop = await startShop({ groups: [group('Orders', { partitions })] });
  await shop.insert('dw.orders', [
    ['2025-01-01', 1, 1],
    ['2026-03-01', 1, 10],
    ['2026-03-10', 1, 20],
    [null, 1, 30],
  ]);
  await shop.refresh({ asOf: '2026-03-10T12:00' });
  await shop.stage('2026-03-10', '2026-03-10');
  const { commits } = shop.sandbox.state();
  expect(await command(shop.services)).toEqual({
    code: 0,
    text: expect.stringContaining('Sales/Orders: equal, with 2 rows still in staging'),
  });
  await shop.insert('dw.orders', [
    ['2026-03-05', 1, 4],
    ['2026-02-20', 1, 1],
  ]);
  expect(await command(shop.services)).toEqual({
    code: 1,
    text: expect.stringContaining(
      'Orders Count is 3 in the cube and 5 in the table; Orders Amount is 60 in the cube and 65 in the table',
    ),
  });
  expect(shop.sandbox.state().commits).toBe(commits);
  await expect(importPartitions(shop.services, { group: 'Orders' })).rejects.toThrow('Sales/Orders is not listed');
});

test('verify says what it could not compare, and never calls that equal', async () => {
  const spec = shopSpec(({ name }) => ({ measures: [{ name: `${name} Top`, aggregate: 'Max', column: 'amount' }] }));
  const shop = await startShop({ spec, groups: [group('Orders'), group('Visits')] });
  const reasons = async () => (await compareGroups(shop.services, {})).map((each) => each.notCompared.join());
  await shop.run(`UPDATE cubekeeper.measure_group SET is_active = false WHERE measure_group_name = 'Visits'`);
  expect(await reasons()).toEqual(['no partition is processed', 'it is inactive']);
  await shop.sandbox.processAll();
  expect((await reasons())[0]).toContain('does not manage: "Orders"');
  await shop.refresh();
  const { code, text } = await command(shop.services, { group: ['orders'] });
  expect(code).toBe(1);
  expect(text).toContain('Not compared: Orders Top: it is a Max');
  expect(text).not.toMatch(/equal|Visits/);
});
