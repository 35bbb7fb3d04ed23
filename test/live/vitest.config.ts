import { defineConfig } from 'vitest/config';

const NEEDED = ['CUBEKEEPER_TEST_SQLSERVER', 'CUBEKEEPER_LIVE_OLEDB'];
const missing = process.env.CUBEKEEPER_LIVE_OLAP ? NEEDED.filter((name) => !process.env[name]) : [];
if (missing.length > 0) {
  throw new Error(`CUBEKEEPER_LIVE_OLAP is set, so set ${missing.join(' and ')} too. See docs/live-tests.md.`);
}

// The files end in .live.ts, so that `npm test` passes them by.
export default defineConfig({
  cacheDir: `${import.meta.dirname}/../../node_modules/.vite`,
  test: {
    root: import.meta.dirname,
    include: ['*.live.ts'],
    globalSetup: '../support/global-setup.ts',
    // One file at a time keeps other work from disturbing a probe.
    fileParallelism: false,
    testTimeout: 600_000,
    hookTimeout: 120_000,
  },
});
