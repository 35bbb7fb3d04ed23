import type { Command } from 'commander';
import { OBJECT_TYPES } from '../../contracts/requests.ts';
import type { Output } from '../output.ts';
import { addRequestOptions, type RequestOptions, runRequest } from '../requests.ts';

interface Options extends RequestOptions {
  type?: string;
  group?: string;
}

export function define(command: Command): void {
  addRequestOptions(command)
    .argument('<type>', OBJECT_TYPES.join(', ').replace('measure group', 'measure-group'))
    .argument('<object>', 'its name or ID')
    .option('--type <type>', 'the process type, such as Full; by default, whatever brings it up to date')
    .option('--group <name>', "a partition's measure group, where the name is not unique");
}

export function run(options: Options, output: Output, [objectType, objectName]: string[]): Promise<void> {
  const object = { objectType: objectType!, objectName: objectName! };
  return runRequest({ ...object, processType: options.type, measureGroup: options.group }, options, output);
}
