import { defineConfig } from 'vitest/config';

// The file ends in .slow.ts, so that `npm test` passes it by.
const upgrading = { include: ['test/releases/upgrade.slow.ts'], testTimeout: 180_000, hookTimeout: 60_000 };

export default defineConfig({
  test: {
    globalSetup: ['test/support/global-setup.ts', 'test/releases/build-release.ts'],
    maxWorkers: 2,
    projects: [
      { test: { ...upgrading, name: 'main' } },
      { test: { ...upgrading, name: 'tabular', provide: { kind: 'tabular' } } },
    ],
  },
});
