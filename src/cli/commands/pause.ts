import type { Command } from 'commander';
import { list } from '../../common/text.ts';
import { loadConfig } from '../../config/load.ts';
import { setPaused } from '../../contracts/keeper-client.ts';
import { databasesFor } from '../../services/selection.ts';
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
        const paused = signal === 'pause';
        const stored = await Promise.all(databases.map((database) => setPaused(client, taskQueue, database, paused)));
        output.result({ databases, paused }, [
          `${DONE[signal]}: ${list(databases)}.`,
          ...(stored.every(Boolean)
            ? []
            : ['No worker has stored this yet. Until one has, do not terminate the keeper.']),
        ]);
      });
    },
  };
}
