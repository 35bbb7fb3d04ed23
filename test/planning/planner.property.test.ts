import assert from 'node:assert/strict';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Calendar } from '../../src/planning/calendar.ts';
import { sameFingerprint } from '../../src/planning/fingerprint.ts';
import type { RollingSettings } from '../../src/planning/layout.ts';
import { DAY, END, EVERYTHING, HOUR, MINUTE, point, UNDATED } from '../../src/planning/ranges.ts';
import { type Row, select } from './server.ts';
import { at, fingerprintOf, World } from './world.ts';

/** Set PLANNER_RUNS for a longer search. */
const RUNS = Number(process.env.PLANNER_RUNS ?? 2);
const [START, FINISH] = [at('2025-01-10'), at('2026-03-12')];

/** The database's zone, the column's, and the instants at which either's clock changes. */
const ZONES: [string, string, string[]][] = [
  ['Europe/Madrid', 'Europe/Madrid', ['2025-03-30T01:00', '2025-10-26T01:00']],
  ['Europe/Madrid', 'UTC', ['2025-03-30T01:00', '2025-10-26T01:00']],
  ['Pacific/Auckland', 'America/New_York', ['2025-03-09T07:00', '2025-04-05T14:00', '2025-11-02T06:00']],
  ['Australia/Lord_Howe', 'UTC', ['2025-04-05T15:00', '2025-10-04T15:30']],
  ['America/Santiago', 'UTC', ['2025-04-06T03:00', '2025-09-07T04:00']],
  ['Asia/Kolkata', 'UTC', []],
];
const STANDARD: RollingSettings = { grain: 'all', recent: { month: 1 } };
const LAYOUTS: RollingSettings[] = [
  { grain: 'day', recent: { hour: 2 } },
  { grain: 'day', recent: { 'quarter-hour': 2 } },
  { grain: 'month', recent: { day: 35, hour: 2 } },
  { grain: 'year', recent: { month: 3, day: 21 } },
  { grain: 'week', recent: { day: 3 } },
  { grain: 'quarter' },
  { grain: 'month' },
  STANDARD,
];
const RETENTIONS: RollingSettings['retention'][] = [
  undefined,
  undefined,
  { amount: 4, unit: 'month' },
  { amount: 40, unit: 'day' },
];

function dice(seed: number) {
  const draws = fc.sample(fc.noBias(fc.nat(2 ** 30)), { seed, numRuns: 8000 });
  const below = (n: number): number => Math.floor((draws.pop()! / (2 ** 30 + 1)) * n);
  return {
    below,
    chance: (percent: number): boolean => below(100) < percent,
    pick: <T>(items: T[]): T => items[below(items.length)],
  };
}
type Dice = ReturnType<typeof dice>;

/** Bursts of passes with outages between them, and a burst across each clock change. */
function passTimes({ below, chance }: Dice, clockChanges: string[]): number[] {
  const times = clockChanges.flatMap((change) => [-70, -20, 10, 40, 70, 130].map((n) => at(change) + n * MINUTE));
  for (let now = START; now < FINISH; times.push(now)) {
    now += chance(45) ? below(90) * MINUTE : below(chance(90) ? 8 * DAY : 60 * DAY);
  }
  return times.sort((a, b) => a - b);
}

function changeTable(world: World, now: number, { below, chance, pick }: Dice): void {
  const tickAt = (instant: number): number => world.calendar.tickAt(instant);
  if (chance(80)) world.stage(tickAt(now - below(20 * MINUTE)));
  if (chance(25)) world.stage(tickAt(now - below(3 * HOUR)));
  if (chance(20)) world.stage(tickAt(now - below(200 * DAY)));
  if (chance(6)) world.stage(tickAt(now + below(pick([3 * HOUR, 50 * DAY]))));
  if (chance(2)) world.stage(UNDATED);
  // An edit, as a comparison or an audit comes upon it: one row goes, and another may come.
  const settled = world.table.filter((row) => !world.sealedRows.includes(row));
  if (chance(15) && settled.length > 0) {
    const gone = pick(settled);
    world.table = world.table.filter((row) => row !== gone);
    const come = chance(60) ? world.insert(pick([gone.tick, tickAt(now - below(90 * DAY))])) : [];
    world.stale.push(...[gone, ...come].map((row) => point(row.tick)));
  }
}

/** A deployment keeps only the project's partitions: one on the whole table, or two to adopt. */
function redeploy(world: World, { chance }: Dice): void {
  world.server.partitions.clear();
  const table = chance(60) ? world.table : undefined;
  if (world.atomic || chance(50)) return world.server.deploy('Orders', EVERYTHING, table);
  for (const { name, from, to } of world.takeover.adopts) world.server.deploy(name, { from, to }, table);
}

