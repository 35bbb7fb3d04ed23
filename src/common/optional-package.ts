import { badInput } from './failure.ts';

const NOT_FOUND = new Set(['ERR_MODULE_NOT_FOUND', 'MODULE_NOT_FOUND']);

/** Awaits an import that needs the package `name`, which a lean install leaves out. `neededBy` starts the error. */
export async function importOptional<T>(name: string, neededBy: string, importing: Promise<T>): Promise<T> {
  try {
    return await importing;
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    if (!NOT_FOUND.has(code) || !message.includes(`'${name}'`)) throw error;
    throw badInput(
      `${neededBy} needs the optional package ${name}, which is not installed. ` +
        'Run "npm install --include=optional" in the folder where you installed cubekeeper.',
    );
  }
}
