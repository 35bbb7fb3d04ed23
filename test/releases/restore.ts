// Puts a frozen installation back into a warehouse and a simulator.
import { readdirSync, readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { eventually } from '../support/rig.ts';
import { startTemporalShop, TABULAR, type TemporalShop } from '../support/shop.ts';
import { frozenShop, type Installation } from './installation.ts';

const fileOf = (release: string) =>
  new URL(`${release}/${TABULAR ? 'tabular' : 'multidimensional'}.json`, import.meta.url);

export const RELEASES = readdirSync(import.meta.dirname).filter((name) => /^\d+$/.test(name));

export const readInstallation = (release: string): Installation => JSON.parse(readFileSync(fileOf(release), 'utf8'));

/** Each dimension's and partition's LastProcessed, by name. */
export async function readStamps({ services }: TemporalShop): Promise<Record<string, string>> {
  const { groups, dimensions } = await services.olap('Shop').readModel();
  const objects = [...dimensions, ...groups.flatMap((each) => each.partitions)];
  return Object.fromEntries(objects.map(({ name, stamp }) => [name, stamp]));
}

/** Gives the shop as that release left it: not applied, and with no worker. */
export async function restore({ definitions, rows, commands, stamps }: Installation): Promise<TemporalShop> {
  const shop = await startTemporalShop(frozenShop());
  // A worker that stopped in the middle of the keeper's first activity would hold the next one up for a heartbeat.
  await eventually(async () => expect(await shop.keeper.query('status')).toMatchObject({ pauseStored: true }));
  await shop.worker.stop();
  const insert = async (table: string, some: Installation['rows'][string]) => {
    for (const row of some) {
      const values = Object.values(row).map((value) =>
        typeof value === 'string' ? `'${value.replaceAll("'", "''")}'` : String(value),
      );
      await shop.run(`INSERT INTO ${table} ("${Object.keys(row).join('", "')}") VALUES (${values.join(', ')})`);
    }
  };
  const tables = (wanted: RegExp) => Object.entries(rows).filter(([table]) => wanted.test(table));

  // The cube was loaded before the dead pass moved its batch.
  const batch = tables(/^cubekeeper\.batch_/).flatMap(([, some]) => some);
  const moved = new Set(batch.map((row) => JSON.stringify(row)));
  for (const [table, some] of tables(/^(dw|stage)\./)) {
    await shop.run(`DELETE FROM ${table}`);
    await insert(
      table,
      some.filter((row) => !moved.has(JSON.stringify(row))),
    );
  }
  await shop.sandbox.processAll();
  for (const command of commands) await shop.sandbox.execute(command);
  await insert('dw.orders', batch);

  await shop.run('DROP SCHEMA cubekeeper CASCADE');
  await shop.run('CREATE SCHEMA cubekeeper');
  // DuckDB leaves the schema out of a sequence's definition.
  for (const definition of definitions)
    await shop.run(definition.replace(/^CREATE SEQUENCE /, 'CREATE SEQUENCE cubekeeper.'));
  const now = await readStamps(shop);
  const renewed = new Map(Object.entries(stamps).map(([name, stamp]) => [stamp, now[name]!]));
  const restamp = (text: string) => text.replace(/\d{4}-\d\d-\d\dT[\d:]+\.\d{6}/g, (old) => renewed.get(old) ?? old);
  for (const [table, some] of tables(/^cubekeeper\./)) await insert(table, JSON.parse(restamp(JSON.stringify(some))));
  // An upgrade keeps its task queue, and each test has one of its own.
  await shop.run(
    `UPDATE cubekeeper.pass_log SET workflow_id = regexp_replace(workflow_id, '^cubekeeper-', '${shop.taskQueue}-')`,
  );
  return shop;
}
