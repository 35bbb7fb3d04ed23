// Runs the built bin as a user would, in a folder of its own.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { inject, onTestFinished, vi } from 'vitest';

const BIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
export const SLOW = { timeout: 180_000 };

export function workspace() {
  const folder = mkdtempSync(join(tmpdir(), 'cubekeeper-cli-'));
  const taskQueue = `cli-${randomUUID()}`;
  const env: NodeJS.ProcessEnv = {
    ...process.env,
    TEMPORAL_ADDRESS: inject('temporal'),
    TEMPORAL_TASK_QUEUE: taskQueue,
  };
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));

  return {
    folder,
    taskQueue,
    env,
    write: (name: string, text: string) => writeFileSync(join(folder, name), text),
    ...commands(BIN, folder, env),
  };
}

/** The commands of one build. `env` is read at each start. */
export function commands(bin: string, folder: string, env: NodeJS.ProcessEnv) {
  function start(...args: string[]) {
    // A process group of its own, as a terminal gives it.
    const child = spawn(process.execPath, [bin, ...args], { cwd: folder, env, detached: true });
    const seen = { stdout: '', stderr: '' };
    child.stdout.on('data', (data) => (seen.stdout += data));
    child.stderr.on('data', (data) => (seen.stderr += data));
    let running = true;
    // The pipes close only when every process that shares them has gone.
    const ended = new Promise<{ code: number | null } & typeof seen>((resolve) =>
      child.on('close', (code) => {
        running = false;
        resolve({ code, ...seen });
      }),
    );
    const signalGroup = (signal: NodeJS.Signals) => (running && process.kill(-child.pid!, signal), ended);
    onTestFinished(() => signalGroup('SIGKILL').then(() => undefined));
    const until = <T>(read: () => T) =>
      vi.waitFor(
        () => {
          try {
            return read();
          } catch (cause) {
            throw new Error(`cubekeeper ${args.join(' ')} printed:\n${seen.stdout}${seen.stderr}`, { cause });
          }
        },
        { timeout: 90_000 },
      );
    return {
      seen,
      ended,
      until,
      ready: () => until(() => JSON.parse(seen.stdout)),
      terminate: () => (child.kill('SIGTERM'), ended),
      ctrlC: () => signalGroup('SIGINT'),
    };
  }

  const run = (...args: string[]) => start(...args).ended;
  return {
    start,
    run,
    /** Parsing fails unless standard output is exactly one document. */
    async json(...args: string[]) {
      const { code, stdout } = await run(...args, '--json');
      return { code, ...JSON.parse(stdout) };
    },
  };
}
