import { defineConfig } from 'vitest/config';

if (!process.env.CUBEKEEPER_CORPUS) {
  throw new Error(
    'Set CUBEKEEPER_CORPUS to the folder that holds responses/, multidimensional/, tabular/ and schema/assl/.',
  );
}

// The files end in .corpus.ts, so that `npm test` passes them by.
export default defineConfig({
  test: {
    root: import.meta.dirname,
    include: ['*.corpus.ts'],
    globalSetup: '../support/global-setup.ts',
    testTimeout: 180_000,
  },
});
