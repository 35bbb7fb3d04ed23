import type { Command } from 'commander';
import type { Output } from './output.ts';

export const DEFAULT_CONFIG = 'cubekeeper.yaml';

export interface GlobalOptions {
  config: string;
}

/** What each file in commands/ exports. */
export interface CommandModule {
  /** Adds the command's own arguments and options. */
  define?(command: Command): void;
  /** Ends in `output.result`, or throws. */
  run(options: never, output: Output, args: string[]): Promise<void>;
}
