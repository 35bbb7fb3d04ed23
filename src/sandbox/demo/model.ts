// The demo's cube, and the config that keeps it.
import { buildModel, type MeasureGroupSpec } from '../model-builder.ts';

export const DEMO_DATABASE = 'Shop';

/** Every fact table has the same three keys and one number. */
function measureGroup(name: string, table: string, measure: string, column: string): MeasureGroupSpec {
  return {
    name,
    table,
    dimensions: { User: 'user_key', Product: 'product_key', Date: 'date_key' },
    measures: [
      { name: `${name} Count`, aggregate: 'Rows' },
      { name: measure, aggregate: 'Sum', column },
    ],
  };
}

export function demoModel(): string {
  return buildModel({
    database: DEMO_DATABASE,
    dimensions: [
      { name: 'User', table: 'shop.users', key: 'user_key', attributes: ['user_name', 'country'] },
      { name: 'Product', table: 'shop.products', key: 'product_key', attributes: ['product_name', 'category'] },
      { name: 'Date', table: 'shop.dates', key: 'date_key', attributes: ['month_name', 'year_name'] },
    ],
    cubes: [
      {
        name: 'Sales',
        measureGroups: [
          measureGroup('Orders', 'shop.orders', 'Amount', 'amount'),
          measureGroup('Visits', 'shop.visits', 'Seconds', 'seconds'),
          measureGroup('Refunds', 'shop.refunds', 'Refunded', 'amount'),
        ],
      },
    ],
  });
}

export function demoConfig(options: { warehouse: string; server: string; scheduled: boolean }): string {
  return `# The demo writes this file at each start.
warehouse: ${JSON.stringify(options.warehouse)}
databases:
  ${DEMO_DATABASE}:
    server: { url: ${JSON.stringify(options.server)} }
    schedule: ${options.scheduled ? "'@every 10s'" : 'off'}
    measureGroups:
      # Staged: new rows are moved to the table and appended. Hours merge into days, and days into months.
      - cube: Sales
        name: Orders
        table: shop.orders
        staging: shop_stage.orders
        replaces: [Orders]
        partitions: { by: happened_at, grain: month, recent: { day: 3, hour: 2 } }
      - cube: Sales
        name: Visits
        table: shop.visits
        staging: shop_stage.visits
        replaces: [Visits]
        partitions: { by: happened_at, grain: day, recent: { hour: 2 } }
      # Compared: rows are written straight to the table, and the months that differ are rebuilt.
      - cube: Sales
        name: Refunds
        table: shop.refunds
        replaces: [Refunds]
        partitions: { by: date_key, key: yyyymmdd, grain: month }
`;
}
