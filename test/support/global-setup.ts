import type { TestProject } from 'vitest/node';
import { startTemporal } from '../../src/cli/temporal-server.ts';

declare module 'vitest' {
  interface ProvidedContext {
    temporal: string;
    kind?: 'tabular';
    /** Of the model test, such as 1-5. */
    seeds: string;
    throughTemporal?: boolean;
  }
}

/** One real Temporal server for every test. Each test has a task queue of its own. */
export default async function setUp(project: TestProject) {
  const temporal = await startTemporal();
  project.provide('temporal', temporal.address);
  return () => temporal.teardown();
}
