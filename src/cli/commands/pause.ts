import type { Command } from 'commander';
import { databasesFor } from '../../activities/selection.ts';
import { Cubekeeper } from '../../client.ts';
import { list } from '../../common/text.ts';
import { loadConfig } from '../../config/load.ts';
import type { CommandModule, GlobalOptions } from '../command.ts';
import type { Output } from '../output.ts';
import { withTemporal } from '../temporal.ts';

const DONE = { pause: 'Paused, once any running pass has ended', resume: 'Resumed' };

/** `pause` and `resume` differ only in their signal. */
export function signalling(signal: keyof typeof DONE): CommandModule {
  return {
    define: (command: Command) => void command.option('--database <name>', 'only this database'),
    async run(options: GlobalOptions & { database?: string }, output: Output) {
      const databases = databasesFor(loadConfig(options.config), { database: options.database });
      await withTemporal(async ({ client, taskQueue }) => {
        for (const database of databases) await new Cubekeeper(client, taskQueue)[signal](database);
        output.result({ databases, paused: signal === 'pause' }, [`${DONE[signal]}: ${list(databases)}.`]);
      });
    },
  };
}
