import { defineConfig } from 'vitest/config';

// The files end in .browser.ts, so that `npm test` passes them by.
export default defineConfig({
  test: { root: import.meta.dirname, include: ['*.browser.ts'], testTimeout: 90_000, hookTimeout: 60_000 },
});
