// The model that most tests use: Orders and Margins read one table, and Visits another.
import { expect, inject } from 'vitest';
import { readStatus } from '../../src/dashboard/read.ts';
import { buildBim } from '../../src/sandbox/bim-builder.ts';
import type { InterceptedRequest } from '../../src/sandbox/hooks.ts';
import { buildModel, type MeasureGroupSpec, type ModelSpec } from '../../src/sandbox/model-builder.ts';
import type { Warehouse } from '../../src/warehouse/db.ts';
import { type Rig, type RigOptions, startRig } from './rig.ts';
import type { TemporalOptions } from './temporal.ts';

/** The lifecycle tests and the fault matrix run once for each kind of server. */
export const TABULAR = inject('kind') === 'tabular';
export const label = (name: string) => (TABULAR ? name : `Sales/${name}`);

const TABLES = { Orders: 'dw.orders', Margins: 'dw.orders', Visits: 'dw.visits' };
export type GroupName = keyof typeof TABLES;

export const DAILY = { by: 'sold_at', grain: 'day' };
export const LISTED = { table: undefined, partitions: 'listed' };
export const CLASSIC = { ...DAILY, recent: { hour: 2 } };

/** A config entry. Orders and Margins are staged, and Visits is compared. */
export function group(name: GroupName, settings: object = {}): object {
  const staging = name === 'Visits' ? undefined : 'stage.orders';
  return {
    cube: TABULAR ? undefined : 'Sales',
    name,
    table: TABLES[name],
    staging,
    replaces: [name],
    partitions: DAILY,
    ...settings,
  };
}

export function shopSpec(change: (group: MeasureGroupSpec) => Partial<MeasureGroupSpec> = () => ({})): ModelSpec {
  const measureGroups = Object.entries(TABLES).map(([name, table]) => {
    const spec: MeasureGroupSpec = {
      name,
      id: `Fact ${name} 1`,
      table,
      dimensions: { Product: 'product_key' },
      measures: [
        { name: `${name} Count`, aggregate: 'Rows' },
        { name: `${name} Amount`, aggregate: 'Sum', column: 'amount' },
      ],
    };
    return { ...spec, ...change(spec) };
  });
  const product = { name: 'Product', table: 'dw.products', key: 'product_key', attributes: ['category'] };
  return {
    database: 'Shop',
    id: 'Shop 1',
    dimensions: [product],
    cubes: [{ name: 'Sales', id: 'Cube 1', measureGroups }],
  };
}

/** With these measures the group gets `verify: false`. Nothing checks an append then: only the ledger keeps it right. */
export const unchecked = ({ measures }: MeasureGroupSpec) => ({ measures: measures.slice(1) });

export function shopTables({ dialect }: Warehouse): string[] {
  const facts = `(sold_at ${dialect.lexing.flavour === 'tsql' ? 'datetime2(3)' : 'timestamp'}, product_key int, amount int, sign int DEFAULT 1)`;
  return [
    dialect.createSchema('dw'),
    dialect.createSchema('stage'),
    'CREATE TABLE dw.products (product_key int, category varchar(20))',
    `INSERT INTO dw.products VALUES (1, 'a'), (2, 'a'), (3, 'b')`,
    ...['dw.orders', 'stage.orders', 'dw.visits'].map((table) => `CREATE TABLE ${table} ${facts}`),
  ];
}

export const isCommit = ({ body }: InterceptedRequest) => body.includes('<CommitTransaction');

/** A time, or a time with a product and an amount. */
export type Sale = string | null | [string | null, number, number?];

type ShopOptions<Options> = Partial<Options> & { spec?: ModelSpec };

export const startShop = (options: ShopOptions<RigOptions> = {}) => openShop(startRig, options);

/** For tests of the keeper, schedules, signals, cancellation, and of what happens side by side. */
export const startTemporalShop = async (options: ShopOptions<TemporalOptions> = {}) =>
  openShop((await import('./temporal.ts')).startTemporalRig, options);

