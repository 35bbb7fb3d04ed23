// The steps that one seed takes: rounds of ETL, other tools and disturbed passes, and then calm.
import { Random } from '../chaos/random.ts';
import { type Edit, HOUR } from './etl.ts';
import type { Job } from './other-tools.ts';
import { drawSetting } from './setting.ts';
import type { Fault, Point, Strike } from './wires.ts';
import { type PassKind, World } from './world.ts';

const ROUNDS = 6;

// An item that is listed twice is twice as likely.
const EDITS: Edit[] = [
  'insert',
  'backfill',
  'backfill',
  'update',
  'move',
  'move',
  'move',
  'delete',
  'purge',
  'truncate',
];
const JOBS: Job[] = ['ProcessFull', 'ProcessFull', 'ProcessFull', 'ProcessClear', 'ProcessIndexes', 'restore'];
const FAULTS: Fault[] = ['lost request', 'lost reply', 'lost reply', 'crash', 'crash after', 'death', 'death after'];
const POINTS: Record<'ETL' | 'tool' | 'fault', Point[]> = {
  ETL: ['request', 'request', 'batch', 'batch', 'after batch', 'commit', 'transaction'],
  tool: ['request', 'request', 'batch', 'batch', 'batch', 'batch', 'after batch', 'commit'],
  fault: ['request', 'batch', 'after batch', 'commit', 'transaction'],
};

/** Throws at the first broken promise. `log` gets each step as it happens. */
export async function playSeed(seed: number, tabular: boolean, log: (line: string) => void) {
  const random = new Random(seed).fork().fork();
  const setting = drawSetting(seed, random);
  log(JSON.stringify(setting));
  const world = await World.open(setting, tabular, random.fork(), log);
  // A Tabular model takes many more requests to read.
  const reach = { request: tabular ? 120 : 25, transaction: 9, batch: 1, 'after batch': 1, commit: 1 };
  try {
    world.tools.backUp();
    if (random.chance(0.8)) await world.pass('routine');
    for (let round = 0; round < ROUNDS; round++) await playRound(world, reach, random.fork());
    await calmDown(world, random.fork());
  } finally {
    await world.close();
  }
}

/** `reach` is about how often a pass comes to each point. */
async function playRound(world: World, reach: Record<Point, number>, random: Random) {
  world.log('between passes');
  world.clock.now += random.pick([0, 0, 1, 3, 24]) * HOUR;
  if (random.chance(0.4)) world.tools.backUp();
  for (const { table } of world.oracles) {
    if (table.away.length > 0) await world.edit(table, random.pick(['refill', 'reload', 'reload']), random.fork());
    if (random.chance(0.75)) await world.edit(table, 'insert', random.fork());
  }
  for (let left = random.between(0, 2); left > 0; left--) await editSomething(world, random.fork());
  if (random.chance(0.25)) await runSomeJob(world, random.fork());

  const strikes = Array.from({ length: random.between(0, 4) }, () => drawStrike(world, reach, random.fork()));
  const request = random.pick(world.oracles).table.setting.name;
  await world.pass(random.pick<PassKind>(['routine', 'routine', 'routine', 'routine', 'audit', { request }]), strikes);
}

function drawStrike(world: World, reach: Record<Point, number>, random: Random): Strike {
  const what = random.pick(['ETL', 'tool', 'fault'] as const);
  const point = random.pick(POINTS[what]);
  const nth = random.between(1, reach[point] * (random.chance(0.25) ? 2 : 1));
  const act = async () => {
    const fault = what === 'fault' ? random.pick(FAULTS) : undefined;
    world.log(`  at ${point} ${nth}: ${fault ?? what}`);
    if (what === 'ETL') await editSomething(world, random);
    if (what === 'tool') await runSomeJob(world, random);
    return fault;
  };
  return { point, nth, act };
}

async function editSomething(world: World, random: Random) {
  const { table } = random.pick(world.oracles);
  const edit = random.pick<Edit>(table.away.length > 0 ? ['refill', 'reload', random.pick(EDITS)] : EDITS);
  await world.edit(table, edit, random);
  if (edit === 'truncate' && random.chance(0.5)) await world.edit(table, 'refill', random);
}

const runSomeJob = (world: World, random: Random) =>
  world.runJob(random.pick(JOBS), random.pick(world.oracles).table.setting.name, random);

/** With every reload finished and nothing striking, the second pass at the latest succeeds, and so does an audit. */
async function calmDown(world: World, random: Random) {
  world.log('calm');
  for (const { table } of world.oracles) if (table.away.length > 0) await world.edit(table, 'reload', random);
  for (const kind of ['routine', 'audit'] as const) {
    const first = await world.pass(kind);
    if (!first?.failure) continue;
    const asking = first.groups.filter(({ problem }) => problem?.message.includes('--confirm-drop'));
    for (const { group } of asking) {
      if (!(await world.oracleFor(group).mayAskToConfirm()))
        throw new Error(`${group} is held back, though its rows are there.`);
    }
    const retries: PassKind[] = asking.length > 0 ? ['confirm', kind] : [kind];
    for (const retry of retries) {
      const failure = (await world.pass(retry))?.failure;
      if (failure) throw new Error(`All is calm, and passes still fail: ${failure.message}`);
    }
  }
}
