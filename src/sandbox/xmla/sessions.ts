import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import { readText, type XmlElement } from '../../common/xml.ts';
import type { Switches } from '../switches.ts';
import { CODES, type ServerError, serverError, unsupported } from './errors.ts';
import { rowset, type Values } from './soap.ts';
import type { Transaction } from './transactions.ts';

/** The server's MinIdleSessionTimeout. */
const IDLE_LIMIT_MS = 2_700_000;
const STATUS = { idle: 0, active: 1, cancelled: 3 };

const notFound = (id: string): ServerError =>
  serverError(CODES.session, `The '${id}' session ID cannot be found. It does not exist or has already expired.`);

export const cancelled = (): ServerError => serverError(CODES.cancelled, 'Server: The operation has been cancelled.');

export class Session<Database> {
  readonly id = randomUUID().toUpperCase();
  readonly inTurn = pLimit(1);
  catalog?: string;
  lastCommand = '';
  lastUsed = Date.now();
  running?: AbortController;
  /** It takes no more requests, and goes when the running one ends. */
  ending = false;
  /** Opened by BeginTransaction. */
  open?: { transaction: Transaction<Database>; depth: number };

  constructor(readonly spid: number) {}

  rollBack(): void {
    this.open?.transaction.end();
    this.open = undefined;
  }
}

/** A session outlives its connections, and runs one request at a time. */
export class Sessions<Database> {
  private readonly all = new Map<string, Session<Database>>();
  private nextSpid = 1000;

  constructor(private readonly switches: Switches) {}

  begin(): Session<Database> {
    for (const each of this.all.values()) {
      if (!each.running && Date.now() - each.lastUsed > IDLE_LIMIT_MS) this.end(each);
    }
    const session = new Session<Database>(this.nextSpid++);
    this.all.set(session.id, session);
    return session;
  }

  find(id: string): Session<Database> {
    const session = this.all.get(id.trim().toUpperCase());
    if (!session) throw notFound(id);
    return session;
  }

  /** `last` ends the session with the request. */
  run<T>(session: Session<Database>, last: boolean, request: (running: AbortController) => Promise<T>): Promise<T> {
    return session.inTurn(async () => {
      if (session.ending) throw notFound(session.id);
      session.running = new AbortController();
      setMaxListeners(0, session.running.signal);
      try {
        return await request(session.running);
      } finally {
        session.running = undefined;
        session.lastUsed = Date.now();
        if (last || session.ending) this.end(session);
      }
    });
  }

  /** An empty Cancel stops the caller's own command. One that names a session also ends that session. */
  cancel(command: XmlElement, own: Session<Database> | undefined): void {
    if (readText(command, 'ConnectionID')) throw unsupported('Cancel by ConnectionID');
    const [id, spid] = [readText(command, 'SessionID'), readText(command, 'SPID')];
    const named = id ?? (spid && ([...this.all.values()].find((each) => each.spid === Number(spid))?.id ?? spid));
    const session = named ? this.find(named) : own;
    if (!this.switches.cancelLosesRace) {
      session?.running?.abort(named ? serverError(CODES.session, 'Server: The session was canceled.') : cancelled());
    }
    if (session && named) this.end(session);
  }

  list(restrictions: Values): XmlElement {
    const columns = ['ID', 'SPID', 'CURRENT_DATABASE', 'LAST_COMMAND', 'STATUS'].map((name) => `SESSION_${name}`);
    const rows = [...this.all.values()].map(({ id, spid, catalog = '', lastCommand, ending, running }) => {
      const status = ending ? STATUS.cancelled : running ? STATUS.active : STATUS.idle;
      return [id, spid, catalog, lastCommand, status];
    });
    return rowset(columns, rows, restrictions);
  }

  /** Stops every command, and waits until none is using the warehouse. */
  async close(): Promise<void> {
    const sessions = [...this.all.values()];
    for (const session of sessions) {
      session.running?.abort(cancelled());
      this.end(session);
    }
    await Promise.all(sessions.map((session) => session.inTurn(() => undefined)));
  }

  private end(session: Session<Database>): void {
    session.ending = true;
    if (session.running) return;
    session.rollBack();
    this.all.delete(session.id);
  }
}
