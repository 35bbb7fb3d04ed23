import { setTimeout as sleep } from 'node:timers/promises';
import { fileRequest, readAnswer } from '../activities/requests.ts';
import { badInput, EXIT_CODES, type FailureKind } from '../common/failure.ts';
import type { Config } from '../config/settings.ts';
import { wakeKeeper } from '../workflows/keeper-client.ts';
import type { Output } from './output.ts';
import { withServices } from './services.ts';
import { withTemporal } from './temporal.ts';
import { ensureWorker, waitFor, type WaitOptions } from './waiting.ts';

const POLL_MS = 500;

/** Files a row in the `request` table, waits for its answer, and exits with its return code. */
export async function submitRequest(
  config: Config,
  request: Parameters<typeof fileRequest>[1],
  options: WaitOptions,
  output: Output,
): Promise<void> {
  if (/^duckdb:/i.test(config.warehouse)) {
    throw badInput(
      'This command and the worker both need the warehouse, and DuckDB lets only one process open it. ' +
        'Send the "reprocess" signal to the keeper in the Temporal UI, or use PostgreSQL or SQL Server.',
    );
  }
  await withTemporal((temporal) =>
    withServices(config, async (services) => {
      await ensureWorker(temporal, options);
      const { id, database } = await fileRequest(services, request);
      await wakeKeeper(temporal.client, temporal.taskQueue, database);
      const { returnCode, message } = await waitFor(temporal, `Request ${id}`, options, async (over) => {
        for (;;) {
          const answer = await readAnswer(services, id);
          if (answer) return answer;
          await sleep(POLL_MS, undefined, { signal: over });
        }
      });
      const data = { id, database, returnCode, message };
      if (returnCode === 0) output.result(data, [message]);
      else output.fail({ kind: kindOf(returnCode), message }, data);
    }),
  );
}

function kindOf(returnCode: number): FailureKind {
  return (Object.keys(EXIT_CODES) as FailureKind[]).find((kind) => EXIT_CODES[kind] === returnCode) ?? 'Failed';
}
