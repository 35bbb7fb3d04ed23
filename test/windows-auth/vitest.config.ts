import { defineConfig } from 'vitest/config';

// The files end in .auth.ts, so that `npm test` passes them by. They need the Debian packages in docs/connecting.md.
export default defineConfig({
  cacheDir: `${import.meta.dirname}/../../node_modules/.vite`,
  test: { root: import.meta.dirname, include: ['*.auth.ts'], testTimeout: 60_000, hookTimeout: 60_000 },
});
