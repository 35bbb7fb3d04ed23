import { setTimeout as sleep } from 'node:timers/promises';
import { cancellationSignal, within } from '../../common/cancellation.ts';
import { ifPossible } from '../../common/classify.ts';
import { Failure } from '../../common/failure.ts';
import { fold } from '../../common/text.ts';
import { element, fields, readText, type XmlElement } from '../../common/xml.ts';
import { type Changes, type Model, Refusal, type Session } from '../olap.ts';
import type { XmlaClient } from './client.ts';
import { type CallOptions, ENGINE, type Values } from './envelope.ts';

const FENCE_PATIENCE_MS = 20_000;
const CLOSE_PATIENCE_MS = 3_000;

/** Turns changes into one transactional command, or none if there is nothing to do. */
type Writer = (model: Model, changes: Changes) => XmlElement | undefined;

const cancel = (sessionId?: string): XmlElement =>
  element('Cancel', fields({ SessionID: sessionId }), { xmlns: ENGINE });

export async function beginSession(client: XmlaClient, catalog: string, write: Writer): Promise<Session> {
  const properties = { Catalog: catalog };
  const { sessionId: id } = await client.execute(element('Statement'), {
    session: { header: 'BeginSession' },
    properties,
  });
  if (!id) throw new Failure('Failed', 'The server began no session. Check that no proxy strips SOAP headers.');
  const inSession: CallOptions = { session: { header: 'Session', id }, properties };
  let unanswered = 0;

  /** With too few rights the server returns an empty list, so a list without our own session is discarded. */
  async function listSessions(restrictions: Values): Promise<Set<string> | undefined> {
    const rows = await ifPossible(client.discover('DISCOVER_SESSIONS', restrictions, inSession));
    const ids = new Set(rows?.map((row) => fold(readText(row, 'SESSION_ID') ?? '')));
    return ids.has(fold(id!)) ? ids : undefined;
  }

  /** The administrator of one database may list only that database's sessions. */
  async function visibleSessions(): Promise<Set<string> | undefined> {
    return (await listSessions({})) ?? listSessions({ SESSION_CURRENT_DATABASE: catalog });
  }

  async function execute(command: XmlElement): Promise<{ warnings: string[] }> {
    unanswered++;
    try {
      const { warnings } = await client.execute(command, inSession);
      unanswered--;
      return { warnings };
    } catch (error) {
      if (error instanceof Refusal) unanswered--;
      throw error;
    }
  }

  async function control(name: string): Promise<void> {
    await execute(element(name, [], { xmlns: ENGINE }));
  }

  return {
    id,
    begin: () => control('BeginTransaction'),
    commit: () => control('CommitTransaction'),

    async rollBack() {
      // A server that has already rolled back says that there is no transaction.
      await control('RollbackTransaction').catch((error: unknown) => {
        if (!(error instanceof Refusal)) throw error;
      });
    },

    listsSessions: async () => (await visibleSessions()) !== undefined,

    async fence(other) {
      let obstacle = 'it is still running';
      const gone = await within(FENCE_PATIENCE_MS, cancellationSignal(), async (signal) => {
        for (let pause = 50; ; pause = Math.min(pause * 2, 2000)) {
          // Cancelling a session that has ended is an error, so errors are ignored and the session list decides.
          await client.execute(cancel(other), inSession).catch(() => undefined);
          const ids = await visibleSessions();
          if (ids && !ids.has(fold(other))) return true;
          signal.throwIfAborted();
          if (!ids) obstacle = `the server lists no sessions. Make the account an administrator of "${catalog}"`;
          await sleep(pause, undefined, { signal });
        }
      });
      if (!gone)
        throw new Failure('Busy', `Nothing is written until session ${other} is seen to end, and ${obstacle}.`);
    },

    async send(model, changes) {
      const command = write(model, changes);
      return command ? execute(command) : { warnings: [] };
    },

    async close() {
      // Failures are ignored: the next writer cancels a leftover session before it writes.
      const attempt = (command: XmlElement, options: CallOptions): Promise<unknown> =>
        within(CLOSE_PATIENCE_MS, undefined, () => client.execute(command, options)).catch(() => undefined);
      if (unanswered > 0) await attempt(cancel(), { session: inSession.session });
      await attempt(element('Statement'), { session: { header: 'EndSession', id } });
    },
  };
}
