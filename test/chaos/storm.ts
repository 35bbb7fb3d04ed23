// Fires faults in bursts. After each the worker must recover unaided, and go on appending and merging.
import assert from 'node:assert/strict';
import { SWITCHES } from '../../src/sandbox/switches.ts';
import { Aim, type Held, WRITE_MOMENTS } from './aim.ts';
import { type Fault, faultsOf, type World } from './faults.ts';
import { until } from './processes.ts';
import type { Random } from './random.ts';

const BURST = 25;
const AIM_MS = 500;
export const WEDGED_MS = 180_000;
/** Rebuilds are always safe, so a run that made only those would prove nothing. Each database owes these. */
const FAULTS_FOR_EACH = { append: 20, merge: 80 };

/** `changes` counts what has been done to a database's partitions so far, by kind. */
export async function storm(
  parts: Omit<World, 'meanwhile'>,
  wanted: number,
  random: Random,
  changes: (database: string) => Promise<Record<string, number>>,
) {
  const { cubes } = parts;
  const byKind: Record<string, number> = {};
  const byMoment: Record<string, number> = {};
  const lasting: Promise<unknown>[] = [];
  const meanwhile = (work: Promise<unknown>) => (lasting.push(work), true as const);
  const deck = faultsOf({ ...parts, meanwhile }).flatMap((fault) => Array<Fault>(fault.weight).fill(fault));
  const aim = new Aim(cubes);
  let fired = 0;

  async function fire(fault: Fault, dice: Random, held?: Held) {
    const moment = held?.moment ?? 'any other time';
    if (await fault.strike(dice, held)) {
      fired++;
      byKind[fault.name] = (byKind[fault.name] ?? 0) + 1;
      byMoment[moment] = (byMoment[moment] ?? 0) + 1;
    }
    held?.release();
  }

  async function next(first: boolean) {
    const fault = random.pick(deck);
    const dice = random.fork();
    const onWrite = fault.needs?.filter((each) => each !== 'read arrives') ?? [dice.pick(WRITE_MOMENTS)];
    const held =
      (await aim.hold(onWrite, first ? 10 * AIM_MS : AIM_MS)) ?? (fault.needs && (await aim.hold(fault.needs, AIM_MS)));
    if (held || !fault.needs) meanwhile(fire(fault, dice, held));
  }

  function recovery() {
    const before = cubes.map((cube) => cube.commits);
    return until('the worker to recover', WEDGED_MS, async () => {
      for (const [i, { commits, database }] of cubes.entries()) {
        assert(commits > before[i]!, `Nothing has been committed to ${database.name}.`);
        const done = await changes(database.name);
        for (const [kind, faults] of Object.entries(FAULTS_FOR_EACH)) {
          const enough = (done[kind] ?? 0) >= Math.round(fired / faults);
          assert(enough, `${database.name} has had less than one ${kind} in ${faults} faults.`);
        }
      }
    });
  }

  const started = Date.now();
  await recovery();
  while (fired < wanted) {
    const goal = Math.min(wanted, fired + BURST);
    const deadline = Date.now() + WEDGED_MS;
    for (let first = true; fired < goal && Date.now() < deadline; first = false) await next(first);
    while (lasting.length > 0) await lasting.pop();
    // A switch may forbid the appends or merges that are waited for.
    for (const { sandbox } of cubes) for (const name of SWITCHES) sandbox.switches[name] = false;
    await recovery();
    const commits = cubes.map((cube) => cube.commits).join(' + ');
    console.error(`${Math.round((Date.now() - started) / 1000)} s: ${fired} faults, ${commits} commits`);
  }
  return { faults: fired, byKind, byMoment };
}
