// Stands in for ETL, which never pauses for a pass.
import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Db, Warehouse } from '../../warehouse/db.ts';
import { sql } from '../../warehouse/sql.ts';
import { insertRows } from '../../warehouse/tables.ts';
import { date, dateKey, DAY, payment, times, user, visit } from './rows.ts';

const EVERY_MS = 3000;
const LATEST_DAYS = 5;

export async function keepFeeding(warehouse: Warehouse, stop: AbortSignal): Promise<void> {
  while (await sleep(EVERY_MS, true, { signal: stop }).catch(() => false)) await feed(warehouse);
}

/** One delivery: fresh orders and visits, a late order, a new user's first order, and a refund written in place. */
export async function feed(warehouse: Warehouse): Promise<void> {
  const now = Date.now();
  await warehouse.transaction(async (tx) => {
    await addMissingDates(tx, now);
    const [newest] = await tx.query<{ user_key: number }>(sql`SELECT MAX(user_key) AS user_key FROM shop.users`);
    const newcomer = newest!.user_key + 1;
    const rows = {
      'shop.users': [user(newcomer)],
      'shop_stage.orders': [
        ...times(randomInt(10, 30), () => payment(now, EVERY_MS)),
        payment(now, LATEST_DAYS * DAY),
        { ...payment(now, EVERY_MS), user_key: newcomer },
      ],
      'shop_stage.visits': times(randomInt(30, 90), () => visit(now, EVERY_MS)),
      'shop.refunds': [payment(now, EVERY_MS)],
    };
    for (const [table, own] of Object.entries(rows)) await insertRows(tx, table, own);
  });
}

/** Tomorrow is included, so that a pass which runs across midnight finds its date. */
async function addMissingDates(db: Db, now: number): Promise<void> {
  const known = await db.query<{ date_key: number }>(
    sql`SELECT date_key FROM shop.dates WHERE date_key >= ${dateKey(now - LATEST_DAYS * DAY)}`,
  );
  const wanted = times(LATEST_DAYS + 2, (i) => date(now + (2 - i) * DAY));
  const missing = wanted.filter((row) => known.every((each) => each.date_key !== row.date_key));
  if (missing.length > 0) await insertRows(db, 'shop.dates', missing);
}
