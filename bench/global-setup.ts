import type { TestProject } from 'vitest/node';
import { startTemporal } from '../src/cli/temporal-server.ts';

declare module 'vitest' {
  interface ProvidedContext {
    stockTemporal: string;
  }
}

/** Timings use a Temporal server with its default settings. PostgreSQL is started unless one is named. */
export default async function setUp(project: TestProject) {
  let stopPostgres = (): unknown => undefined;
  if (!process.env.CUBEKEEPER_TEST_POSTGRES) {
    const { startPostgres } = await import('../test/chaos/processes.ts');
    const { url, program } = await startPostgres();
    process.env.CUBEKEEPER_TEST_POSTGRES = url;
    stopPostgres = () => program.kill();
  }
  const temporal = await startTemporal({ stock: true });
  project.provide('stockTemporal', temporal.address);
  return () => temporal.teardown().then(stopPostgres);
}
