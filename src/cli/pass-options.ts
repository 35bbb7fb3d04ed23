// The options that narrow a pass, which `plan` and `refresh` share.
import type { Command } from 'commander';
import { failureIn } from '../common/classify.ts';
import { badInput } from '../common/failure.ts';
import { parseInstant } from '../config/dates.ts';
import type { Config } from '../config/settings.ts';
import type { PassInput } from '../contracts/passes.ts';
import { databaseIn } from '../services/services.ts';
import type { GlobalOptions } from './command.ts';

export interface PassOptions extends GlobalOptions, Omit<PassInput, 'measureGroups'> {
  group?: string[];
}

export function addSelectionOptions(command: Command): Command {
  return command
    .option('--database <name>', 'only this database')
    .option('--cube <name>', 'only this cube')
    .option('--group <name>', 'only this measure group; may be repeated', (name, all?: string[]) => [
      ...(all ?? []),
      name,
    ]);
}

export function addPassOptions(command: Command): Command {
  return addSelectionOptions(command)
    .option('--as-of <time>', "take this as the present, in the database's time zone unless it has an offset")
    .option('--audit', 'compare every period with the table, however old')
    .option('--confirm-drop', 'let far more rows leave the cube than usual, or partitions expire or merge early');
}

export function passInput(config: Config, { database, cube, group, asOf, audit, confirmDrop }: PassOptions): PassInput {
  // An unset variable in a script must not widen the pass to everything.
  if ([database, cube, ...(group ?? [])].some((name) => name?.trim() === '')) {
    throw badInput('--database, --cube and --group each need a name, and one is empty.');
  }
  if (database) databaseIn(config, database);
  try {
    if (asOf !== undefined) parseInstant(asOf, 'UTC');
  } catch (error) {
    throw failureIn('--as-of', error);
  }
  return { database, cube, measureGroups: group, asOf, audit, confirmDrop };
}
