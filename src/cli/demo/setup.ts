// Everything that the demo runs, in one process but for Temporal's server.
import { mkdir, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { Client, Connection, defaultGrpcRetryOptions, makeGrpcRetryInterceptor } from '@temporalio/client';
import { installConfig } from '../../commands/apply.ts';
import { loadConfig } from '../../config/load.ts';
import { DEFAULT_TASK_QUEUE } from '../../contracts/passes.ts';
import { demoConfig, demoModel } from '../../sandbox/demo/model.ts';
import { createDemoTables } from '../../sandbox/demo/tables.ts';
import { startSandbox } from '../../sandbox/sandbox.ts';
import { openServices, type Services } from '../../services/services.ts';
import { openWarehouse } from '../../warehouse/open.ts';
import { DEFAULT_CONFIG } from '../command.ts';
import { installRuntime, withWorker } from '../run-worker.ts';
import { syncSchedules } from '../schedules.ts';
import { serveStatus } from '../status-page.ts';
import { freePort, LOOPBACK, startTemporal } from '../temporal-server.ts';
import type { Temporal } from '../temporal.ts';

export interface Demo {
  services: Services;
  temporal: Temporal;
  addresses: { page: string; temporal: string; ui: string; simulator: string; config: string };
}

const FOLDER = '.cubekeeper';

export async function withDemo(
  scheduled: boolean,
  stop: AbortSignal,
  story: (demo: Demo) => Promise<void>,
): Promise<void> {
  installRuntime('ERROR');
  const closers: (() => Promise<void>)[] = [];
  try {
    await mkdir(FOLDER, { recursive: true });
    // First, because DuckDB's file lock is what keeps a second demo out of this folder.
    const url = `duckdb:${resolve(FOLDER, 'warehouse.duckdb')}`;
    const warehouse = await openWarehouse(url);
    closers.push(() => warehouse.close());
    await createDemoTables(warehouse);

    const sandbox = await startSandbox({ model: demoModel(), warehouse, port: await freePort(2390) });
    closers.push(() => sandbox.close());
    const config = join(FOLDER, DEFAULT_CONFIG);
    await writeFile(config, demoConfig({ warehouse: url, server: sandbox.url, scheduled }));
    const services = await openServices(loadConfig(config), warehouse);
    closers.push(() => services.close());
    // The simulator may have another port than last time.
    await installConfig(services, { move: true });

    const [port, ui] = [await freePort(7233), await freePort(8233)];
    const server = await startTemporal({ port, ui, dbFilename: resolve(FOLDER, 'temporal.db') });
    closers.push(() => server.teardown());
    const temporal = { client: createClient(server.address, stop), taskQueue: DEFAULT_TASK_QUEUE };
    await syncSchedules(temporal, services.config);

    const temporalUi = `http://${LOOPBACK}:${ui}`;
    const page = await serveStatus(services, temporal, { temporalUi });
    closers.push(() => page.close());

    const addresses = { page: page.url, temporal: server.address, ui: temporalUi, simulator: sandbox.url, config };
    // Ctrl-C ends Temporal's server at once, so there is nobody left to finish an activity for.
    const setup = { services, ...temporal, graceMs: 0 };
    await withWorker(setup, { address: server.address }, () => story({ services, temporal, addresses }));
  } catch (error) {
    // Ctrl-C reaches Temporal's server too, so whatever fails after it is no news.
    if (!stop.aborted) throw error;
  } finally {
    for (const close of closers.reverse()) await close();
  }
}

/** Stops retrying on Ctrl-C, after which the server is not coming back. */
function createClient(address: string, stop: AbortSignal): Client {
  const usual = defaultGrpcRetryOptions();
  const retry = makeGrpcRetryInterceptor({
    ...usual,
    retryableDecider: (attempt, status) => !stop.aborted && usual.retryableDecider(attempt, status),
  });
  return new Client({ connection: Connection.lazy({ address, interceptors: [retry] }) });
}
