// XMLA sessions on a bench, and ways to wait for what they do.
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { sameName } from '../../src/common/text.ts';
import { element, readText, type XmlElement } from '../../src/common/xml.ts';
import { Refusal } from '../../src/olap/olap.ts';
import type { Bench } from './bench.ts';

export const LIMIT_MS = 60_000;
/** SESSION_STATUS of a session with no command. */
const IDLE = '0';

export async function comesTrue(ms: number, check: () => Promise<boolean>): Promise<boolean> {
  for (const deadline = Date.now() + ms; Date.now() < deadline; await sleep(50)) if (await check()) return true;
  return false;
}

/** Gives the server's words if it refuses. A busy server or a lost connection shows nothing, and throws. */
export async function refusalOf(attempt: Promise<unknown>): Promise<string | undefined> {
  try {
    await attempt;
    return undefined;
  } catch (error) {
    if (error instanceof Refusal && !error.transient) return error.message;
    throw error;
  }
}

/** It ends with the test at the latest, so that none of its locks keeps the database from being deleted. */
export async function openSession({ client, name, send }: Bench) {
  const { sessionId: id } = await client.execute(element('Statement'), {
    session: { header: 'BeginSession' },
    properties: { Catalog: name },
  });
  // A Cancel that names no session could hit someone else's.
  if (!id) throw new Error('The server began no session.');
  const inSession = (command: XmlElement) => send(command, { header: 'Session', id });
  // It may have been ended or cancelled already.
  const end = async () => {
    await client.execute(element('Statement'), { session: { header: 'EndSession', id } }).catch(() => undefined);
  };
  onTestFinished(end);
  return {
    id,
    end,
    send: inSession,
    begin: () => inSession(element('BeginTransaction')),
    commit: () => inSession(element('CommitTransaction')),
    rollBack: () => inSession(element('RollbackTransaction')),
    running: async () =>
      (await client.discover('DISCOVER_SESSIONS', { SESSION_CURRENT_DATABASE: name })).some(
        (row) => sameName(readText(row, 'SESSION_ID') ?? '', id) && readText(row, 'SESSION_STATUS') !== IDLE,
      ),
  };
}
