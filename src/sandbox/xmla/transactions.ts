import { CODES, serverError, unlessAborted } from './errors.ts';

/** What has been committed. A committed database is never changed, only replaced. */
export class Store<Database> {
  readonly databases = new Map<string, Database>();
  readonly writers = new Map<string, Transaction<Database>>();
  commits = 0;
  rowsLoaded = 0;
}

/** Holds each database that it touches until it ends, so a database has one writer at a time. */
export class Transaction<Database> {
  /** Marks the objects that this transaction has copied, and so may change. */
  readonly owner = Symbol('transaction');
  /** By key. A database that is absent or deleted has `undefined`. */
  readonly drafts = new Map<string, Database | undefined>();
  rowsLoaded = 0;
  private waitingFor?: Transaction<Database>;
  private release!: () => void;
  readonly ended = new Promise<void>((resolve) => (this.release = resolve));

  constructor(private readonly store: Store<Database>) {}

  async lock(key: string, signal: AbortSignal): Promise<Database | undefined> {
    const { writers, databases } = this.store;
    for (let holder = writers.get(key); holder && holder !== this; holder = writers.get(key)) {
      if (holder.awaits(this)) {
        throw serverError(CODES.transaction, 'Transaction errors: The lock operation failed because of deadlock.');
      }
      this.waitingFor = holder;
      await unlessAborted(signal, holder.ended).finally(() => (this.waitingFor = undefined));
    }
    writers.set(key, this);
    if (!this.drafts.has(key)) this.drafts.set(key, databases.get(key));
    return this.drafts.get(key);
  }

  /** The server as this transaction sees it. */
  view(): Database[] {
    return [...new Map([...this.store.databases, ...this.drafts]).values()].filter((each) => each !== undefined);
  }

  commit(): void {
    for (const [key, draft] of this.drafts) {
      if (draft) this.store.databases.set(key, draft);
      else this.store.databases.delete(key);
    }
    this.store.commits++;
    this.store.rowsLoaded += this.rowsLoaded;
    this.end();
  }

  /** Rolls back whatever was not committed. */
  end(): void {
    for (const key of this.drafts.keys()) this.store.writers.delete(key);
    this.drafts.clear();
    this.release();
  }

  awaits(other: Transaction<Database>): boolean {
    return this.waitingFor === other || (this.waitingFor?.awaits(other) ?? false);
  }
}
