import type { Command } from 'commander';
import { Failure } from '../../common/failure.ts';
import { DEFAULT_CONFIG, type GlobalOptions } from '../command.ts';
import type { Output } from '../output.ts';
import { stopSignal, untilAborted } from '../signals.ts';

export function define(command: Command): void {
  command.option('--once', 'load the cube, append one batch, compare it with the warehouse and exit');
}

export async function run({ config, once }: GlobalOptions & { once?: boolean }, output: Output): Promise<void> {
  if (config !== DEFAULT_CONFIG) output.note(`The demo writes its own config, and does not read ${config}.`);
  const stop = stopSignal();
  const { withDemo } = await import('../demo/setup.ts');
  const { runLive, runOnce } = await import('../demo/story.ts');
  await withDemo(!once, stop, async (demo) => {
    stop.throwIfAborted();
    await Promise.race([untilAborted(stop), once ? runOnce(demo, output) : runLive(demo, output, stop)]);
    if (stop.aborted) output.note('Stopping.');
  });
  if (once && stop.aborted) throw new Failure('GaveUp', 'The demo was stopped before it had finished.');
}
