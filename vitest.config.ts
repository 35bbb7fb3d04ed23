// `npm test` runs the projects of the quick suite, and `npm run test:full` those whose names begin with "full".
import { defineConfig, type TestProjectInlineConfiguration } from 'vitest/config';

/** Main leaves these to the full suite. */
const SLOW = [
  'test/cli/{end-to-end,usage}.test.ts',
  'test/faults/every-*.test.ts',
  'test/passes/{definitions,hash-standard,hostile,long-life,many-partitions,requests,secrets,triggers}.test.ts',
  'test/promises/answers.test.ts',
];
/** Most files share a process. These mock modules, set up Temporal's runtime, or have plain words masked as secrets. */
const ISOLATED = [
  'test/passes/compare.test.ts',
  'test/releases/replay.test.ts',
  'test/{cloud,workflows}/*.test.ts',
  'test/config/load.test.ts',
  'test/olap/{http,login}.test.ts',
  'test/warehouse/{connection-string,drivers}.test.ts',
];
const MODEL = 'test/model/model.test.ts';
const TABULAR = ['test/passes/{loading,side-by-side}.test.ts'];
const SLOW_TABULAR = [
  'test/passes/{hash,rolling,healing}.test.ts',
  'test/{faults,promises,model}/*.test.ts',
  'test/releases/open.test.ts',
];
/** Their passes have run directly. Through Temporal, the measure groups' steps overlap. */
const THROUGH_TEMPORAL = ['test/passes/{dimensions,loading}.test.ts', 'test/promises/other-tools.test.ts'];

const project = (name: string, test: TestProjectInlineConfiguration['test']): TestProjectInlineConfiguration => ({
  test: { name, testTimeout: 180_000, hookTimeout: 60_000, isolate: false, ...test },
});

export default defineConfig({
  test: {
    globalSetup: 'test/support/global-setup.ts',
    maxWorkers: 2,
    projects: [
      project('main', { include: ['test/**/*.test.ts'], exclude: [...SLOW, ...ISOLATED], provide: { seeds: '1-5' } }),
      project('tabular', { include: TABULAR, provide: { kind: 'tabular' } }),
      project('isolated', { include: ISOLATED, isolate: true }),
      project('full-main', { include: [...SLOW, MODEL], provide: { seeds: '6-25' } }),
      project('full-tabular', { include: SLOW_TABULAR, provide: { kind: 'tabular', seeds: '1-20' } }),
      project('full-temporal', { include: THROUGH_TEMPORAL, provide: { throughTemporal: true } }),
    ],
  },
});
