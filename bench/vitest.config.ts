import { defineConfig } from 'vitest/config';

// Vitest only lends its fixtures. One file runs at a time, so that no timing disturbs another.
export default defineConfig({
  test: {
    include: ['bench/*.bench.ts'],
    globalSetup: ['test/support/global-setup.ts', 'bench/global-setup.ts'],
    fileParallelism: false,
    disableConsoleIntercept: true,
    testTimeout: 1_800_000,
    hookTimeout: 120_000,
  },
});
