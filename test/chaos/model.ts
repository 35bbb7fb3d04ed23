// The warehouse, the cube and the config of a run.
import { stringify } from 'yaml';
import { buildModel, type MeasureGroupSpec } from '../../src/sandbox/model-builder.ts';

export const DATABASE = 'Shop';

/** Where the writers insert, by history table. */
export const FEEDS = { 'dw.orders': 'stage.orders', 'dw.clicks': 'stage.clicks', 'dw.visits': 'dw.visits' };
export type Table = keyof typeof FEEDS;

const DAILY = { by: 'sold_at', grain: 'day' };
const HOURLY = { ...DAILY, recent: { hour: 2 } };

/** A group that is not `counted` has no row-count measure, so only the ledger keeps it right. */
export const GROUPS: { name: string; table: Table; partitions: object; counted: boolean }[] = [
  { name: 'Orders', table: 'dw.orders', partitions: HOURLY, counted: true },
  { name: 'Margins', table: 'dw.orders', partitions: DAILY, counted: false },
  { name: 'Clicks', table: 'dw.clicks', partitions: HOURLY, counted: false },
  { name: 'Visits', table: 'dw.visits', partitions: DAILY, counted: true },
];

const FACTS = '(id int, sold_at timestamp, minute int, product_key int, amount int, doomed int)';
export const TABLES = [
  'CREATE SCHEMA dw',
  'CREATE SCHEMA stage',
  'CREATE TABLE dw.receipts (id int PRIMARY KEY)',
  'CREATE TABLE dw.products (product_key int, category varchar(20))',
  `INSERT INTO dw.products VALUES (0, 'a')`,
  ...[...new Set(Object.entries(FEEDS).flat())].map((table) => `CREATE TABLE ${table} ${FACTS}`),
];

const measureGroups = GROUPS.map(({ name, table, counted }): MeasureGroupSpec => ({
  name,
  table,
  dimensions: { Product: 'product_key' },
  measures: [
    ...(counted ? [{ name: `${name} Count`, aggregate: 'Rows' as const }] : []),
    { name: `${name} Amount`, aggregate: 'Sum', column: 'amount' },
    { name: `${name} Doomed`, aggregate: 'Sum', column: 'doomed' },
    { name: `${name} IDs`, aggregate: 'DistinctCount', column: 'id' },
    { name: `${name} First`, aggregate: 'Min', column: 'minute' },
    { name: `${name} Last`, aggregate: 'Max', column: 'minute' },
  ],
}));

export const MODEL = buildModel({
  database: DATABASE,
  dimensions: [{ name: 'Product', table: 'dw.products', key: 'product_key', attributes: ['category'] }],
  cubes: [{ name: 'Sales', measureGroups }],
});

export function configText(warehouse: string, url: string) {
  const groups = GROUPS.map(({ name, table, partitions }) => ({
    cube: 'Sales',
    name,
    table,
    partitions,
    replaces: [name],
    ...(FEEDS[table] === table ? { lookback: '30 days' } : { staging: FEEDS[table] }),
  }));
  return stringify({ warehouse, databases: { [DATABASE]: { server: { url }, measureGroups: groups } } });
}
