import { loadConfig } from '../../config/load.ts';
import { isPaused } from '../../dashboard/keeper.ts';
import { readStatus } from '../../dashboard/read.ts';
import { drawStatus } from '../../dashboard/terminal.ts';
import type { GlobalOptions } from '../command.ts';
import type { Output } from '../output.ts';
import { withServices } from '../services.ts';
import { withTemporal } from '../temporal.ts';

export async function run(options: GlobalOptions, output: Output): Promise<void> {
  const config = loadConfig(options.config);
  const status = await withServices(config, ({ warehouse }) =>
    readStatus({
      warehouse,
      databases: config.databases.map(({ name }) => name),
      isPaused: (database) => withTemporal((temporal) => isPaused(temporal, database)),
    }),
  );
  output.result(status, drawStatus(status, process.stdout.columns || 100));
}
