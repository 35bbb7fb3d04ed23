// npm run chaos -- [--seed N] [--faults N]. It prints its figures as JSON, or exits 1 with the reason.
import assert from 'node:assert/strict';
import { parseArgs } from 'node:util';
import { Client, Connection } from '@temporalio/client';
import { installConfig } from '../../src/commands/apply.ts';
import { sum } from '../../src/common/collections.ts';
import { parseConfig } from '../../src/config/load.ts';
import { openServices } from '../../src/services/services.ts';
import { openWarehouse } from '../../src/warehouse/open.ts';
import { raw } from '../../src/warehouse/sql.ts';
import { Cube } from './cube.ts';
import { configText, DATABASES, FEEDS, type Table, TABLES } from './model.ts';
import { logTails, startPostgres, startTemporalServer, startWorkers, until } from './processes.ts';
import { Random } from './random.ts';
import { storm, WEDGED_MS } from './storm.ts';
import { fastClock, startTriggers } from './triggers.ts';
import { Writers } from './writers.ts';

process.on('uncaughtException', (error) => {
  console.error(`${logTails()}\nThe chaos run failed. ${error.message}`);
  process.exit(1);
});

const { values } = parseArgs({
  options: { seed: { type: 'string', default: '1' }, faults: { type: 'string', default: '500' } },
});
for (const [name, value] of Object.entries(values)) {
  assert.match(value, /^[1-9]\d{0,8}$/, `--${name} takes a whole number from 1, not "${value}".`);
}
const seed = Number(values.seed);
const random = new Random(seed);
const started = Date.now();

const postgres = await startPostgres();
const temporal = await startTemporalServer();
const warehouse = await openWarehouse(postgres.url);
for (const statement of TABLES) await warehouse.run(raw(statement));
const cubes = await Promise.all(DATABASES.map((database) => Cube.start(database, warehouse)));
const config = configText(postgres.url, cubes);
await installConfig(await openServices(parseConfig(config, {}), warehouse));
const workers = await startWorkers(2, temporal.address, config);
const client = new Client({ connection: await Connection.connect({ address: temporal.address }) });

const now = fastClock(() => sum(cubes, (cube) => cube.commits));
const writers = new Writers(postgres.url, now, random.fork());
const stopTriggers = await startTriggers(client, warehouse, now, random.fork());
const world = { postgres: postgres.program, temporal: temporal.program, workers, client, cubes };

const tally = async (column: string, from: string) => {
  const rows = await warehouse.query<{ key: string; n: number }>(
    raw(`SELECT ${column} AS key, COUNT(*)::int AS n FROM cubekeeper.${from} GROUP BY 1 ORDER BY 1`),
  );
  return Object.fromEntries(rows.map(({ key, n }) => [key, n]));
};
const changes = (database: string) =>
  tally('action', `run_log WHERE status <> 'failed' AND database_name = '${database}'`);
const fired = await storm(world, Number(values.faults), random.fork(), changes);

const [sent] = await Promise.all([stopTriggers(), writers.stop()]);
const calm = Date.now();
await until('the cubes to equal the record', WEDGED_MS, async () => {
  for (const { oracle } of cubes) await oracle.checkEnd(warehouse, writers);
});

const databases: Record<string, object> = {};
for (const { database, commits, tool } of cubes) {
  databases[database.name] = { commits, changes: await changes(database.name), otherTool: tool.counts };
}

const figures = {
  seed,
  ...fired,
  databases,
  passes: await tally('status', 'pass_log'),
  sent,
  answers: await tally(`CASE WHEN is_signal THEN 'signal ' ELSE 'row ' END || status`, 'request'),
  failedAnswers: await tally('left(message, 120)', `request WHERE status = 'failed'`),
  transactions: writers.counts,
  rows: sum(Object.keys(FEEDS) as Table[], (table) => writers.rowsOf(table).length),
  secondsToSettle: Math.round((Date.now() - calm) / 1000),
  seconds: Math.round((Date.now() - started) / 1000),
};
console.log(JSON.stringify(figures, undefined, 2));
process.exit(0);
