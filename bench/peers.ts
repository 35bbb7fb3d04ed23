// Models of the published algorithms of tools that run only on Windows or in the cloud. Each has its own simulator.
import { onTestFinished } from 'vitest';
import { DAY, floorTo, QUARTER_HOUR, type Range } from '../src/planning/ranges.ts';
import { buildModel } from '../src/sandbox/model-builder.ts';
import { type Sandbox, startSandbox } from '../src/sandbox/sandbox.ts';
import type { Warehouse } from '../src/warehouse/db.ts';
import { raw } from '../src/warehouse/sql.ts';
import { add, batch, create, drop, merge, process, ref, SPEC } from '../test/sandbox/shop.ts';

/** A fact table whose history is `days` whole days that end at `start`. */
export interface Facts {
  warehouse: Warehouse;
  table: string;
  start: number;
  days: number;
}

export interface Peer {
  sandbox: Sandbox;
  /** Rows read by polling queries, and rows moved out of staging. */
  counts: { scanned: number; moved: number };
  /** A routine run. `reach` is how many of the newest days may have changed, today included. */
  run(now: number, reach: number): Promise<unknown>;
  nightly?(now: number, reach: number): Promise<unknown>;
}

export const timeOf = (instant: number): string => new Date(instant).toISOString().slice(0, 19);
const within = ({ from, to }: Range): string => `sold_at >= '${timeOf(from)}' AND sold_at < '${timeOf(to)}'`;
const nameOf = ({ from, to }: Range): string => `${to - from === DAY ? 'Day' : 'Quarter'} ${from}`;
const dayOf = (instant: number): Range => ({ from: floorTo(instant, DAY), to: floorTo(instant, DAY) + DAY });
const newestDays = (now: number, count: number): Range[] =>
  Array.from({ length: count }, (_, i) => dayOf(now - i * DAY));

/** A simulator with a partition loaded for each day of history, and an empty one for the day to come. */
async function startCube({ warehouse, table, start, days }: Facts) {
  const nothing = `SELECT * FROM ${table} WHERE 1 = 0`;
  const orders = SPEC.cubes[0]!.measureGroups[0]!;
  const measures = orders.measures.filter(({ aggregate }) => aggregate === 'Rows' || aggregate === 'Sum');
  const partitions = [{ name: 'Template', query: nothing }];
  const model = buildModel({
    ...SPEC,
    dimensions: [{ name: 'Product', table: 'dw.products', key: 'product_key' }],
    cubes: [
      {
        name: 'Sales',
        measureGroups: [{ ...orders, table, dimensions: { Product: 'product_key' }, measures, partitions }],
      },
    ],
  });
  const sandbox = await startSandbox({ model, warehouse });
  onTestFinished(() => sandbox.close());
  await sandbox.processAll();

  const names = (): string[] => sandbox.state().partitions.map(({ name }) => name);
  const commit = async (commands: string[]): Promise<unknown> =>
    commands.length > 0 && sandbox.execute(batch(...commands));
  const reload = (periods: Range[]): string[] => {
    const existing = names();
    return periods.flatMap((period) => [
      ...(existing.includes(nameOf(period))
        ? []
        : [create(nameOf(period), `SELECT * FROM ${table} WHERE ${within(period)}`)]),
      process(ref(nameOf(period)), 'Full'),
    ]);
  };
  await commit(reload(newestDays(start, days + 1)));
  return { sandbox, counts: { scanned: 0, moved: 0 }, names, commit, reload };
}

/** AsPartitionProcessing, online: every run reloads the newest days in one commit, changed or not. */
export async function reloadNewestDays(facts: Facts): Promise<Peer> {
  const { sandbox, counts, commit, reload } = await startCube(facts);
  return { sandbox, counts, run: (now, reach) => commit(reload(newestDays(now, reach))) };
}

/** A Power BI refresh policy: polls each of the newest days for its latest change, and reloads those that moved. */
export async function reloadChangedDays(facts: Facts): Promise<Peer> {
  const { sandbox, counts, commit, reload } = await startCube(facts);
  const bookmarks = new Map<number, number | null>();
  async function changed(days: Range[]): Promise<Range[]> {
    const found: Range[] = [];
    for (const day of days) {
      const [row] = await facts.warehouse.query<{ latest: number | null; n: string }>(
        raw(`SELECT MAX(revision) AS latest, COUNT(*) AS n FROM ${facts.table} WHERE ${within(day)}`),
      );
      counts.scanned += Number(row!.n);
      if (row!.latest !== (bookmarks.get(day.from) ?? null)) found.push(day);
      bookmarks.set(day.from, row!.latest);
    }
    return found;
  }
  await changed(newestDays(facts.start, facts.days + 1));
  return { sandbox, counts, run: async (now, reach) => commit(reload(await changed(newestDays(now, reach)))) };
}

/**
 * The SSIS loop that rolls partitions: loads the source's last quarter-hour, and merges the third newest into its day.
 * A merge leaves the day's query as it was, so a nightly package reloads the days and deletes the quarter-hours.
 * Late rows wait for that.
 */
export async function rollPartitions(facts: Facts): Promise<Peer> {
  const { sandbox, counts, names, commit, reload } = await startCube(facts);
  const scalar = async <T>(select: string): Promise<T> =>
    (await facts.warehouse.query<{ value: T }>(raw(select)))[0]!.value;
  let loaded = { from: 0, rows: 0 };
  return {
    sandbox,
    counts,
    async run() {
      const from = floorTo(Number(await scalar(`SELECT MAX(sold_at) AS value FROM ${facts.table}`)), QUARTER_HOUR);
      const last = { from, to: from + QUARTER_HOUR };
      const rows = Number(await scalar(`SELECT COUNT(*) AS value FROM ${facts.table} WHERE ${within(last)}`));
      counts.scanned += rows;
      if (from === loaded.from && rows === loaded.rows) return;
      const old = { from: from - 2 * QUARTER_HOUR, to: from - QUARTER_HOUR };
      const merges = names().includes(nameOf(old)) ? [merge(nameOf(old), nameOf(dayOf(old.from)))] : [];
      await commit([...reload([last]), ...merges]);
      loaded = { from, rows };
    },
    nightly(now, reach) {
      const quarters = names().filter((name) => name.startsWith('Quarter'));
      return commit([...quarters.map((name) => drop(ref(name))), ...reload(newestDays(now, reach))]);
    },
  };
}

/** The SSIS loop that appends: ProcessAdd from staging, copy, truncate. Right only if nothing writes or fails meanwhile. */
export async function appendAndTruncate(facts: Facts, staging: string): Promise<Peer> {
  const { sandbox, counts } = await startCube(facts);
  return {
    sandbox,
    counts,
    async run() {
      await sandbox.execute(add(nameOf(dayOf(facts.start)), `SELECT * FROM ${staging}`));
      counts.moved += await facts.warehouse.run(raw(`INSERT INTO ${facts.table} SELECT * FROM ${staging}`));
      await facts.warehouse.run(raw(`TRUNCATE ${staging}`));
    },
  };
}
