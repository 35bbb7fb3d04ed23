import type { Db, Warehouse } from '../../warehouse/db.ts';
import { raw } from '../../warehouse/sql.ts';
import { findTable, insertRows } from '../../warehouse/tables.ts';
import { date, DAY, FIRST_USERS, payment, product, PRODUCTS, times, user, visit } from './rows.ts';

const HISTORY_DAYS = 120;

/** Creates the demo's tables with some months of history, unless an earlier run has. */
export async function createDemoTables(warehouse: Warehouse): Promise<void> {
  if (await findTable(warehouse, 'shop_stage.visits')) return;
  const { dialect } = warehouse;
  const { key: text, instant } = dialect.types;
  const fact = `happened_at ${instant} NOT NULL, user_key int NOT NULL, product_key int NOT NULL, date_key int NOT NULL`;
  const payments = `${fact}, amount decimal(12, 2) NOT NULL`;
  const visits = `${fact}, seconds int NOT NULL`;
  const tables = {
    'shop.users': `user_key int PRIMARY KEY, user_name ${text}, country ${text}`,
    'shop.products': `product_key int PRIMARY KEY, product_name ${text}, category ${text}`,
    'shop.dates': `date_key int PRIMARY KEY, month_name ${text}, year_name ${text}`,
    'shop.orders': payments,
    'shop.visits': visits,
    'shop.refunds': payments,
    'shop_stage.orders': payments,
    'shop_stage.visits': visits,
  };
  await warehouse.transaction(async (tx) => {
    for (const schema of ['shop', 'shop_stage']) await tx.run(raw(dialect.createSchema(schema)));
    for (const [name, columns] of Object.entries(tables)) await tx.run(raw(`CREATE TABLE ${name} (${columns})`));
    await seed(tx, Date.now());
  });
}

async function seed(db: Db, now: number): Promise<void> {
  const rows = {
    'shop.users': times(FIRST_USERS, user),
    'shop.products': times(PRODUCTS, product),
    'shop.dates': times(HISTORY_DAYS + 1, (i) => date(now - (i - 1) * DAY)),
    'shop.orders': times(3000, () => payment(now, HISTORY_DAYS * DAY)),
    'shop.visits': times(2000, () => visit(now, 7 * DAY)),
    'shop.refunds': times(300, () => payment(now, HISTORY_DAYS * DAY)),
  };
  for (const [table, own] of Object.entries(rows)) await insertRows(db, table, own);
}
