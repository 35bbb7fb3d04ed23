import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import type { EphemeralServerExecutable, TestWorkflowEnvironment } from '@temporalio/testing';
import { failureIn } from '../common/classify.ts';
import { badInput } from '../common/failure.ts';
import { importOptional } from '../common/optional-package.ts';

export const LOOPBACK = '127.0.0.1';
const SETTING = 'CUBEKEEPER_TEMPORAL_CLI';
/** By default each task waits up to 50 ms for the next poll, and no timer fires in under a second. */
export const PROMPT = [
  'history.transferProcessorMaxPollRPS=1000',
  'history.timerProcessorMaxPollRPS=1000',
  'history.timerProcessorMaxTimeShift="10ms"',
];
const INSTALL_IT = `Install the Temporal CLI, and put it on PATH or name it in ${SETTING}`;

/** The Temporal CLI: from the setting, else PATH, else conda-forge, else the SDK's own download. */
export async function findTemporal(): Promise<EphemeralServerExecutable> {
  const setting = process.env[SETTING];
  if (setting && !existsSync(setting)) throw badInput(`${SETTING} is ${setting}, which does not exist.`);
  const path = setting || findProgram('temporal', searchPath()) || (await installFromConda());
  return path ? { type: 'existing-path', path } : { type: 'cached-download' };
}

/** A development server on loopback. `ui` is the UI's port, or `true` for `port` + 1000. `stock` leaves it untuned. */
export async function startTemporal(
  options: { port?: number; ui?: boolean | number; dbFilename?: string; stock?: boolean } = {},
): Promise<TestWorkflowEnvironment> {
  const { port, ui, dbFilename, stock } = options;
  const testing = await importOptional('@temporalio/testing', 'Starting Temporal', import('@temporalio/testing'));
  const executable = await findTemporal();
  // Write-ahead logging halves the time that a pass spends in a server with its state on disk.
  const pragmas = dbFilename ? ['journal_mode=WAL', 'synchronous=NORMAL'] : [];
  try {
    return await testing.TestWorkflowEnvironment.createLocal({
      server: {
        executable,
        ip: LOOPBACK,
        port,
        ui: Boolean(ui),
        uiPort: typeof ui === 'number' ? ui : undefined,
        dbFilename,
        startupTimeout: '60s',
        log: { format: 'pretty', level: 'never' },
        // The server shares our standard output, where its banner would break --json.
        extraArgs: [
          '--output',
          'none',
          ...pragmas.flatMap((pragma) => ['--sqlite-pragma', pragma]),
          ...(stock ? [] : PROMPT).flatMap((setting) => ['--dynamic-config-value', setting]),
        ],
      },
    });
  } catch (error) {
    throw failureIn(`Temporal did not start. ${INSTALL_IT}`, error);
  }
}

/** `preferred` if nothing listens on it, or else any free port. */
export function freePort(preferred = 0): Promise<number> {
  return new Promise((resolve, reject) => {
    const server = createServer();
    server.once('error', (error) => (preferred ? resolve(freePort()) : reject(error)));
    server.listen(preferred, LOOPBACK, () => {
      const { port } = server.address() as AddressInfo;
      server.close(() => resolve(port));
    });
  });
}

async function installFromConda(): Promise<string | undefined> {
  const prefix = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'cubekeeper', 'temporal');
  const installed = (): string | undefined =>
    findProgram('temporal', [join(prefix, 'bin'), join(prefix, 'Library', 'bin')]);
  const micromamba = findProgram('micromamba', searchPath());
  if (!installed() && micromamba) {
    console.error(`Installing the Temporal CLI from conda-forge into ${prefix}`);
    try {
      await promisify(execFile)(micromamba, ['create', '-qy', '-p', prefix, '-c', 'conda-forge', 'temporalio-cli']);
    } catch (error) {
      console.error(failureIn("That failed, so the SDK's download is next", error).message);
    }
  }
  return installed();
}

function searchPath(): string[] {
  return (process.env.PATH ?? '').split(delimiter).filter(Boolean);
}

function findProgram(name: string, folders: string[]): string | undefined {
  const file = process.platform === 'win32' ? `${name}.exe` : name;
  return folders.map((folder) => join(folder, file)).find((path) => existsSync(path));
}
