import type { Command } from 'commander';
import { importPartitions } from '../../commands/import.ts';
import { count } from '../../common/text.ts';
import { loadConfig } from '../../config/load.ts';
import { columns, type Output } from '../output.ts';
import { passInput, type PassOptions } from '../pass-options.ts';
import { withServices } from '../services.ts';

export function define(command: Command): void {
  command
    .argument('<group>', 'a measure group with listed partitions')
    .option('--database <name>', 'its database, if several have such a group')
    .option('--cube <name>', 'its cube, if several have such a group');
}

export async function run(options: PassOptions, output: Output, [group]: string[]): Promise<void> {
  const config = loadConfig(options.config);
  const { database, cube } = passInput(config, options);
  const result = await withServices(config, (services) =>
    importPartitions(services, { database, cube, group: group! }),
  );
  output.result(result, [
    `${result.group}: ${count(result.imported.length, 'partition')} imported`,
    ...columns([
      ...result.imported.map((partition) => ['imported', partition]),
      ...result.skipped.map(({ partition, reason }) => ['skipped', partition, reason]),
    ]),
  ]);
}
