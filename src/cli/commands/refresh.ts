import type { WorkflowHandle } from '@temporalio/client';
import type { Command } from 'commander';
import { loadConfig } from '../../config/load.ts';
import type { Progress } from '../../contracts/passes.ts';
import type { Output } from '../output.ts';
import { addPassOptions, passInput, type PassOptions } from '../pass-options.ts';
import { awaitOutcome, describeDatabase, startPass } from '../passes.ts';
import { pause } from '../signals.ts';
import { withTemporal } from '../temporal.ts';
import { addTimeout, ensureWorker, waitFor, type WaitOptions } from '../waiting.ts';

export function define(command: Command): void {
  addTimeout(addPassOptions(command));
}

/** Talks to Temporal alone, so it works while a worker holds a DuckDB warehouse. */
export async function run(options: PassOptions & WaitOptions, output: Output): Promise<void> {
  const input = passInput(loadConfig(options.config), options);
  await withTemporal(async (temporal) => {
    await ensureWorker(temporal, options);
    const handle = await startPass(temporal, input);
    const { workflowId } = handle;
    const { databases, problem } = await waitFor(temporal, `Pass ${workflowId}`, options, (over) => {
      if (output.interactive) void showProgress(handle, output, over);
      return awaitOutcome(handle);
    });
    output.result({ workflowId, databases }, databases.flatMap(describeDatabase), problem);
  });
}

async function showProgress(handle: WorkflowHandle, output: Output, over: AbortSignal): Promise<void> {
  while (await pause(500, over)) {
    // A query that fails says nothing about the pass.
    const progress = await handle.query<Progress>('progress').catch(() => undefined);
    if (progress && !over.aborted) output.progress(progress.text);
  }
}
