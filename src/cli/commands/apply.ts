import type { Command } from 'commander';
import { installConfig } from '../../commands/apply.ts';
import { loadConfig } from '../../config/load.ts';
import type { GlobalOptions } from '../command.ts';
import { columns, type Output } from '../output.ts';
import { syncSchedules } from '../schedules.ts';
import { withServices } from '../services.ts';
import { withTemporal } from '../temporal.ts';

export function define(command: Command): void {
  command.option('--move', 'take the databases over from the server or task queue that they were applied to');
}

export async function run(options: GlobalOptions & { move?: boolean }, output: Output): Promise<void> {
  const config = loadConfig(options.config);
  // Temporal is reached first, so that nothing is half installed while it is down.
  await withTemporal(async (temporal) => {
    const queue = { namespace: temporal.client.options.namespace, taskQueue: temporal.taskQueue };
    const { groups } = await withServices(config, (services) => installConfig({ ...services, queue }, options));
    const schedules = await syncSchedules(temporal, config);
    output.result({ groups, schedules }, [
      'Measure groups',
      ...columns(groups.map(({ database, group, change }) => [change, database, group])),
      schedules.length > 0 ? 'Schedules' : 'No schedules. Set "schedule", or run "cubekeeper refresh" after each load.',
      ...columns(schedules.map(({ id, change, cron = '', paused }) => [change, id, cron, paused ? 'paused' : ''])),
    ]);
  });
}
