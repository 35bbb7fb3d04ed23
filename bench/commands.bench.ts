import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, inject, onTestFinished, test } from 'vitest';
import { startDashboard } from '../src/dashboard/server.ts';
import { AS_OF, startFleet } from './fleet.ts';
import { record, timed } from './support.ts';

const BIN = resolve('dist/cli/main.js');

test.each([
  ['1 group of 3 partitions', 1, 3],
  ['40 groups of 45 partitions', 40, 45],
])('commands on %s', async (shape, groups, days) => {
  const fleet = await startFleet(groups);
  await fleet.fill('dw', days * 50, days);
  await fleet.pass();
  await fleet.expectEqual();
  const cwd = mkdtempSync(join(tmpdir(), 'cubekeeper-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  writeFileSync(join(cwd, 'cubekeeper.yaml'), fleet.yaml);
  const env = { ...process.env, TEMPORAL_ADDRESS: inject('stockTemporal'), TEMPORAL_TASK_QUEUE: fleet.taskQueue };
  const node = (...args: string[]) => timed(() => promisify(execFile)(process.execPath, args, { cwd, env }));

  const empty = await node('-e', '');
  const commands = [
    ['--help'],
    ['plan', '--as-of', AS_OF],
    ['status'],
    ['verify'],
    ['init', '--server', fleet.sandbox.url, '--config', 'draft.yaml'],
  ];
  for (const args of commands) {
    const time = await node(BIN, ...args);
    record({
      work: `${args[0]} on ${shape}`,
      measured: `${Math.round(time)} ms, ${(time / empty).toFixed(1)}x an empty Node process`,
    });
  }
  const sources = { warehouse: fleet.warehouse, databases: ['Shop'], isPaused: async () => false };
  const page = await startDashboard(sources, { host: '127.0.0.1', port: 0 });
  const time = await timed(async () => expect(await (await fetch(page.url)).text()).toContain('g0'));
  await page.close();
  record({ work: `The web page on ${shape}`, measured: `${Math.round(time)} ms` });
});
