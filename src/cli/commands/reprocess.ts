import { type Command, Option } from 'commander';
import { badInput } from '../../common/failure.ts';
import { loadConfig } from '../../config/load.ts';
import type { GlobalOptions } from '../command.ts';
import type { Output } from '../output.ts';
import { submitRequest } from '../requests.ts';
import { addTimeout, type WaitOptions } from '../waiting.ts';

interface Options extends GlobalOptions, WaitOptions {
  database?: string;
  cube?: string;
  from?: string;
  to?: string;
  partition?: string;
  id?: string;
}

export function define(command: Command): void {
  command
    .argument('<group>', "the measure group's name or ID")
    .option('--from <date>', "the first date, in the database's time zone")
    .option('--to <date>', 'the last date; without a time, that whole day is included')
    .addOption(new Option('--partition <name>', 'one partition').conflicts(['from', 'to']))
    .option('--database <name>', "the group's database, where its name is not unique")
    .option('--cube <name>', "the group's cube, where its name is not unique")
    .option('--id <id>', 'an ID for the request; a repeated ID runs once');
  addTimeout(command);
}

export async function run(options: Options, output: Output, [group]: string[]): Promise<void> {
  const { id, database, cube, from, to, partition } = options;
  // An unset variable in a script must not turn one day into the whole group.
  if ([from, to, partition].some((value) => value?.trim() === '')) {
    throw badInput('--from, --to and --partition each need a value, and one is empty.');
  }
  const target = partition
    ? ({ objectType: 'partition', objectName: partition, measureGroup: group } as const)
    : ({ objectType: 'measure group', objectName: group!, from, to } as const);
  const request = { id, database, cube, processType: 'Full', ...target } as const;
  await submitRequest(loadConfig(options.config), request, options, output);
}
