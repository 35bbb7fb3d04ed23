// The warehouse, the two databases and the config of a run.
import { stringify } from 'yaml';
import { buildBim } from '../../src/sandbox/bim-builder.ts';
import { buildModel, type MeasureGroupSpec } from '../../src/sandbox/model-builder.ts';
import { BIT_COLUMNS } from './bits.ts';

export const CUBE = 'Sales';

/** Where the writers insert, by history table. */
export const FEEDS = {
  'dw.orders': 'stage.orders',
  'dw.clicks': 'stage.clicks',
  'dw.visits': 'dw.visits',
  'dw.tickets': 'stage.tickets',
  'dw.calls': 'dw.calls',
};
export type Table = keyof typeof FEEDS;

export interface Group {
  name: string;
  table: Table;
  /** With `verify: false` no check of the totals repairs it, so only the ledger keeps it right. */
  settings: { partitions: object; lookback?: string; verify?: false };
}

export interface Database {
  name: string;
  tabular: boolean;
  groups: Group[];
}

const DAILY = { by: 'sold_at', grain: 'day' };
const HOURLY = { ...DAILY, recent: { hour: 2 } };

export const DATABASES: Database[] = [
  {
    name: 'Shop',
    tabular: false,
    groups: [
      { name: 'Orders', table: 'dw.orders', settings: { partitions: HOURLY } },
      { name: 'Margins', table: 'dw.orders', settings: { partitions: DAILY, verify: false } },
      { name: 'Clicks', table: 'dw.clicks', settings: { partitions: HOURLY, verify: false } },
      { name: 'Visits', table: 'dw.visits', settings: { partitions: DAILY } },
      // Late rows fall outside this lookback, where only counting finds them.
      { name: 'Stays', table: 'dw.visits', settings: { partitions: DAILY, lookback: '1 hour' } },
    ],
  },
  {
    name: 'Support',
    tabular: true,
    groups: [
      { name: 'Tickets', table: 'dw.tickets', settings: { partitions: HOURLY, verify: false } },
      { name: 'Costs', table: 'dw.tickets', settings: { partitions: DAILY } },
      { name: 'Calls', table: 'dw.calls', settings: { partitions: DAILY } },
    ],
  },
];

export const hasBits = (table: Table) =>
  DATABASES.some(({ tabular, groups }) => tabular && groups.some((group) => group.table === table));

const FACTS = ['id int', 'sold_at timestamp', 'minute int', 'product_key int', 'amount int', 'doomed int'];
export const TABLES = [
  'CREATE SCHEMA dw',
  'CREATE SCHEMA stage',
  'CREATE TABLE dw.receipts (id int PRIMARY KEY)',
  'CREATE TABLE dw.products (product_key int, category varchar(20))',
  `INSERT INTO dw.products VALUES (0, 'a')`,
  ...(Object.keys(FEEDS) as Table[]).flatMap((table) => {
    const columns = [...FACTS, ...(hasBits(table) ? BIT_COLUMNS.map((column) => `${column} bigint`) : [])];
    return [...new Set([table, FEEDS[table]])].map((name) => `CREATE TABLE ${name} (${columns.join(', ')})`);
  }),
];

type Measures = MeasureGroupSpec['measures'];
const TOTALS: Measures = [
  { name: 'Count', aggregate: 'Rows' },
  { name: 'Amount', aggregate: 'Sum', column: 'amount' },
  { name: 'Doomed', aggregate: 'Sum', column: 'doomed' },
];
const IDS_AND_TIMES: Measures = [
  { name: 'IDs', aggregate: 'DistinctCount', column: 'id' },
  { name: 'First', aggregate: 'Min', column: 'minute' },
  { name: 'Last', aggregate: 'Max', column: 'minute' },
];
const BIT_SUMS: Measures = BIT_COLUMNS.map((column) => ({ name: column, aggregate: 'Sum', column }));

export function modelOf({ name: database, tabular, groups }: Database) {
  const measures = [...TOTALS, ...(tabular ? BIT_SUMS : IDS_AND_TIMES)];
  const measureGroups = groups.map(({ name, table }) => ({
    name,
    table,
    dimensions: { Product: 'product_key' },
    measures: measures.map((measure) => ({ ...measure, name: `${name} ${measure.name}` })),
  }));
  return (tabular ? buildBim : buildModel)({
    database,
    dimensions: [{ name: 'Product', table: 'dw.products', key: 'product_key', attributes: ['category'] }],
    cubes: [{ name: CUBE, measureGroups }],
  });
}

export function configText(warehouse: string, servers: { database: Database; url: string }[]) {
  const databases = servers.map(({ database, url }) => {
    const measureGroups = database.groups.map(({ name, table, settings }) => ({
      cube: database.tabular ? undefined : CUBE,
      name,
      table,
      staging: FEEDS[table] === table ? undefined : FEEDS[table],
      replaces: [name],
      ...settings,
    }));
    return [database.name, { server: { url }, measureGroups }] as const;
  });
  return stringify({ warehouse, databases: Object.fromEntries(databases) });
}
