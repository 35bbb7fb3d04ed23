// Builds release 1 from this repository's history, with today's node_modules.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { TestProject } from 'vitest/node';

const COMMIT = '6fc1141';
const ROOT = fileURLToPath(new URL('../../', import.meta.url));

declare module 'vitest' {
  interface ProvidedContext {
    /** The path of release 1's bin. */
    firstRelease: string;
  }
}

export default function setUp(project: TestProject) {
  if (spawnSync('git', ['cat-file', '-e', `${COMMIT}^{commit}`], { cwd: ROOT }).status !== 0) {
    throw new Error(
      `Release 1 is built from commit ${COMMIT}, which git does not find here. ` +
        'Use a clone with the whole history, or run "git fetch --unshallow".',
    );
  }
  const folder = mkdtempSync(join(tmpdir(), 'cubekeeper-release-'));
  const remove = () => rmSync(folder, { recursive: true, force: true });
  try {
    execFileSync('git', ['archive', '--output', join(folder, 'release.tar'), COMMIT], { cwd: ROOT });
    execFileSync('tar', ['-xf', 'release.tar'], { cwd: folder });
    symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
    execFileSync('npm', ['run', '--silent', 'build'], { cwd: folder, stdio: 'inherit' });
  } catch (error) {
    remove();
    throw error;
  }
  project.provide('firstRelease', join(folder, 'dist/cli/main.js'));
  return remove;
}
