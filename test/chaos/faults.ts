// Every kind of fault, and how often it is drawn.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { Sandbox } from '../../src/sandbox/sandbox.ts';
import { SWITCHES } from '../../src/sandbox/switches.ts';
import type { Held, Moment } from './aim.ts';
import type { Oracle } from './oracle.ts';
import type { Program } from './processes.ts';
import type { Random } from './random.ts';

export interface World {
  postgres: Program;
  temporal: Program;
  workers: Program[];
  client: Client;
  sandbox: Sandbox;
  oracle: Oracle;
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

export function faultsOf({ postgres, temporal, workers, client, sandbox, oracle, meanwhile }: World): Fault[] {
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
    sandbox.switches[name] = !sandbox.switches[name];
    return true;
  };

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
    { name: 'redeploy the cube', weight: 1, strike: () => meanwhile(oracle.redeploy()) },
    { name: 'flip a switch', weight: 8, strike: flip },
  ];
}
