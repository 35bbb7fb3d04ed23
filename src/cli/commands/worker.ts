import { loadConfig } from '../../config/load.ts';
import type { GlobalOptions } from '../command.ts';
import type { Output } from '../output.ts';
import { withServices } from '../services.ts';
import { stopSignal, untilAborted } from '../signals.ts';
import { withTemporal } from '../temporal.ts';

export async function run(options: GlobalOptions, output: Output): Promise<void> {
  const config = loadConfig(options.config);
  const stop = stopSignal();
  const { installRuntime, withWorker } = await import('../run-worker.ts');
  installRuntime('WARN');
  await withTemporal((temporal, connection) =>
    withServices(config, (services) =>
      withWorker({ services, ...temporal }, connection, async () => {
        const { taskQueue, client } = temporal;
        const { namespace } = client.options;
        output.result({ address: connection.address, namespace, taskQueue }, [
          `Polling the task queue "${taskQueue}" in the namespace "${namespace}" at ${connection.address}.`,
        ]);
        await untilAborted(stop);
        output.note('Stopping. Running activities get time to finish; a second signal ends them at once.');
      }),
    ),
  );
}
