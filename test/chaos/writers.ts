// ETL that never stops, and its own record of what it committed. It shares no code with the worker.
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { BITS, valuesOf } from './bits.ts';
import { FEEDS, hasBits, type Table } from './model.ts';
import type { Random } from './random.ts';

const MINUTE = 60_000;
/** A writer's rest after each row with a bit, at first. It grows as the bits run short, so that they last any run. */
const REST_MS = 600;

export interface Row {
  id: number;
  /** Since 1970. */
  minute: number;
  amount: number;
  /** In a table that Tabular reads. No other row of that table has it. */
  bit?: number;
}

interface Load {
  receipt: number;
  table: Table;
  rows: Row[];
}

export class Writers {
  readonly counts = { committed: 0, rolledBack: 0, broken: 0, inDoubt: 0 };
  private readonly committed: Load[] = [];
  private readonly doubted: Load[] = [];
  private readonly pool: pg.Pool;
  private readonly running: Promise<void>[];
  private readonly bitsUsed = new Map<Table, number>();
  private readonly stopping = new AbortController();
  private serial = 0;

  constructor(
    url: string,
    private readonly now: () => number,
    random: Random,
  ) {
    // A broken connection also fails its next statement, which is where it is handled.
    this.pool = new pg.Pool({ connectionString: url }).on('error', () => undefined);
    this.pool.on('connect', (client) => client.on('error', () => undefined));
    const tables = Object.keys(FEEDS) as Table[];
    this.running = [...tables, ...tables].map((table) => this.write(table, random.fork()));
  }

  rowsOf(table: Table) {
    return this.committed.filter((load) => load.table === table).flatMap((load) => load.rows);
  }

  /** A commit whose reply was lost has happened if its receipt is there. */
  async stop() {
    this.stopping.abort();
    await Promise.all(this.running);
    for (const load of this.doubted) {
      const { rowCount } = await this.pool.query('SELECT 1 FROM dw.receipts WHERE id = $1', [load.receipt]);
      if (rowCount) this.committed.push(load);
    }
    await this.pool.end();
  }

  private async write(table: Table, random: Random) {
    const { signal } = this.stopping;
    while (!signal.aborted) {
      const client = await this.pool.connect().catch(() => sleep(100));
      if (!client) continue;
      try {
        await this.load(client, table, random);
        client.release();
      } catch {
        this.counts.broken++;
        client.release(true);
      }
      const used = this.bitsUsed.get(table);
      if (used) await sleep((REST_MS * BITS) / (BITS - used), undefined, { signal }).catch(() => undefined);
    }
  }

  private async load(client: pg.PoolClient, table: Table, random: Random) {
    const load: Load = { receipt: ++this.serial, table, rows: [] };
    const doomed = random.chance(0.1);
    const product = random.chance(0.01) ? load.receipt : 0;
    await client.query(`BEGIN; INSERT INTO dw.receipts VALUES (${load.receipt})`);
    if (product) await client.query(`INSERT INTO dw.products VALUES (${product}, 'b')`);
    const upTo = (most: number) => (hasBits(table) ? 1 : random.between(1, most));
    for (let inserts = upTo(2); inserts > 0; inserts--) {
      const rows = Array.from({ length: upTo(4) }, () => this.row(table, random));
      const values = rows.map(({ id, minute, amount, bit }) => {
        const time = new Date(minute * MINUTE).toISOString();
        const bits = bit === undefined ? [] : valuesOf(bit);
        return `(${[id, `'${time}'`, minute, product, amount, Number(doomed), ...bits].join(', ')})`;
      });
      await client.query(`INSERT INTO ${FEEDS[table]} VALUES ${values.join(', ')}`);
      load.rows.push(...rows);
      // Some stay open across several passes, so that rows commit out of order.
      await sleep(random.chance(0.02) ? random.between(1000, 6000) : random.between(10, 200));
    }
    if (doomed) {
      await client.query('ROLLBACK');
      this.counts.rolledBack++;
      return;
    }
    try {
      await client.query('COMMIT');
    } catch (error) {
      this.doubted.push(load);
      this.counts.inDoubt++;
      throw error;
    }
    this.committed.push(load);
    this.counts.committed++;
  }

  private row(table: Table, random: Random): Row {
    const late = random.chance(0.05) ? random.between(60, 48 * 60) : random.between(0, 20);
    const minute = Math.floor(this.now() / MINUTE) - late;
    const bit = hasBits(table) ? (this.bitsUsed.get(table) ?? 0) : undefined;
    if (bit !== undefined) this.bitsUsed.set(table, bit + 1);
    return { id: ++this.serial, minute, amount: random.between(1, 999), bit };
  }
}
