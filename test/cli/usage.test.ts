import { describe, expect, it } from 'vitest';
import { freePort } from '../../src/cli/temporal-server.ts';
import { demoConfig } from '../../src/sandbox/demo/model.ts';
import { SLOW, workspace } from './bin.ts';

async function configured() {
  const cli = workspace();
  const server = `http://127.0.0.1:${await freePort()}/`;
  cli.write('cubekeeper.yaml', demoConfig({ warehouse: 'duckdb:warehouse.duckdb', server, scheduled: false }));
  return cli;
}

describe('the command line', SLOW, () => {
  it.each([[[]], [['worker']], [['demo']], [['plan']], [['init']], [['doctor']]])(
    'gives help for %j without a worker or a driver',
    async (args) => {
      const cli = workspace();
      cli.write('loaded.cjs', "process.on('exit', () => console.error(Object.keys(require.cache).join('\\n')));");
      cli.env.NODE_OPTIONS = '--require ./loaded.cjs';
      const { code, stdout, stderr } = await cli.run(...args, '--help');
      expect([code, stdout]).toEqual([0, expect.stringMatching(/Usage: cubekeeper[^]*--json/)]);
      expect(stderr).toContain('commander');
      expect(stderr).not.toMatch(/@temporalio.(worker|core-bridge)|node_modules.(mssql|pg|@duckdb)\b/);
    },
  );

  it.each([
    [[], /one of the commands/],
    [['refrsh'], /Did you mean "refresh"/],
    [['refresh', '--adit'], /--audit/],
    [['refresh', '--timeout', 'soon'], /90s, 30m or 2h/],
    [['refresh', '--as-of', '01/02/2026'], /--as-of.*ambiguous/],
    [['refresh', '--group', ''], /empty/],
    [['plan', '--database', 'Shp'], /Did you mean "Shop"/],
    [['apply', '--config', 'absent.yaml'], /no config file absent.yaml/],
    [['reprocess'], /group/],
    [['reprocess', 'Orders', '--from', ''], /empty/],
    [['reprocess', 'Orders', '--partition', 'P', '--from', '2026-01-01'], /cannot be used with/],
    [['process', 'cub', 'Sales'], /Did you mean "cube"/],
    [['sandbox', '--model', 'absent.asdatabase'], /absent.asdatabase/],
    [['sandbox', '--demo', '--port', '70000'], /0 to 65535/],
  ])('refuses %j with code 2 and one JSON document', async (args, message) => {
    const error = { kind: 'BadInput', exitCode: 2, message: expect.stringMatching(message) };
    expect(await (await configured()).json(...args)).toEqual({ code: 2, error });
  });

  it("lists all of a config's problems on standard error", async () => {
    const cli = workspace();
    const groups = Array.from({ length: 20 }, (_, i) => `      - { cube: C, name: G${i}, table: t, stagin: s }\n`);
    cli.write('cubekeeper.yaml', `warehouse: duckdb:x\ndatabases:\n  Shop:\n    measureGroups:\n${groups.join('')}`);
    const { code, stdout, stderr } = await cli.run('apply');
    expect([code, stdout]).toEqual([2, '']);
    expect(stderr).toMatch(/cubekeeper.yaml:24: .*Did you mean "staging"/);
  });

  it('exits 3 when Temporal is down, and 2 for a namespace that it lacks', async () => {
    const cli = await configured();
    cli.env.TEMPORAL_NAMESPACE = 'absent';
    expect(await cli.json('apply')).toMatchObject({ code: 2, error: { message: expect.stringContaining('"absent"') } });
    cli.env.TEMPORAL_ADDRESS = `127.0.0.1:${await freePort()}`;
    const { code, error } = await cli.json('refresh');
    expect([code, error.message]).toEqual([3, expect.stringContaining(cli.env.TEMPORAL_ADDRESS)]);
  });

  it('says that no worker polls, instead of hanging', async () => {
    const { code, error } = await (await configured()).json('refresh', '--timeout', '1s');
    expect([code, error.message]).toEqual([3, expect.stringMatching(/No worker.*nothing was started/)]);
  });
});
