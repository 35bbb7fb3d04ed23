// The real processes of a run. They live in one temporary folder, and none outlives the run.
import { type ChildProcess, execFileSync, spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '@temporalio/client';
import pg from 'pg';
import { findTemporal, freePort, LOOPBACK, PROMPT } from '../../src/cli/temporal-server.ts';

export const folder = fs.mkdtempSync(join(tmpdir(), 'cubekeeper-chaos-'));
fs.chmodSync(folder, 0o755);
const programs: Program[] = [];
process.on('exit', () => {
  for (const program of programs) program.kill();
  fs.rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
});
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(130));

export async function until(what: string, limitMs: number, check: () => unknown) {
  const deadline = Date.now() + limitMs;
  for (;;) {
    try {
      if ((await check()) !== false) return;
      throw new Error('it never came');
    } catch (error) {
      if (Date.now() > deadline) throw new Error(`Waited ${limitMs / 1000} s for ${what}: ${(error as Error).message}`);
    }
    await sleep(100);
  }
}

export const logTails = () => programs.map((each) => `== ${each.name}\n${each.tail()}`).join('\n');

interface Launch extends Pick<SpawnOptions, 'uid' | 'gid'> {
  command: string[];
  killSignal?: NodeJS.Signals;
  ready(program: Program): unknown;
}

/** A process that ends only when it is killed. Any other end fails the run. */
export class Program {
  /** Neither frozen nor restarting. */
  up = false;
  /** When a worker last sent a message. */
  heardAt = 0;
  private child?: ChildProcess;
  private readonly log: string;

  constructor(
    readonly name: string,
    private readonly launch: Launch,
  ) {
    this.log = join(folder, `${name}.log`);
    programs.push(this);
  }

  async start() {
    const { command, uid, gid } = this.launch;
    const log = fs.openSync(this.log, 'a');
    const ipc = command[0] === process.execPath ? (['ipc'] as const) : [];
    const child = spawn(command[0]!, command.slice(1), { cwd: folder, uid, gid, stdio: ['ignore', log, log, ...ipc] });
    fs.closeSync(log);
    this.child = child;
    this.heardAt = 0;
    child.on('message', () => (this.heardAt = Date.now()));
    child.on('exit', (code, signal) => {
      if (this.child === child) throw new Error(`${this.name} ended by itself, with ${signal ?? code}.`);
    });
    await until(`${this.name} to start`, 90_000, () => this.launch.ready(this));
    this.up = true;
    return this;
  }

  kill() {
    this.up = false;
    this.child?.kill(this.launch.killSignal ?? 'SIGKILL');
    this.child = undefined;
  }

  async restart(downMs: number) {
    const ended = once(this.child!, 'exit');
    this.kill();
    await Promise.all([ended, sleep(downMs)]);
    await this.start();
  }

  async freeze(ms: number) {
    this.up = false;
    this.child!.kill('SIGSTOP');
    await sleep(ms);
    this.child!.kill('SIGCONT');
    this.up = true;
  }

  tail() {
    return fs.readFileSync(this.log, 'utf8').split('\n').slice(-25).join('\n');
  }
}

export async function startPostgres() {
  const debian = '/usr/lib/postgresql';
  const versions = fs.existsSync(debian) ? fs.readdirSync(debian).sort((a, b) => Number(b) - Number(a)) : [];
  const bin = [...process.env.PATH!.split(delimiter), ...versions.map((each) => join(debian, each, 'bin'))].find(
    (each) => fs.existsSync(join(each, 'initdb')),
  );
  if (!bin) throw new Error(`There is no initdb on PATH or under ${debian}. Install PostgreSQL.`);
  const data = join(folder, 'postgres');
  fs.mkdirSync(data);
  // PostgreSQL refuses to run as root.
  const id = (flag: string) => Number(execFileSync('id', [flag, 'postgres']));
  const owner = process.getuid!() === 0 ? { uid: id('-u'), gid: id('-g') } : undefined;
  if (owner) fs.chownSync(data, owner.uid, owner.gid);
  const init = ['-D', data, '-U', 'postgres', '--auth=trust', '--encoding=UTF8', '--locale=C', '--no-sync'];
  execFileSync(join(bin, 'initdb'), init, { ...owner, cwd: folder });

  const port = await freePort();
  const url = `postgres://postgres@${LOOPBACK}:${port}/postgres`;
  // The machine stays up, so a commit survives a crash without fsync.
  const settings = [`port=${port}`, `listen_addresses=${LOOPBACK}`, 'unix_socket_directories=', 'fsync=off'];
  const program = new Program('postgres', {
    ...owner,
    command: [join(bin, 'postgres'), '-D', data, ...settings.flatMap((setting) => ['-c', setting])],
    // Immediate mode: no checkpoint, and crash recovery at the next start.
    killSignal: 'SIGQUIT',
    async ready() {
      const client = new pg.Client(url);
      await client.connect();
      await client.end();
    },
  });
  return { url, program: await program.start() };
}

export async function startTemporalServer() {
  const executable = await findTemporal();
  if (executable.type !== 'existing-path') throw new Error('Put the Temporal CLI on PATH.');
  const port = await freePort();
  const address = `${LOOPBACK}:${port}`;
  const command = [
    [executable.path, 'server', 'start-dev', '--headless', '--ip', LOOPBACK, '--port', String(port)],
    ['--db-filename', join(folder, 'temporal.db'), '--log-level', 'error'],
    ['journal_mode=WAL', 'synchronous=NORMAL'].flatMap((pragma) => ['--sqlite-pragma', pragma]),
    PROMPT.flatMap((setting) => ['--dynamic-config-value', setting]),
  ].flat();
  const ready = async () => (await Connection.connect({ address, connectTimeout: 500 })).close();
  return { address, program: await new Program('temporal', { command, ready }).start() };
}

/** They run a copy of the build, so that a rebuild during the run changes nothing. */
export function startWorkers(count: number, address: string, config: string) {
  const root = new URL('../../', import.meta.url);
  const entry = 'test/chaos/worker.js';
  for (const path of ['dist', 'package.json', entry]) {
    fs.cpSync(new URL(path, root), join(folder, path), { recursive: true });
  }
  fs.symlinkSync(new URL('node_modules', root), join(folder, 'node_modules'));
  const launch = { command: [process.execPath, entry, address, config], ready: (self: Program) => self.heardAt > 0 };
  return Promise.all(Array.from({ length: count }, (_, i) => new Program(`worker-${i + 1}`, launch).start()));
}
