// A day of quarter-hourly passes beside models of the alternatives. It counts rows and commits, and times nothing.
import { mkdir, writeFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { sum } from '../src/common/collections.ts';
import { DAY, floorTo, HOUR, QUARTER_HOUR } from '../src/planning/ranges.ts';
import { buildModel } from '../src/sandbox/model-builder.ts';
import type { PartitionState } from '../src/sandbox/xmla/engine.ts';
import type { Db, Warehouse } from '../src/warehouse/db.ts';
import type { Sql } from '../src/warehouse/sql.ts';
import { startTemporalRig } from '../test/support/temporal.ts';
import { CLASSIC, DAILY, shopSpec } from '../test/support/shop.ts';
import { barChart } from './chart.ts';
import { appendAndTruncate, type Peer, reloadChangedDays, reloadNewestDays, rollPartitions, timeOf } from './peers.ts';
import { POSTGRES, random, record } from './support.ts';

const START = Date.UTC(2026, 2, 10);
const DAYS = 35;
const PASSES = 96;
const ROWS_A_PASS = 50;
const LATE_SHARE = 0.02;
const LATE_BY = { least: 2 * HOUR, most: 3 * DAY };
const NEW_ROWS = PASSES * ROWS_A_PASS;
const CORRECTED_DAYS_BACK = 30;

type Arrivals = 'late' | 'punctual';
const TITLES = { late: '2% of rows late', punctual: 'No late rows' };

/** Each closed quarter-hour loads once and then merges. Like the models, the groups look back only as far as needed. */
const QUARTERS = { ...DAILY, recent: { 'quarter-hour': 2 } };
const GROUPS = [
  { name: 'Orders', table: 'dw.staged', staging: 'stage.staged', partitions: CLASSIC },
  { name: 'Margins', table: 'dw.late', partitions: QUARTERS, lookback: '3 days' },
  { name: 'Visits', table: 'dw.punctual', partitions: QUARTERS, lookback: '1 quarter-hour' },
];
const INBOXES = { late: ['stage.staged', 'dw.late', 'stage.appended'], punctual: ['dw.punctual'] };
const FACT_TABLES = [...GROUPS.map(({ table }) => table), 'dw.appended'];

interface Counts {
  loaded: number;
  scanned: number;
  moved: number;
  commits: number;
}

interface Contender {
  name: string;
  arrivals: Arrivals;
  table: string;
  partitions(): PartitionState[];
  /** Running totals. */
  counts(): Counts;
}

function tables(): string[] {
  const columns = '(sold_at timestamp, product_key int, amount int, revision int)';
  const perDay = (DAY / QUARTER_HOUR) * ROWS_A_PASS;
  return [
    'CREATE SCHEMA dw; CREATE SCHEMA stage',
    `CREATE TABLE dw.products AS SELECT i AS product_key, 'a' AS category FROM generate_series(1, 3) AS i`,
    ...[...FACT_TABLES, 'stage.staged', 'stage.appended'].map((table) => `CREATE TABLE ${table} ${columns}`),
    ...FACT_TABLES.map(
      (table) => `INSERT INTO ${table}
        SELECT TIMESTAMP '${timeOf(START - DAYS * DAY)}' + i * INTERVAL '1 day' / ${perDay}, 1 + i % 3, i % 997, 0
        FROM generate_series(0, ${DAYS * perDay - 1}) AS i;
        CREATE INDEX ON ${table} (sold_at); ANALYZE ${table}`,
    ),
  ];
}

/** The rows that arrive before each pass. */
function seededDay() {
  const next = random(1);
  return Array.from({ length: PASSES }, (_, pass) => {
    const now = START + (pass + 1) * QUARTER_HOUR;
    const punctual = Array.from({ length: ROWS_A_PASS }, () => ({
      at: now - QUARTER_HOUR + Math.floor(next() * QUARTER_HOUR),
      amount: Math.floor(next() * 1000),
    }));
    const delay = (): number => LATE_BY.least + Math.floor(next() * (LATE_BY.most - LATE_BY.least));
    const late = punctual.map((row, i) => (i < ROWS_A_PASS * LATE_SHARE ? { ...row, at: now - delay() } : row));
    return { now, punctual, late };
  });
}

/** Adds up, by fact table, the rows that the worker's fingerprint and totals queries have counted. */
function counting(warehouse: Warehouse, scanned: Map<string, number>): Warehouse {
  const over = (db: Db): Db => ({
    ...db,
    async query<Row>(statement: Sql) {
      const rows = await db.query<Row & { row_count?: string; n?: string }>(statement);
      const { text } = statement.render(() => '?');
      if (/ AS (hash_sum|s0)\b/.test(text)) {
        // Only the staged group reads a batch's copy, whose name is not the table's.
        const { table } = GROUPS.find((group) => text.replaceAll('"', '').includes(group.table)) ?? GROUPS[0]!;
        scanned.set(table, (scanned.get(table) ?? 0) + sum(rows, (row) => Number(row.row_count ?? row.n)));
      }
      return rows;
    },
  });
  return { ...warehouse, ...over(warehouse), transaction: (work) => warehouse.transaction((tx) => work(over(tx))) };
}

const rounded = (value: number): number => Number(value.toPrecision(3));

test('a day of quarter-hourly passes, then a row corrected 30 days back', async () => {
  const scanned = new Map<string, number>();
  const rig = await startTemporalRig({
    database: 'Shop',
    warehouse: POSTGRES,
    model: buildModel(shopSpec(({ name }) => ({ table: GROUPS.find((group) => group.name === name)!.table }))),
    tables,
    groups: GROUPS.map((group) => ({ cube: 'Sales', replaces: [group.name], ...group })),
    through: (warehouse) => counting(warehouse, scanned),
  });
  const passes: Awaited<ReturnType<typeof rig.refresh>>[] = [];
  const pass = async (now: number, audit = false) => passes.push(await rig.refresh({ asOf: timeOf(now), audit }));
  const resultsOf = (name: string) =>
    passes.flatMap(({ groups }) => groups.filter(({ group }) => group === `Sales/${name}`));
  const ours = (name: string, arrivals: Arrivals, group: (typeof GROUPS)[number]): Contender => ({
    name: `cubekeeper, ${name}`,
    arrivals,
    table: group.table,
    partitions: () => rig.partitions(group.name),
    counts: () => ({
      loaded: sum(resultsOf(group.name), (result) => result.rowsLoaded),
      scanned: scanned.get(group.table) ?? 0,
      moved: sum(resultsOf(group.name), (result) => result.rowsMoved),
      // The three groups share them.
      commits: rig.sandbox.state().commits,
    }),
  });
  const staged = ours('staged', 'late', GROUPS[0]!);
  const compared = { late: ours('compared', 'late', GROUPS[1]!), punctual: ours('compared', 'punctual', GROUPS[2]!) };
  const cubekeepers = [staged, compared.late, compared.punctual];

  const facts = (table: string) => ({ warehouse: rig.warehouse, table, start: START, days: DAYS });
  const model = (name: string, arrivals: Arrivals, peer: Peer, table = `dw.${arrivals}`) => ({
    name: `Model of ${name}`,
    arrivals,
    table,
    peer,
    partitions: () => peer.sandbox.state().partitions,
    counts(): Counts {
      const { rowsLoaded, commits } = peer.sandbox.state();
      return { loaded: rowsLoaded, ...peer.counts, commits };
    },
  });
  const reloaders: ReturnType<typeof model>[] = [];
  const rollers: typeof reloaders = [];
  for (const arrivals of ['late', 'punctual'] as const) {
    const source = facts(`dw.${arrivals}`);
    reloaders.push(model('AsPartitionProcessing', arrivals, await reloadNewestDays(source)));
    reloaders.push(model('Power BI with change detection', arrivals, await reloadChangedDays(source)));
    rollers.push(model('SSIS rolling partitions', arrivals, await rollPartitions(source)));
  }
  const appending = await appendAndTruncate(facts('dw.appended'), 'stage.appended');
  const appender = model('SSIS ProcessAdd and truncate', 'late', appending, 'dw.appended');
  const models = [...reloaders, ...rollers, appender];
  const contenders: Contender[] = [...cubekeepers, ...models];

  /** What each contender does during `work`. */
  async function during(work: () => Promise<unknown>): Promise<Map<Contender, Counts>> {
    const before = contenders.map((each) => each.counts());
    await work();
    expect(sum(cubekeepers, (each) => each.counts().loaded)).toBe(rig.sandbox.state().rowsLoaded);
    return new Map(
      contenders.map((each, i) => {
        const counts = each.counts();
        for (const key of Object.keys(counts) as (keyof Counts)[]) counts[key] -= before[i]![key];
        return [each, counts];
      }),
    );
  }
  async function expectEqual(some: Contender[]): Promise<void> {
    for (const each of some) {
      const [table] = await rig.query(`SELECT COUNT(*)::int AS rows, SUM(amount)::int AS amount FROM ${each.table}`);
      const partitions = each.partitions();
      const amountOf = ({ sums }: PartitionState) =>
        Object.entries(sums).find(([name]) => name.endsWith('Amount'))?.[1] ?? 0;
      const cube = { rows: sum(partitions, ({ rows }) => rows), amount: sum(partitions, amountOf) };
      expect(cube, `${each.name}: ${TITLES[each.arrivals]}`).toEqual(table);
    }
  }

  const day = seededDay();
  const end = day.at(-1)!.now;
  // The models get the fewest days that miss no row of this very day.
  const reachOf = (arrivals: Arrivals, runAt?: number): number => {
    const ages = day.flatMap((step) =>
      step[arrivals].map(({ at }) => floorTo(runAt ?? step.now, DAY) - floorTo(at, DAY)),
    );
    return 1 + Math.max(...ages) / DAY;
  };
  const reach = { late: reachOf('late'), punctual: reachOf('punctual') };

  await pass(START);
  const routine = await during(async () => {
    for (const [i, step] of day.entries()) {
      for (const arrivals of ['late', 'punctual'] as const) {
        const rows = step[arrivals].map(
          ({ at, amount }) => `('${timeOf(at)}', ${1 + (amount % 3)}, ${amount}, ${i + 1})`,
        );
        await rig.run(INBOXES[arrivals].map((table) => `INSERT INTO ${table} VALUES ${rows.join(', ')}`).join('; '));
      }
      await Promise.all([pass(step.now), ...models.map(({ peer, arrivals }) => peer.run(step.now, reach[arrivals]))]);
    }
  });
  await expectEqual([...cubekeepers, ...reloaders, appender]);
  const nightly = await during(async () => {
    await pass(end, true);
    for (const { peer, arrivals } of rollers) await peer.nightly!(end, reachOf(arrivals, end));
  });
  await expectEqual(contenders);

  // An edit in place: cubekeeper's audit has to find it, while the models are told how far back to look.
  const corrected = timeOf(end - CORRECTED_DAYS_BACK * DAY);
  for (const { table } of GROUPS) {
    const edit = `UPDATE ${table} SET amount = amount + 1, revision = ${PASSES + 1} WHERE sold_at = '${corrected}'`;
    expect(await rig.run(edit)).toBe(1);
  }
  const correction = await during(async () => {
    await pass(end, true);
    for (const { peer } of [...reloaders, ...rollers]) await (peer.nightly ?? peer.run)(end, CORRECTED_DAYS_BACK + 1);
  });
  await expectEqual(contenders);

  const perNewRow = (each: Contender): number => routine.get(each)!.loaded / NEW_ROWS;
  const withNightly = (each: Contender): number => perNewRow(each) + nightly.get(each)!.loaded / NEW_ROWS;
  const figures = contenders.map((each) => ({
    name: each.name,
    arrivals: each.arrivals,
    loadedPerNewRow: rounded(perNewRow(each)),
    withNightly: rounded(withNightly(each)),
    day: routine.get(each)!,
    nightly: nightly.get(each)!,
    // The appending loop never sees an edit in place, so its table had none.
    correction: each === appender ? undefined : correction.get(each)!,
  }));
  for (const { name, arrivals, day: counts, ...figure } of figures) {
    record({
      work: `A day's passes. ${TITLES[arrivals]}. ${name}`,
      measured:
        `${figure.loadedPerNewRow} rows loaded per new row (${figure.withNightly} with the night's work), ` +
        `${rounded(counts.scanned / NEW_ROWS)} scanned, ${rounded(counts.moved / NEW_ROWS)} moved; ${counts.commits} commits`,
    });
  }
  const atMost = (work: string, value: number, limit: number): void =>
    record({ work, measured: String(rounded(value)), target: `at most ${limit}`, holds: value <= limit });
  const share = (each: Contender): number =>
    perNewRow(each) / Math.min(...reloaders.filter(({ arrivals }) => arrivals === each.arrivals).map(perNewRow));
  atMost('Staged, 2% late: rows loaded per new row', perNewRow(staged), 1.1);
  atMost('Staged, 2% late: rows loaded per new row, with the audit', withNightly(staged), 2.2);
  atMost("Staged, 2% late: share of the better reloading model's rows", share(staged), 0.1);
  atMost("Compared, none late: share of the better reloading model's rows", share(compared.punctual), 0.1);
  record({
    work: "Compared, 2% late: share of the better reloading model's rows",
    measured: String(rounded(share(compared.late))),
  });
  const rebuilt = GROUPS.map(({ name }) => resultsOf(name).at(-1)!.rebuilt);
  record({
    work: 'One row corrected 30 days back: partitions rebuilt in each group',
    measured: rebuilt.join(', '),
    target: 'one',
    holds: rebuilt.every((count) => count === 1),
  });

  await mkdir('.cubekeeper/bench', { recursive: true });
  await writeFile(
    '.cubekeeper/bench/day.json',
    JSON.stringify({ newRows: NEW_ROWS, reach, rebuilt, figures }, null, 2),
  );
  const panels = (['late', 'punctual'] as const).map((arrivals) => ({
    title: TITLES[arrivals],
    bars: contenders
      .filter((each) => each.arrivals === arrivals)
      .map((each) => ({ label: each.name, value: withNightly(each), ours: cubekeepers.includes(each) }))
      .sort((a, b) => a.value - b.value),
  }));
  const caption = `${PASSES} quarter-hourly passes and the nightly audit or reload, counted at the simulator. Fewer is better.`;
  await writeFile('docs/rows-loaded.svg', barChart('Rows loaded per new row', caption, panels));
});
