// Fires faults in bursts. Between two bursts the cube must commit again, unaided.
import { Aim, type Held, WRITE_MOMENTS } from './aim.ts';
import { type Fault, faultsOf, type World } from './faults.ts';
import { until } from './processes.ts';
import type { Random } from './random.ts';

const BURST = 25;
const AIM_MS = 500;
export const WEDGED_MS = 120_000;

export async function storm(parts: Omit<World, 'meanwhile'>, wanted: number, random: Random) {
  const { sandbox, oracle } = parts;
  const byKind: Record<string, number> = {};
  const byMoment: Record<string, number> = {};
  const lasting: Promise<unknown>[] = [];
  const meanwhile = (work: Promise<unknown>) => (lasting.push(work), true as const);
  const deck = faultsOf({ ...parts, meanwhile }).flatMap((fault) => Array<Fault>(fault.weight).fill(fault));
  // Thrown outside the hook, where it ends the run at once and cannot pass for the server's error.
  const aim = new Aim(sandbox.hooks, () => queueMicrotask(() => oracle.checkCommit()));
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

  const commits = (more: number) => {
    const target = oracle.checks + more;
    return until('the cube to commit again', WEDGED_MS, () => oracle.checks >= target);
  };
  const started = Date.now();
  while (fired < wanted) {
    await commits(2);
    const goal = Math.min(wanted, fired + BURST);
    const deadline = Date.now() + WEDGED_MS;
    for (let first = true; fired < goal && Date.now() < deadline; first = false) await next(first);
    while (lasting.length > 0) await lasting.pop();
    console.error(`${Math.round((Date.now() - started) / 1000)} s: ${fired} faults, ${oracle.checks} commits`);
  }
  return { faults: fired, byKind, byMoment };
}
