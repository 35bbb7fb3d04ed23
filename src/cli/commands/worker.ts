import { type Command, InvalidArgumentError, Option } from 'commander';
import { loadConfig } from '../../config/load.ts';
import type { GlobalOptions } from '../command.ts';
import type { Output } from '../output.ts';
import { parsePort } from '../port.ts';
import { withServices } from '../services.ts';
import { stopSignal, untilAborted } from '../signals.ts';
import { type PageOptions, serveStatus } from '../status-page.ts';
import { withTemporal } from '../temporal.ts';

export function define(command: Command): void {
  command
    .option('--port <number>', "the status page's port (default: 8234, or any free one if that is taken)", parsePort)
    .option('--host <address>', 'where the status page listens; it asks for no login', parseHost, '127.0.0.1')
    .addOption(
      new Option('--temporal-ui <url>', 'the address of the Temporal UI, for links to passes')
        .env('CUBEKEEPER_TEMPORAL_UI')
        .argParser(parseUrl),
    );
}

export async function run(options: GlobalOptions & PageOptions, output: Output): Promise<void> {
  const config = loadConfig(options.config);
  const stop = stopSignal();
  const { installRuntime, readSdkMetrics, withWorker } = await import('../run-worker.ts');
  const { freePort } = await import('../temporal-server.ts');
  // The SDK can only serve its metrics on a port of its own. The status page passes them on from there.
  const metricsAddress = `127.0.0.1:${await freePort()}`;
  installRuntime('INFO', metricsAddress);
  await withTemporal((temporal, connection) =>
    withServices(config, async (services) => {
      const page = await serveStatus(services, temporal, {
        ...options,
        moreMetrics: () => readSdkMetrics(metricsAddress),
      });
      await withWorker({ services, ...temporal }, connection, async () => {
        const { taskQueue, client } = temporal;
        const { namespace } = client.options;
        output.result({ address: connection.address, namespace, taskQueue, page: page.url }, [
          `Polling the task queue "${taskQueue}" in the namespace "${namespace}" at ${connection.address}.`,
          `The status page is at ${page.url}`,
        ]);
        await untilAborted(stop);
        output.note('Stopping. Running activities get time to finish; a second signal ends them at once.');
      }).finally(() => page.close());
    }),
  );
}

/** Node takes an empty host for every address, so an unset variable in a script would publish the page. */
function parseHost(text: string): string {
  if (text.trim()) return text.trim();
  throw new InvalidArgumentError('Write an address, such as 127.0.0.1 or 0.0.0.0.');
}

function parseUrl(text: string): string {
  if (!text) return text;
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) {
    throw new InvalidArgumentError('Write an address such as http://localhost:8233.');
  }
  // A login in the address must not reach the page.
  const { origin, pathname } = new URL(text);
  return origin + pathname;
}
