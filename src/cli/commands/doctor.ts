import { type Check, passed, Report, warning } from '../../commands/doctor/report.ts';
import { checkServers } from '../../commands/doctor/servers.ts';
import { groupBy } from '../../common/collections.ts';
import { Failure } from '../../common/failure.ts';
import { redact } from '../../common/secrets.ts';
import { count } from '../../common/text.ts';
import { loadConfig } from '../../config/load.ts';
import type { Config } from '../../config/settings.ts';
import type { GlobalOptions } from '../command.ts';
import { columns, type Output } from '../output.ts';
import { withTemporal } from '../temporal.ts';
import { ensureWorker } from '../waiting.ts';

const WORKER_PATIENCE_MS = 2_000;

export async function run(options: GlobalOptions, output: Output): Promise<void> {
  const report = new Report('Config');
  const config = await report.attempt(
    'file',
    () => loadConfig(options.config),
    (loaded) => passed(`${options.config} has ${count(groupsIn(loaded), 'measure group')}.`),
  );
  if (!config) report.skip(['warehouse', 'databases'], 'the config');
  const servers = config && (await checkServers(config));
  const checks = [...report.checks, ...(servers?.checks ?? []), ...(await checkTemporal(servers?.beforeApply))];

  const lines = [...groupBy(checks, ({ subject }) => subject)].flatMap(([subject, own]) => [
    subject,
    ...columns(own.map(({ status, check, message }) => [status, check, redact(message)])),
  ]);
  const tally = [...groupBy(checks, ({ status }) => status)].map(([status, all]) => `${status}: ${all.length}`);
  const failed = checks.filter(({ kind }) => kind);
  const problem = failed[0] && { kind: failed[0].kind!, message: `${count(failed.length, 'check')} failed.` };
  output.result({ checks }, [...lines, '', tally.join(', ')], problem);
}

const groupsIn = (config: Config): number => config.databases.flatMap((each) => each.measureGroups).length;

async function checkTemporal(beforeApply = false): Promise<Check[]> {
  const report = new Report('Temporal');
  try {
    const { address, taskQueue, polling } = await withTemporal(async (temporal, options) => ({
      address: options.address,
      taskQueue: temporal.taskQueue,
      polling: await ensureWorker(temporal, { timeout: WORKER_PATIENCE_MS }).then(
        () => true,
        (error: unknown) => (error instanceof Failure ? false : Promise.reject(error)),
      ),
    }));
    report.add('connection', passed(`It answers at ${address}.`));
    const absent = `No worker is polling the task queue "${taskQueue}". Run "cubekeeper worker"`;
    if (polling) report.add('worker', passed(`One has polled the task queue "${taskQueue}" in the last two minutes.`));
    else if (beforeApply) report.add('worker', warning(`${absent} after apply.`));
    else report.fail('worker', new Failure('Unreachable', absent));
  } catch (error) {
    report.fail('connection', error);
    report.skip(['worker'], 'Temporal');
  }
  return report.checks;
}
