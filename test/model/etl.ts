// One fact table, everything that ETL does to it, and what the oracle must remember of that.
import type { Db } from '../../src/warehouse/db.ts';
import { raw } from '../../src/warehouse/sql.ts';
import type { Random } from '../chaos/random.ts';
import { type GroupSetting, LOOKBACK_DAYS } from './setting.ts';
import { MOST_ROWS, spell, SPELLING_COLUMNS } from './spelling.ts';

export const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const HISTORY_DAYS = 6;
const FIRST_ROWS = 45;

export interface Row {
  id: number;
  sold_at: Date | null;
  customer: number;
  product_key: number;
  amount: number;
}

export type Edit = 'insert' | 'backfill' | 'update' | 'move' | 'delete' | 'purge' | 'truncate' | 'refill' | 'reload';

const timeOf = (at: Date | null) => (at ? `'${at.toISOString().slice(0, 19)}'` : 'NULL');
const idsOf = (rows: Row[]) => rows.map(({ id }) => id).join(', ');

export class FactTable {
  /** Rows that a truncate took, and that a reload will bring back. */
  away: Row[] = [];
  /** History has been edited where a routine pass does not compare. */
  editedUnseen = false;
  /** How many rows have gone for good since the cube was last seen to be equal. */
  deleted = 0;
  private nextId = 0;

  constructor(
    readonly setting: GroupSetting,
    private readonly db: Db,
    private readonly clock: { now: number },
  ) {}

  async create(random: Random) {
    const { table, staging } = this.setting;
    const spelling = SPELLING_COLUMNS.map((column) => `${column} bigint`).join(', ');
    const columns = `id int, sold_at timestamp, customer int, product_key int, amount int, ${spelling}`;
    for (const name of staging ? [table, staging] : [table]) await this.run(`CREATE TABLE ${name} (${columns})`);
    await this.put(table, await this.newRows(FIRST_ROWS, random, () => this.anyTime(random)));
  }

  rows = (table = this.setting.table) => this.db.query<Row>(raw(`SELECT * FROM ${table} ORDER BY id`));

  /** Gives what it did, for the report of a failure. */
  async edit(edit: Edit, random: Random): Promise<string> {
    const { table, staging } = this.setting;
    if (edit === 'insert' || edit === 'backfill') {
      const time = () => (edit === 'insert' ? this.recentTime(random) : this.anyTime(random));
      const rows = await this.newRows(random.between(1, 5), random, time);
      const direct = !staging || (edit === 'backfill' && random.chance(0.3));
      await this.put(direct ? table : staging, rows);
      if (direct) this.noteEdited(rows);
      return `${direct ? 'into history' : 'staged'} ${rows.map((row) => `${row.id} ${timeOf(row.sold_at)}`).join(', ')}`;
    }
    if (edit === 'refill') return this.bringBack(Math.ceil(this.away.length / 2));
    if (edit === 'reload') return this.bringBack(this.away.length);

    const all = await this.rows();
    if (all.length === 0) return 'nothing';
    if (edit === 'truncate') {
      await this.run(`TRUNCATE ${table}`);
      this.away.push(...all);
      this.noteEdited(all);
      return `${all.length} rows`;
    }
    const row = random.pick(all);
    const rows = edit === 'purge' ? all.filter(() => random.chance(0.4)).concat(row) : [row];
    const where = `WHERE id IN (${idsOf(rows)})`;
    this.noteEdited(rows);
    if (edit === 'update') await this.run(`UPDATE ${table} SET amount = amount + ${random.between(1, 99)} ${where}`);
    else if (edit === 'move') {
      const to = { ...row, sold_at: random.chance(0.5) ? this.recentTime(random) : this.anyTime(random) };
      await this.run(`UPDATE ${table} SET sold_at = ${timeOf(to.sold_at)}, customer = customer + 1 ${where}`);
      this.noteEdited([to]);
      return `${row.id} from ${timeOf(row.sold_at)} to ${timeOf(to.sold_at)}`;
    } else this.deleted += await this.run(`DELETE FROM ${table} ${where}`);
    return edit === 'purge' ? idsOf(rows) : `${row.id} ${timeOf(row.sold_at)}`;
  }

  private async bringBack(count: number) {
    const rows = this.away.splice(0, count);
    await this.put(this.setting.table, rows);
    this.noteEdited(rows);
    return `${rows.length} rows`;
  }

  private noteEdited(rows: Row[]) {
    const { staging, lookback } = this.setting;
    // Time may pass before the next pass, but that pass looks back from the one before it.
    const old = ({ sold_at }: Row) => sold_at !== null && sold_at.getTime() < this.clock.now - LOOKBACK_DAYS * DAY;
    if (staging ? rows.length > 0 : lookback && rows.some(old)) this.editedUnseen = true;
  }

  private recentTime = (random: Random) => new Date(this.clock.now - random.between(0, 150) * 60_000);

  private anyTime = (random: Random) =>
    random.chance(0.04) ? null : new Date(this.clock.now - random.between(0, HISTORY_DAYS * 24) * HOUR);

  /** Now and then they name a new product, so that the dimension has to be updated with them. */
  private async newRows(count: number, random: Random, time: () => Date | null): Promise<Row[]> {
    const product_key = random.chance(0.2) ? random.between(2, 1000) : 1;
    await this.run(`INSERT INTO dw.products SELECT ${product_key} EXCEPT SELECT product_key FROM dw.products`);
    return Array.from({ length: Math.min(count, MOST_ROWS - this.nextId) }, () => ({
      id: this.nextId++,
      sold_at: time(),
      customer: random.between(1, 1000),
      product_key,
      amount: random.between(1, 1000),
    }));
  }

  private async put(table: string, rows: Row[]) {
    const values = rows.map(
      ({ id, sold_at, customer, product_key, amount }) =>
        `(${[id, timeOf(sold_at), customer, product_key, amount, ...spell(id)].join(', ')})`,
    );
    if (rows.length > 0) await this.run(`INSERT INTO ${table} VALUES ${values.join(', ')}`);
  }

  private run = (statement: string) => this.db.run(raw(statement));
}
