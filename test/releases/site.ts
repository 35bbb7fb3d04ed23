// A shop that release 1 has installed and loaded, with the commands of that release and of this one.
import { Client, Connection } from '@temporalio/client';
import { expect, inject, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { sum } from '../../src/common/collections.ts';
import { keeperId } from '../../src/contracts/keeper.ts';
import { buildBim } from '../../src/sandbox/bim-builder.ts';
import { buildModel } from '../../src/sandbox/model-builder.ts';
import { startSandbox } from '../../src/sandbox/sandbox.ts';
import { raw } from '../../src/warehouse/sql.ts';
import { commands, workspace } from '../cli/bin.ts';
import { shopTables, TABULAR } from '../support/shop.ts';
import type { WAREHOUSES } from '../support/warehouses.ts';
import { frozenShop } from './installation.ts';

export async function startSite(server: (typeof WAREHOUSES)[number]) {
  const { warehouse, url, drop } = await server.create();
  onTestFinished(drop);
  const run = (statement: string) => warehouse.run(raw(statement));
  const query = <Row = Record<string, unknown>>(statement: string) => warehouse.query<Row>(raw(statement));
  for (const statement of shopTables(warehouse)) await run(statement);
  let serial = 0;
  const insert = (table: string, ...days: string[]) => {
    const rows = days.map((day) => `('${day}T08:00:00', 1, ${1000 + ++serial})`);
    return run(`INSERT INTO ${table} (sold_at, product_key, amount) VALUES ${rows.join(', ')}`);
  };
  const list = (partition: string, where: string) =>
    run(`INSERT INTO cubekeeper.listed_partition (database_name, cube_name, measure_group_name, partition_name, query)
      VALUES ('Shop', '${TABULAR ? '' : 'Sales'}', 'Margins', '${partition}',
        'SELECT * FROM dw.orders WHERE ${where.replaceAll("'", "''")}')`);

  const { spec, groups } = frozenShop();
  /** A server with the model, and a folder whose config names it. Each has a task queue of its own. */
  async function deploy() {
    const sandbox = await startSandbox({ model: TABULAR ? buildBim(spec) : buildModel(spec), warehouse });
    onTestFinished(() => sandbox.close());
    const cli = workspace();
    const databases = { Shop: { server: { url: sandbox.url }, schedule: 'off', measureGroups: groups } };
    cli.write('cubekeeper.yaml', stringify({ warehouse: url, databases }));
    return { sandbox, cli };
  }
  const { sandbox, cli } = await deploy();
  const old = commands(inject('firstRelease'), cli.folder, cli.env);
  const connection = await Connection.connect({ address: inject('temporal') });
  onTestFinished(() => connection.close());
  const client = new Client({ connection });

  await insert('dw.orders', '2026-01-05', '2026-01-20');
  await insert('dw.visits', '2026-02-01', '2026-02-09');
  await sandbox.processAll();
  expect(await old.run('apply')).toMatchObject({ code: 0 });
  await list('January', `sold_at < '2026-02-01'`);
  await insert('stage.orders', '2026-02-08', ...Array<string>(20).fill('2026-02-09'));
  const oldWorker = old.start('worker', '--json', '--port', '0');
  await oldWorker.ready();
  expect(await old.run('refresh')).toMatchObject({ code: 0 });

  return {
    query,
    insert,
    list,
    deploy,
    sandbox,
    keeper: client.workflow.getHandle(keeperId(cli.taskQueue, 'Shop')),
    old,
    oldWorker,
    current: cli,
    /** Each group's partitions hold, between them, the rows and the amount of its table. */
    async expectEqual() {
      for (const [group, table] of Object.entries({ Orders: 'orders', Margins: 'orders', Visits: 'visits' })) {
        const [totals] = await query(`SELECT COUNT(*) AS n, SUM(amount) AS total FROM dw.${table}`);
        const partitions = sandbox.state().partitions.filter(({ measureGroup }) => measureGroup === group);
        expect(
          [sum(partitions, ({ rows }) => rows), sum(partitions, ({ sums }) => sums[`${group} Amount`] ?? 0)],
          group,
        ).toEqual([Number(totals!.n), Number(totals!.total)]);
      }
      expect(await query('SELECT * FROM stage.orders')).toEqual([]);
    },
  };
}

export type Site = Awaited<ReturnType<typeof startSite>>;