const ids = (rows: Row[]): number[] => rows.map((row) => row.id).sort((a, b) => a - b);
const cubeOf = (world: World): Row[] => [...world.server.partitions.values()].flatMap((each) => each.rows);

function fourteenMonths(seed: number, zone: (typeof ZONES)[number], atomic: boolean): World {
  const random = dice(seed);
  const { below, chance, pick } = random;
  const settings = (): RollingSettings => ({ ...(atomic ? STANDARD : pick(LAYOUTS)), retention: pick(RETENTIONS) });
  const world = new World(settings(), new Calendar(zone[0], zone[1]));
  const cut = (date: string): number => world.calendar.tickOfWall(at(date));
  const adopts = [
    { name: 'Old', from: -END, to: cut('2024-10-01') },
    { name: 'Newer', from: cut('2024-10-01'), to: cut('2025-02-12') },
  ];
  Object.assign(world, { atomic, takeover: { adopts, replaces: ['Orders'], ignores: [] } });
  world.slices = chance(50) ? { day: '[Day].&[{yyyyMMdd}]', month: '[Month].&[{yyyyMM}]' } : {};
  world.insert(...Array.from({ length: 35 }, () => world.calendar.tickAt(START - below(200 * DAY))));

  // Rows that have expired once come back only with new settings.
  let expiredUntil = -END;
  for (const now of passTimes(random, zone[2])) {
    if (chance(5)) {
      world.settings = settings();
      world.stale.push(EVERYTHING);
      expiredUntil = -END;
    }
    changeTable(world, now, random);
    if (world.server.partitions.size === 0 || chance(3)) redeploy(world, random);
    if (chance(5)) world.stale.push(EVERYTHING);
    if (chance(4)) Object.assign(pick(world.server.observe()), { processed: false, rows: [] });

    const asOf = chance(10) ? now - below(pick([5 * HOUR, 100 * DAY])) : now;
    const { keepFrom } = world.layout(asOf);
    expiredUntil = Math.max(expiredUntil, keepFrom);
    const inTable = new Set(world.table);
    let loaded = cubeOf(world).filter((row) => inTable.has(row) && row.tick >= keepFrom);
    const failing = chance(12);
    const where = `as of ${new Date(asOf).toISOString()} with ${JSON.stringify(world.settings)}`;
    world.pass(asOf, {
      shortcuts: chance(80),
      fails: () => failing && chance(50),
      afterCommit() {
        const cube = cubeOf(world);
        const distinct = new Set(cube);
        assert.equal(cube.length, distinct.size, `a row is counted twice ${where}`);
        assert.deepEqual(ids(loaded.filter((row) => !distinct.has(row))), [], `rows are lost ${where}`);
        loaded = cube.filter((row) => inTable.has(row) && row.tick >= keepFrom);
        const reloaded = world.server.observe().flatMap((each) => (each.tag ? select(world.table, each.query) : []));
        assert.equal(reloaded.length, new Set(reloaded).size, `a reload would count a row twice ${where}`);
      },
    });
    if (atomic) assert(world.server.peak <= 3, `${Object.keys(world.contents()).join(', ')} ${where}`);
    if (world.stale.length > 0) continue;

    const retained = (rows: Row[]): number[] => ids(rows.filter((row) => row.tick >= expiredUntil));
    assert.deepEqual(retained(cubeOf(world)), retained(world.table), `the cube is not the table ${where}`);
    for (const { name, rows, query } of world.server.partitions.values()) {
      assert.deepEqual(ids(rows), ids(select(world.table, query)), `a reload would change ${name} ${where}`);
      assert(sameFingerprint(world.records.get(name)!, fingerprintOf(rows)), `the ledger is wrong on ${name} ${where}`);
    }
    if (keepFrom === expiredUntil && chance(30)) world.stale.push(EVERYTHING);
    assert.deepEqual(world.plan(asOf), [], `a second plan is not empty ${where}`);
  }
  return world;
}

function holds(index: number, atomic: boolean): void {
  const property = fc.property(fc.noBias(fc.nat()), (seed) => {
    expect(cubeOf(fourteenMonths(seed, ZONES[index], atomic)).length).toBeGreaterThan(0);
  });
  fc.assert(property, { seed: index + (atomic ? 100 : 1), numRuns: RUNS, endOnFailure: true });
}

for (const [index, [zone, columnZone]] of ZONES.entries()) {
  const options = { timeout: RUNS * 30_000 };
  it(`keeps each row in one partition for 14 months in ${zone}, column in ${columnZone}`, options, () =>
    holds(index, false),
  );
  it(`stays within three partitions, even in mid-transaction, in ${zone}, column in ${columnZone}`, options, () =>
    holds(index, true),
  );
}
