import { spawnSync } from 'node:child_process';
import { expect, it } from 'vitest';

const HELPER = new URL('../../dist/common/optional-package.js', import.meta.url).href;

/** In Node itself, since the test runner has its own errors for a missing package. */
function importing(name: string, specifier: string): string {
  const script = `import { importOptional } from '${HELPER}';
    await importOptional('${name}', 'The demo', import('${specifier}'))
      .then(() => console.log('loaded'), (error) => console.log(error.message));`;
  return spawnSync(process.execPath, ['--input-type=module', '-e', script], { encoding: 'utf8' }).stdout.trim();
}

it('names a missing optional package, and the command that adds it', () => {
  expect(importing('@left/out', '@left/out')).toBe(
    'The demo needs the optional package @left/out, which is not installed. ' +
      'Run "npm install --include=optional" in the folder where you installed cubekeeper.',
  );
});

it('loads a package that is there, and does not blame it for another that is missing', () => {
  expect(importing('yaml', 'yaml')).toBe('loaded');
  expect(importing('yaml', '@left/out')).toMatch(/^Cannot find package '@left\/out'/);
});
