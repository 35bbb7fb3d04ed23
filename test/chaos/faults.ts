// Every kind of fault, and how often it is drawn.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { SWITCHES } from '../../src/sandbox/switches.ts';
import type { Held, Moment } from './aim.ts';
import type { Cube } from './cube.ts';
import type { OtherTool, ProcessType, Target } from './other-tool.ts';
import type { Program } from './processes.ts';
import type { Random } from './random.ts';

export interface World {
  postgres: Program;
  temporal: Program;
  workers: Program[];
  client: Client;
  cubes: Cube[];
  /** Lets a fault go on while the next ones strike. */
  meanwhile: (work: Promise<unknown>) => true;
}

export interface Fault {
  name: string;
  weight: number;
  /** Set for a fault that needs a request to act on. */
  needs?: Moment[];
  /** False if there was nothing to hit, and then it is not counted. */
  strike(random: Random, held?: Held): boolean | Promise<boolean>;
}

/** How long a worker's request waits for the other tool, which may itself be waiting for that worker's lock. */
const HEAD_START_MS = 300;

/** A partition that the held request names, if it names any. Or that partition's group, or the database. */
function targetIn({ sandbox }: Cube, random: Random, held?: Held): Target {
  const all = sandbox.state().partitions;
  const named = all.filter(({ name, processed }) => processed && held?.body?.includes(name));
  const { measureGroup: group, name: partition } = random.pick(named.length > 0 ? named : all);
  return random.pick([{ group, partition }, { group, partition }, { group }, { group }, {}]);
}

export function faultsOf({ postgres, temporal, workers, client, cubes, meanwhile }: World): Fault[] {
  const onWorker = (harm: (worker: Program, random: Random) => Promise<void>) => (random: Random) => {
    const [busiest] = workers.filter((each) => each.up).sort((a, b) => b.heardAt - a.heardAt);
    return busiest !== undefined && meanwhile(harm(busiest, random));
  };
  const restart = (server: Program) => (random: Random) =>
    server.up && meanwhile(server.restart(random.between(0, 500)));
  const drop = (how: 'drop-before' | 'drop-after') => (_: Random, held?: Held) => (held!.release(how), true);
  // Often longer than a heartbeat's time-out, so that another attempt has taken over by then.
  const late = (random: Random) => random.between(300, 4000);
  const delay = async (random: Random) => (await sleep(late(random)), true);

  const end = (how: 'cancel' | 'terminate', type: string) => async (random: Random) => {
    const attempt = async () => {
      const running = [];
      const query = `WorkflowType = '${type}' AND ExecutionStatus = 'Running'`;
      for await (const { workflowId } of client.workflow.list({ query })) running.push(workflowId);
      if (running.length === 0) return false;
      await client.workflow.getHandle(random.pick(running))[how]();
      return true;
    };
    // It may have closed since it was listed.
    return temporal.up && client.withDeadline(Date.now() + 2000, attempt).catch(() => false);
  };
  const flip = (random: Random) => {
    const name = random.pick(SWITCHES);
    const { switches } = random.pick(cubes).sandbox;
    switches[name] = !switches[name];
    return true;
  };

  const interfere =
    (job: (tool: OtherTool, target: Target, random: Random) => Promise<void>) =>
    async (random: Random, held?: Held) => {
      const cube = held?.cube ?? random.pick(cubes);
      const running = job(cube.tool, targetIn(cube, random, held), random);
      meanwhile(running);
      await Promise.race([running, sleep(HEAD_START_MS)]);
      return true;
    };
  const process = (type: ProcessType) => interfere((tool, target) => tool.process(type, target));
  const holdOpen = interfere((tool, target, random) => tool.processSlowly(target, random.between(500, 3000)));

  const arrivals: Moment[] = ['write arrives', 'read arrives'];
  const workflows = { master: 'masterRefresh', child: 'refreshMeasureGroup', keeper: 'databaseKeeper' };
  return [
    { name: 'kill a worker', weight: 4, strike: onWorker((worker) => worker.restart(0)) },
    { name: 'freeze a worker', weight: 5, strike: onWorker((worker, random) => worker.freeze(1000 + late(random))) },
    { name: 'restart Temporal', weight: 1, strike: restart(temporal) },
    { name: 'restart PostgreSQL', weight: 3, strike: restart(postgres) },
    { name: 'lose a request', weight: 8, needs: arrivals, strike: drop('drop-before') },
    { name: 'lose a reply', weight: 14, needs: arrivals, strike: drop('drop-after') },
    { name: 'delay a request or reply', weight: 8, needs: ['after commit', ...arrivals], strike: delay },
    ...Object.entries(workflows).flatMap(([role, type]) =>
      (['cancel', 'terminate'] as const).map((how) => ({
        name: `${how} a ${role}`,
        weight: 3,
        strike: end(how, type),
      })),
    ),
    { name: 'redeploy the cube', weight: 1, strike: (random) => meanwhile(random.pick(cubes).redeploy()) },
    // Just before a Batch, the worker has sealed its rows and has taken its last look but one at the stamps.
    { name: 'ProcessFull by another tool', weight: 6, needs: arrivals, strike: process('Full') },
    { name: 'ProcessFull held open before a request', weight: 3, needs: arrivals, strike: holdOpen },
    { name: 'ProcessFull held open at any time', weight: 3, strike: holdOpen },
    { name: 'ProcessClear by another tool', weight: 3, needs: arrivals, strike: process('Clear') },
    { name: 'ProcessIndexes by another tool', weight: 2, strike: process('Indexes') },
    { name: 'flip a switch', weight: 8, strike: flip },
  ];
}
