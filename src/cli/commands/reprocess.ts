import { type Command, Option } from 'commander';
import { toProcessRequest } from '../../contracts/requests.ts';
import type { Output } from '../output.ts';
import { addRequestOptions, type RequestOptions, runRequest } from '../requests.ts';

export function define(command: Command): void {
  addRequestOptions(command)
    .argument('<group>', "the measure group's name or ID")
    .addOption(new Option('--partition <name>', 'one partition').conflicts(['from', 'to']));
}

export function run(
  options: RequestOptions & { partition?: string },
  output: Output,
  [group]: string[],
): Promise<void> {
  return runRequest(toProcessRequest({ measureGroup: group!, partition: options.partition }), options, output);
}
