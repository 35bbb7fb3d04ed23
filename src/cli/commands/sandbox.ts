import { readFile } from 'node:fs/promises';
import { type Command, Option } from 'commander';
import { classify } from '../../common/classify.ts';
import { badInput } from '../../common/failure.ts';
import { loadConfig } from '../../config/load.ts';
import { keepFeeding } from '../../sandbox/demo/feed.ts';
import { demoModel } from '../../sandbox/demo/model.ts';
import { createDemoTables } from '../../sandbox/demo/tables.ts';
import { startSandbox } from '../../sandbox/sandbox.ts';
import { openWarehouse } from '../../warehouse/open.ts';
import type { GlobalOptions } from '../command.ts';
import type { Output } from '../output.ts';
import { parsePort } from '../port.ts';
import { stopSignal, untilAborted } from '../signals.ts';

interface Options extends GlobalOptions {
  model?: string;
  demo?: boolean;
  warehouse?: string;
  port: number;
  host: string;
}

export function define(command: Command): void {
  command
    .option('--model <file>', 'the model: an .asdatabase, .xmla or .bim file')
    .addOption(new Option('--demo', "use the demo's model, create its tables and keep feeding them").conflicts('model'))
    .option('--warehouse <url>', "where partitions read their rows (default: the config's warehouse)")
    .option('--port <number>', 'the port; 0 takes any free one', parsePort, 2390)
    .option('--host <address>', 'the address to listen on; the simulator asks for no login', '127.0.0.1');
}

export async function run(options: Options, output: Output): Promise<void> {
  const { demo, port, host } = options;
  const model = demo ? demoModel() : await readModel(options.model);
  const stop = stopSignal();
  const warehouse = await openWarehouse(options.warehouse ?? loadConfig(options.config).warehouse);
  try {
    if (demo) await createDemoTables(warehouse);
    const sandbox = await startSandbox({ model, warehouse, port, host });
    try {
      output.result({ url: sandbox.url }, [`The simulator is listening at ${sandbox.url}`]);
      await (demo ? keepFeeding(warehouse, stop) : untilAborted(stop));
    } finally {
      await sandbox.close();
    }
  } finally {
    await warehouse.close();
  }
}

async function readModel(file: string | undefined): Promise<string> {
  if (!file) throw badInput('Name the model with --model FILE, or take the built-in one with --demo.');
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(await readFile(file));
  } catch (error) {
    throw badInput(`The model ${file} cannot be read as UTF-8 text: ${classify(error).message}.`);
  }
}
