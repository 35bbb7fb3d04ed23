import { defineConfig } from 'vitest/config';

const timeouts = { testTimeout: 180_000, hookTimeout: 60_000 };
const FOR_BOTH_KINDS = [
  'test/passes/{hash,loading,rolling,healing}.test.ts',
  'test/{faults,promises,model}/*.test.ts',
  'test/releases/open.test.ts',
];

export default defineConfig({
  test: {
    globalSetup: 'test/support/global-setup.ts',
    // Much of the time goes in waiting for Temporal, so two files run side by side even on two cores.
    maxWorkers: 2,
    projects: [
      { test: { ...timeouts, name: 'main', include: ['test/**/*.test.ts'] } },
      { test: { ...timeouts, name: 'tabular', include: FOR_BOTH_KINDS, provide: { kind: 'tabular' } } },
    ],
  },
});
