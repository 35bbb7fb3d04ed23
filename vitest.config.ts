import { defineConfig } from 'vitest/config';

const timeouts = { testTimeout: 180_000, hookTimeout: 60_000 };
const FOR_BOTH_KINDS = [
  'test/passes/{hash,loading,rolling,healing}.test.ts',
  'test/{faults,promises,model}/*.test.ts',
  'test/releases/open.test.ts',
];
/** These mock modules or set up Temporal's runtime, so each needs a process of its own. The others share one. */
const ISOLATED = ['test/passes/compare.test.ts', 'test/releases/replay.test.ts', 'test/workflows/**/*.test.ts'];
const shared = { ...timeouts, isolate: false };

export default defineConfig({
  test: {
    globalSetup: 'test/support/global-setup.ts',
    maxWorkers: 2,
    projects: [
      { test: { ...shared, name: 'main', include: ['test/**/*.test.ts'], exclude: ISOLATED } },
      { test: { ...shared, name: 'tabular', include: FOR_BOTH_KINDS, provide: { kind: 'tabular' } } },
      { test: { ...timeouts, name: 'isolated', include: ISOLATED } },
    ],
  },
});
