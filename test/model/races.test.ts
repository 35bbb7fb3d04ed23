// Races that random steps reach too rarely for the default seeds. The same oracle judges them.
import { expect, inject, onTestFinished, test } from 'vitest';
import { raw } from '../../src/warehouse/sql.ts';
import { Random } from '../chaos/random.ts';
import type { Edit } from './etl.ts';
import type { GroupSetting } from './setting.ts';
import type { Fault, Strike } from './wires.ts';
import { World } from './world.ts';

const STAGED = { staging: 'stage.facts' };

/** One group, whose days from 27 February to 3 March have been loaded. */
async function openLoaded(changes: Partial<GroupSetting> = {}) {
  const partitions = { by: 'sold_at', grain: 'day' };
  const group = { name: 'Facts', table: 'dw.facts', partitions, counted: true, verify: true, ...changes };
  const setting = { groups: [group], switches: {}, sealRows: 1000, auditRows: 1000 };
  const random = new Random(1);
  const world = await World.open(setting, inject('kind') === 'tabular', random, () => undefined);
  onTestFinished(() => world.close());
  const unloaded = world.sandbox.backup();
  const pass = async (...strikes: Strike[]) => expect((await world.pass('routine', strikes))!.failure).toBeUndefined();
  await pass();
  const on = (day: string) => `CAST(sold_at AS date) = '2024-${day}'`;
  const firstOf = (day: string) => `(SELECT MIN(id) FROM dw.facts WHERE ${on(day)})`;
  const run = (statement: string) => world.warehouse.run(raw(statement));
  return {
    world,
    unloaded,
    pass,
    edit: (edit: Edit) => world.edit(world.oracleFor('Facts').table, edit, random),
    move: (from: string, to: string) => run(`UPDATE dw.facts SET sold_at = '2024-${to}' WHERE id = ${firstOf(from)}`),
    remove: (day: string) => run(`DELETE FROM dw.facts WHERE id = ${firstOf(day)}`),
    /** Takes rows out of history, and gives the means to put them back. */
    takeOut: async (day: string, rows = 1) => {
      await run(`CREATE TABLE dw.taken AS SELECT * FROM dw.facts WHERE ${on(day)} ORDER BY id LIMIT ${rows}`);
      await run('DELETE FROM dw.facts WHERE id IN (SELECT id FROM dw.taken)');
      return () => run('INSERT INTO dw.facts SELECT * FROM dw.taken');
    },
  };
}

const atBatch = (work: () => Promise<unknown>, fault?: Fault): Strike => ({
  point: 'batch',
  nth: 1,
  act: () => work().then(() => fault),
});

test('another tool processes a partition just before an append', async () => {
  const { world, edit, pass } = await openLoaded(STAGED);
  await edit('insert');
  await pass(atBatch(() => world.tools.process('ProcessFull', 'Facts', 'Facts 2024-03-03')));
});

test('the replaced partition comes back just before a rebuild', async () => {
  const { world, unloaded, edit, pass } = await openLoaded();
  await edit('insert');
  await pass(atBatch(() => world.sandbox.restore(unloaded).then(() => world.sandbox.processAll())));
});

test('a restore puts a moved row back just before its new partition is rebuilt', async () => {
  const { world, move, edit, pass } = await openLoaded();
  const backup = world.sandbox.backup();
  await move('02-28', '03-03');
  await pass();
  await edit('insert');
  await pass(atBatch(() => world.sandbox.restore(backup)));
});

test('a row moves into a partition as it loads, while other history grows', async () => {
  const { move, takeOut, edit, pass } = await openLoaded();
  const putBack = await takeOut('03-01', 2);
  await pass();
  await edit('insert');
  await pass(atBatch(() => move('02-28', '03-03').then(putBack)));
});

test('an append in doubt becomes a rebuild of a partition where one row has taken the place of another', async () => {
  const { move, remove, edit, pass } = await openLoaded(STAGED);
  await remove('03-03');
  await move('02-28', '03-03');
  await edit('insert');
  await pass(atBatch(async () => undefined, 'lost reply'));
});

test('an unverified rebuild misses a row that is back before the next pass', async () => {
  const { takeOut, edit, pass, world } = await openLoaded({ verify: false });
  let putBack!: () => Promise<unknown>;
  await edit('insert');
  await pass(atBatch(async () => (putBack = await takeOut('03-03'))));
  await putBack();
  expect((await world.pass('audit'))!.failure).toBeUndefined();
});

test('a restore undoes an unverified commit before its stamps are read', async () => {
  const { world, edit, pass } = await openLoaded({ verify: false });
  const backup = world.sandbox.backup();
  await edit('insert');
  // It waits for the transaction's lock, and so runs straight after the commit.
  await pass({ point: 'commit', nth: 1, act: async () => void world.sandbox.restore(backup) });
});
