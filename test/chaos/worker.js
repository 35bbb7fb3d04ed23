// The built worker at a short pace. It is JavaScript so that it restarts without a compiler.
import { subscribe } from 'node:diagnostics_channel';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { NativeConnection } from '@temporalio/worker';
import { openServices } from '../../dist/services/services.js';
import { installRuntime } from '../../dist/cli/run-worker.js';
import { parseConfig } from '../../dist/config/load.js';
import { createWorker } from '../../dist/worker.js';
import { DEFAULT_TASK_QUEUE } from '../../dist/contracts/passes.js';

const [address, config] = process.argv.slice(2);
process.on('disconnect', () => process.exit(1));
installRuntime('WARN');
const services = await openServices(parseConfig(config, {}));

/** A worker does not start while Temporal is down. This stands in for the service manager that tries again. */
async function start() {
  try {
    return await createWorker({
      services,
      connection: await NativeConnection.connect({ address }),
      client: new Client({ connection: Connection.lazy({ address }) }),
      taskQueue: DEFAULT_TASK_QUEUE,
      timeouts: { heartbeatMs: 2000, retryMs: 50, recoveryMs: 1000, stragglerMs: 2000 },
    });
  } catch (error) {
    console.error(`Not started: ${error.message}`);
    return sleep(250).then(start);
  }
}

const worker = await start();
// Faults are aimed at the worker that spoke to the cube last.
subscribe('http.client.request.start', () => process.send('request'));
process.send('ready');
await worker.run();
