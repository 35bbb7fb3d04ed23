// A worker on the real Temporal server that keeps one scratch database, stopped with the test.
import { randomUUID } from 'node:crypto';
import { Client, Connection } from '@temporalio/client';
import { NativeConnection } from '@temporalio/worker';
import { inject, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { installConfig } from '../../src/commands/apply.ts';
import { parseConfig } from '../../src/config/load.ts';
import type { PassInput } from '../../src/contracts/passes.ts';
import type { ProcessRequest } from '../../src/contracts/requests.ts';
import { readAnswer } from '../../src/requests/answer.ts';
import { fileRequest } from '../../src/requests/file.ts';
import { openServices } from '../../src/services/services.ts';
import { createWorker } from '../../src/worker.ts';
import { eventually } from '../support/rig.ts';
import { outcomeOf, TEST_TIMEOUTS } from '../support/temporal.ts';
import type { Site } from './site.ts';

export async function startWorker(site: Site, database: string, measureGroups: object[]) {
  // Through the environment, so that a `$` in a password stays text.
  const env = { WAREHOUSE: site.warehouseUrl, PASSWORD: site.server.password };
  const server = { ...site.server, password: env.PASSWORD && '${PASSWORD}' };
  const text = stringify({ warehouse: '${WAREHOUSE}', databases: { [database]: { server, measureGroups } } });
  const services = await openServices(parseConfig(text, env), site.warehouse);
  await installConfig(services);

  const address = inject('temporal');
  const taskQueue = `live-${randomUUID()}`;
  const connection = await NativeConnection.connect({ address });
  const client = new Client({ connection: await Connection.connect({ address }) });
  onTestFinished(() => connection.close());
  onTestFinished(() => client.connection.close());
  const worker = await createWorker({ services, connection, client, taskQueue, graceMs: 0, timeouts: TEST_TIMEOUTS });
  const running = worker.run();
  onTestFinished(() => (worker.shutdown(), running));
  return {
    /** Runs a pass, and gives its result whether or not it failed. */
    attempt: (input: PassInput) =>
      outcomeOf(client.workflow.execute('masterRefresh', { taskQueue, workflowId: randomUUID(), args: [input] })),
    request: async (wanted: ProcessRequest) => {
      const { id } = await fileRequest(services, wanted);
      return eventually(async () => (await readAnswer(services, id)) ?? Promise.reject(new Error('no answer')));
    },
  };
}
