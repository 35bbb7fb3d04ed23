import { DateTime } from 'luxon';
import { expect, test } from 'vitest';
import type { PassInput } from '../../src/contracts/passes.ts';
import { raw } from '../../src/warehouse/sql.ts';
import { CLASSIC, group } from '../support/shop.ts';
import { deployCube } from './cube.ts';
import { openSite } from './site.ts';
import { startWorker } from './worker.ts';

// A request is served at the present time, so the story must end today: on its day 12.
const TODAY = DateTime.utc().startOf('day');
const day = (n: number): string => TODAY.plus({ days: n - 12 }).toISODate();
const at = (n: number, time: string): string => `${day(n)}T${time}:00`;

test('MDX totals equal the table through loads, a merge, an expiry, a missing key and a reprocess', async () => {
  const site = await openSite();
  const cube = await deployCube(site);
  const orders = group('Orders', { partitions: { ...CLASSIC, retention: '10 days' } });
  const { attempt, request } = await startWorker(site, cube.name, [orders]);
  const run = (statement: string) => site.warehouse.run(raw(statement));
  // Each amount is a power of two, so a lost row cannot hide a doubled one.
  let serial = 0;
  const insert = (table: string, times: string[], product = 1) => {
    const rows = times.map((time) => `('${time}', ${product}, ${2 ** serial++})`);
    return run(`INSERT INTO ${table} (sold_at, product_key, amount) VALUES ${rows.join(', ')}`);
  };
  let retained = '1 = 1';
  const expectRows = async (step: string, rows: number, where = retained) => {
    const totals = `SELECT COUNT(*) AS n, SUM(amount) AS total FROM dw.orders WHERE ${where}`;
    const [table] = await site.warehouse.query<{ n: string; total: string }>(raw(totals));
    expect(Number(table!.n), step).toBe(rows);
    expect(await cube.totals(), step).toEqual({ rows, amount: Number(table!.total) });
  };
  const pass = async (step: string, input: PassInput, rows: number) => {
    const { failure, groups } = await attempt(input);
    expect(failure, step).toBeUndefined();
    await expectRows(step, rows);
    return groups[0];
  };
  const layout = async () => Object.keys(await cube.partitions()).map((name) => name.replace('Orders ', ''));

  await insert('dw.orders', [at(1, '09:00'), at(5, '09:00'), at(8, '09:00')]);
  await insert('stage.orders', [at(9, '08:00'), at(9, '22:10'), at(9, '23:10')]);
  await pass('first load', { asOf: at(9, '23:30') }, 6);
  expect((await layout()).sort()).toEqual([...[1, 5, 8, 9].map(day), `${day(9)} 22h`, `${day(9)} 23h`]);

  await insert('stage.orders', [at(9, '23:20'), at(8, '10:00')]);
  expect(await pass('append', { asOf: at(9, '23:40') }, 8)).toMatchObject({ appended: 2, rebuilt: 0 });

  await insert('stage.orders', [at(10, '00:10')]);
  expect(await pass('merge', { asOf: at(10, '00:30') }, 9)).toMatchObject({ merged: 1 });
  expect(await layout()).not.toContain(`${day(9)} 22h`);

  const asOf = at(12, '00:00');
  retained = `sold_at >= '${at(2, '00:00')}'`;
  await pass('expiry', { asOf }, 8);
  expect((await layout()).sort()).toEqual([5, 8, 9, 10].map(day));

  await insert('stage.orders', [at(8, '11:00')], 77);
  expect((await attempt({ asOf })).failure?.message).toMatch(new RegExp(`partition "Orders ${day(8)}".*77`, 's'));
  await expectRows('missing key', 8, `${retained} AND product_key <> 77`);
  await run(`INSERT INTO dw.products VALUES (77, 'c')`);
  await pass('added key', { asOf }, 9);

  await run('UPDATE dw.orders SET amount = amount * 3');
  const answer = await request({ objectType: 'measure group', objectName: 'Orders', processType: 'Full' });
  expect(answer).toMatchObject({ returnCode: 0 });
  await expectRows('reprocess', 9);

  // The partitions' own queries return exactly what the passes loaded.
  await cube.processAll();
  await expectRows('ProcessFull', 9);
});