async function openShop<Started extends Rig>(
  start: (options: RigOptions) => Promise<Started>,
  options: ShopOptions<RigOptions>,
) {
  const { spec = shopSpec(), groups: given = [group('Orders')] } = options;
  const model = TABULAR ? buildBim(spec) : buildModel(spec);
  const counted = spec.cubes[0]!.measureGroups[0]!.measures.some((measure) => measure.aggregate === 'Rows');
  const groups = counted ? given : given.map((each) => ({ verify: false, ...each }));
  const rig = await start({ database: 'Shop', model, tables: shopTables, ...options, groups });
  let serial = 0;
  const insert = (table: string, sales: Sale[]) => {
    const rows = sales.map((sale) => {
      const [at, product = 1, amount = 1000 + ++serial] = Array.isArray(sale) ? sale : [sale];
      const time = at === null ? 'NULL' : `'${at}${'T00:00:00'.slice(Math.max(0, at.length - 10))}'`;
      return `(${time}, ${product}, ${amount})`;
    });
    return rig.run(`INSERT INTO ${table} (sold_at, product_key, amount) VALUES ${rows.join(', ')}`);
  };
  const totalsOf = async (table: string, where = '1=1') => {
    const [row] = await rig.query(
      `SELECT COUNT(*) AS n, COALESCE(SUM(amount), 0) AS total FROM ${table} WHERE ${where}`,
    );
    return { rows: Number(row!.n), amount: Number(row!.total) };
  };
  const cube = (name: GroupName) => {
    const partitions = rig.partitions(name);
    const rows = partitions.reduce((total, each) => total + each.rows, 0);
    return { rows, amount: partitions.reduce((total, each) => total + (each.sums[`${name} Amount`] ?? 0), 0) };
  };
  const onNext = (wanted: (request: InterceptedRequest) => boolean, work: () => unknown) => {
    rig.sandbox.hooks.intercept = async (request) => {
      if (!wanted(request)) return undefined;
      rig.sandbox.hooks.intercept = undefined;
      const result = await work();
      return result === 'drop-before' || result === 'drop-after' ? result : undefined;
    };
  };
  return {
    ...rig,
    insert,
    totalsOf,
    cube,
    stage: (...sales: Sale[]) => insert('stage.orders', sales),
    visit: (...sales: Sale[]) => insert('dw.visits', sales),
    /** Lists a partition of Visits. */
    list: (name: string, query: string) =>
      rig.run(`INSERT INTO cubekeeper.listed_partition (database_name, cube_name, measure_group_name, partition_name, query)
        VALUES ('Shop', '${TABULAR ? '' : 'Sales'}', 'Visits', '${name}', '${query}')`),
    /** Rows by partition, without the group's name in front. */
    layout: (name: GroupName) =>
      Object.fromEntries(rig.partitions(name).map((each) => [each.name.replace(`${name} `, ''), each.rows])),
    /** The cube equals the table, every partition holds what its query returns, and staging is drained. */
    async expectEqual(...names: GroupName[]) {
      for (const name of names) {
        expect(cube(name), name).toEqual(await totalsOf(TABLES[name]));
        for (const { name: partition, query, rows, processed } of rig.partitions(name)) {
          expect({ processed, rows }, partition).toEqual({
            processed: true,
            rows: (await totalsOf(`(${query}) AS q`)).rows,
          });
        }
      }
      if (names.some((name) => name !== 'Visits')) expect((await totalsOf('stage.orders')).rows).toBe(0);
    },
    status: async () =>
      (await readStatus({ warehouse: rig.warehouse, databases: ['Shop'], isPaused: async () => false })).groups,
    /** The fact rows that the server reads while `work` runs. */
    async rowsLoadedBy(work: () => Promise<unknown>) {
      const before = rig.sandbox.state().rowsLoaded;
      await work();
      return rig.sandbox.state().rowsLoaded - before;
    },
    /** This many rows on each of `days` days, which end on `last`. Only for DuckDB and PostgreSQL. */
    fill: (table: string, days: number, each: number, last = '2026-03-10') =>
      rig.run(`INSERT INTO ${table} (sold_at, product_key, amount)
        SELECT TIMESTAMP '${last}' - (i % ${days}) * INTERVAL '1 day', 1, 1 + i % 97 FROM generate_series(0, ${days * each - 1}) AS t(i)`),
    /** As someone else might. */
    deletePartition(partition: string) {
      const tmsl = JSON.stringify({ delete: { object: { database: 'Shop', table: 'Orders', partition } } });
      const path =
        '<DatabaseID>Shop 1</DatabaseID><CubeID>Cube 1</CubeID><MeasureGroupID>Fact Orders 1</MeasureGroupID>';
      const assl = `<Delete><Object>${path}<PartitionID>${partition}</PartitionID></Object></Delete>`;
      return rig.sandbox.execute(TABULAR ? `<Statement>${tmsl}</Statement>` : assl);
    },
    /** Runs `work` once, when the next Batch arrives. It may say how to cut the connection. */
    onNextWrite: (work: () => unknown) => onNext(({ write }) => write, work),
    /** The same, when a Batch has run and its transaction is about to commit. */
    onNextCommit: (work: () => unknown) => onNext(isCommit, work),
  };
}

export type Shop = Awaited<ReturnType<typeof startShop>>;
export type TemporalShop = Awaited<ReturnType<typeof startTemporalShop>>;
