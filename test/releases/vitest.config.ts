import { defineConfig } from 'vitest/config';

const release = process.env.CUBEKEEPER_RELEASE;
if (!release) throw new Error('Set CUBEKEEPER_RELEASE to the format version to record, such as 2.');
const recording = { include: ['test/releases/record.ts'], testTimeout: 180_000 };

declare module 'vitest' {
  interface ProvidedContext {
    release: string;
  }
}

export default defineConfig({
  test: {
    globalSetup: 'test/support/global-setup.ts',
    projects: [
      { test: { ...recording, name: 'main', provide: { release } } },
      { test: { ...recording, name: 'tabular', provide: { release, kind: 'tabular' } } },
    ],
  },
});
