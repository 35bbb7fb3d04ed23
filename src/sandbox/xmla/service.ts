import { clip, sameName } from '../../common/text.ts';
import type { XmlElement } from '../../common/xml.ts';
import type { Hooks, Reply } from '../hooks.ts';
import { ENGINE, XMLA } from '../namespaces.ts';
import type { Switches } from '../switches.ts';
import type { Engine, Work } from './engine.ts';
import { CODES, metadataError, ServerError, serverError, unlessAborted } from './errors.ts';
import { cancelled, type Session, Sessions } from './sessions.ts';
import { answer, emptyResult, fault, findNamespace, misplaced, type Request } from './soap.ts';
import { Store, Transaction } from './transactions.ts';

const TRANSACTION_CONTROL = /^(Begin|Commit|Rollback)Transaction$/;
const CHANGES_NOTHING = ['Cancel', 'BeginTransaction', 'RollbackTransaction'];

/** One request while it runs. */
interface Turn<Database> {
  session: Session<Database>;
  signal: AbortSignal;
  hooks: Hooks;
}

/** XMLA's methods, sessions and transactions, over any engine. */
export class Service<Database extends { name: string }> {
  readonly store = new Store<Database>();
  private readonly sessions: Sessions<Database>;
  private readonly closing = new AbortController();

  constructor(
    private readonly engine: Engine<Database>,
    private readonly switches: Switches,
    private readonly hooks: Hooks,
  ) {
    this.sessions = new Sessions(switches);
  }

  writes(request: Request): boolean {
    if (request.method !== 'Execute' || CHANGES_NOTHING.includes(request.command.name)) return false;
    return this.engine.writes(request.command);
  }

  /** `gone` aborts when the client's connection closes. */
  async respond(request: Request, gone: AbortSignal): Promise<Reply> {
    const header = request.session?.header;
    try {
      this.closing.signal.throwIfAborted();
      const named = header && header !== 'BeginSession' ? this.sessions.find(request.session!.id) : undefined;
      if (request.method === 'Execute') {
        const { command } = request;
        if (findNamespace(command) !== (command.name === 'Statement' ? XMLA : ENGINE))
          throw misplaced(command, 'Command');
        // Cancel alone does not wait for its session's turn.
        if (command.name === 'Cancel') {
          this.sessions.cancel(command, named);
          return { body: answer('Execute', emptyResult()) };
        }
      }
      if (request.catalog !== named?.catalog) this.checkCatalog(request.catalog, named);
      const session = named ?? this.sessions.begin();
      const result = await this.sessions.run(session, !header || header === 'EndSession', (running) => {
        const disconnect = (): void => {
          if (this.switches.disconnectCancels) running.abort(cancelled());
        };
        if (gone.aborted) disconnect();
        gone.addEventListener('abort', disconnect);
        session.catalog = request.catalog ?? session.catalog;
        return this.perform(request, { session, signal: running.signal, hooks: this.hooks });
      });
      return { body: answer(request.method, result, header === 'BeginSession' ? session.id : undefined) };
    } catch (error) {
      return this.refuse(error);
    }
  }

  refuse(error: unknown): Reply {
    if (!(error instanceof ServerError)) throw error;
    return { status: this.switches.errorsAsFaults ? 500 : 200, body: fault(error.messages) };
  }

  /** Work in a session of its own, which no hook sees. */
  administer<T>(task: (work: Work<Database>) => Promise<T>): Promise<T> {
    const session = this.sessions.begin();
    return this.sessions.run(session, true, ({ signal }) => task(this.workOf({ session, signal, hooks: {} })));
  }

  close(): Promise<void> {
    this.closing.abort(cancelled());
    return this.sessions.close();
  }

  private checkCatalog(catalog: string | undefined, session: Session<Database> | undefined): void {
    if (!catalog || this.databasesOf(session).some(({ name }) => sameName(name, catalog))) return;
    throw metadataError(`Either the user does not have access to the '${catalog}' database, or it does not exist.`);
  }

  private databasesOf(session: Session<Database> | undefined): Database[] {
    return session?.open?.transaction.view() ?? [...this.store.databases.values()];
  }

  private async perform(request: Request, turn: Turn<Database>): Promise<XmlElement> {
    const { session } = turn;
    if (request.method === 'Discover') {
      const { type, restrictions } = request;
      session.lastCommand = type;
      if (type === 'DISCOVER_SESSIONS') return this.sessions.list(restrictions);
      return this.engine.discover(type, restrictions, this.databasesOf(session));
    }
    const { command } = request;
    session.lastCommand = command.name === 'Statement' ? clip(command.text, 1000) : command.name;
    try {
      if (TRANSACTION_CONTROL.test(command.name)) await this.control(command.name, turn);
      else if (command.name !== 'Statement' || command.text.trim()) {
        return await this.engine.execute(command, this.workOf(turn));
      }
      return emptyResult();
    } catch (error) {
      if (error instanceof ServerError && !this.switches.errorsAsFaults) return emptyResult(error.messages);
      throw error;
    }
  }

  /** Begins are counted and the outermost commit commits, but one rollback undoes all. */
  private async control(name: string, turn: Turn<Database>): Promise<void> {
    const { session } = turn;
    if (name === 'BeginTransaction') {
      if (this.switches.refuseTransactions)
        throw serverError(CODES.transaction, 'Explicit transactions are not supported.');
      (session.open ??= { transaction: new Transaction(this.store), depth: 0 }).depth++;
    } else if (!session.open) {
      throw serverError(CODES.transaction, 'Transaction errors: The session has no active transaction.');
    } else if (name === 'RollbackTransaction') {
      session.rollBack();
    } else if (--session.open.depth === 0) {
      await this.commit(session.open.transaction, turn).finally(() => session.rollBack());
    }
  }

  private workOf(turn: Turn<Database>): Work<Database> {
    const { session, signal } = turn;
    return {
      signal,
      catalog: session.catalog,
      databases: () => this.databasesOf(session),
      transact: async (change) => {
        const transaction = session.open?.transaction ?? new Transaction(this.store);
        try {
          signal.throwIfAborted();
          const result = await change(transaction);
          signal.throwIfAborted();
          if (!session.open) await this.commit(transaction, turn);
          return result;
        } catch (error) {
          transaction.end();
          session.rollBack();
          throw error;
        }
      },
    };
  }

  private async commit(transaction: Transaction<Database>, { signal, hooks }: Turn<Database>): Promise<void> {
    if (transaction.drafts.size === 0) return;
    try {
      await unlessAborted(signal, hooks.beforeCommit?.());
    } catch (error) {
      if (error instanceof ServerError) throw error;
      throw serverError(CODES.transaction, error instanceof Error ? error.message : String(error));
    }
    signal.throwIfAborted();
    transaction.commit();
    await unlessAborted(this.closing.signal, hooks.afterCommit?.());
  }
}
