// Waiting for work that a worker does, without ever hanging.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Command, InvalidArgumentError } from 'commander';
import { Failure } from '../common/failure.ts';
import { pause, stopSignal, untilAborted } from './signals.ts';
import type { Temporal } from './temporal.ts';

export interface WaitOptions {
  /** In milliseconds. */
  timeout?: number;
}

/** Lets a worker that was started just before the command come up. */
const STARTUP_MS = 10_000;
const CHECK_EVERY_MS = 5_000;
/** A live worker renews its poll every minute. Temporal lists a dead one for five. */
const SILENCE_MS = 120_000;
const UNITS: Record<string, number> = { '': 1000, s: 1000, m: 60_000, h: 3_600_000 };
const LONGEST_MS = 500 * UNITS.h!;

export function addTimeout(command: Command): Command {
  return command.option('--timeout <time>', 'stop waiting after this long, such as 90s, 30m or 2h', (text) => {
    const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) *([smh]?)$/.exec(text.trim().toLowerCase()) ?? [];
    const ms = Math.ceil(Number(amount) * UNITS[unit]!);
    if (ms > 0 && ms <= LONGEST_MS) return ms;
    throw new InvalidArgumentError('Write a time such as 90s, 30m or 2h, up to 500h.');
  });
}

/** Called before anything is started, so that a refused command leaves no work behind. */
export async function ensureWorker(temporal: Temporal, { timeout = STARTUP_MS }: WaitOptions): Promise<void> {
  if (await workerAppears(temporal, AbortSignal.timeout(Math.min(timeout, STARTUP_MS)))) return;
  throw new Failure('Unreachable', `${noWorker(temporal)}, so nothing was started. Run "cubekeeper worker".`);
}

/** Gives up on a timeout, on Ctrl-C, or when the last worker has gone. `what` itself is never stopped. */
export async function waitFor<T>(
  temporal: Temporal,
  what: string,
  { timeout }: WaitOptions,
  answer: (over: AbortSignal) => Promise<T>,
): Promise<T> {
  const over = new AbortController();
  const giveUp = (why: string): never => {
    throw new Failure('GaveUp', `${why}. ${what} was not cancelled, and ends when a worker has done it.`);
  };
  const watchWorkers = async (): Promise<never> => {
    do await sleep(CHECK_EVERY_MS, undefined, { signal: over.signal });
    while (await workerAppears(temporal, AbortSignal.any([over.signal, AbortSignal.timeout(SILENCE_MS)])));
    return giveUp(`${noWorker(temporal)} any more`);
  };
  const limit = async (ms: number): Promise<never> => {
    await sleep(ms, undefined, { signal: over.signal });
    return giveUp(`Stopped waiting after ${ms / 1000} s`);
  };
  try {
    return await Promise.race([
      answer(over.signal),
      watchWorkers(),
      untilAborted(stopSignal()).then(() => giveUp('Stopped waiting')),
      ...(timeout ? [limit(timeout)] : []),
    ]);
  } finally {
    over.abort();
  }
}

async function workerAppears({ client, taskQueue }: Temporal, until: AbortSignal): Promise<boolean> {
  do {
    const { pollers } = await client.workflowService.describeTaskQueue({
      namespace: client.options.namespace,
      taskQueue: { name: taskQueue },
    });
    if (pollers.some((each) => Date.now() - Number(each.lastAccessTime?.seconds) * 1000 < SILENCE_MS)) return true;
  } while (await pause(500, until));
  return false;
}

const noWorker = ({ taskQueue }: Temporal): string => `No worker is polling the task queue "${taskQueue}"`;
