import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { digest } from '../../src/common/digest.ts';

export const COMMANDS_FOLDER = join(import.meta.dirname, '../../.cubekeeper/commands');

/** Keeps a command, without its SOAP envelope, for `npm run test:corpus` to check against the schema. */
export function recordCommand(xml: string): void {
  mkdirSync(COMMANDS_FOLDER, { recursive: true });
  // Test files run side by side, and may record the same command.
  const draft = join(COMMANDS_FOLDER, `${randomUUID()}.tmp`);
  writeFileSync(draft, xml);
  renameSync(draft, join(COMMANDS_FOLDER, `${digest(xml)}.xml`));
}
