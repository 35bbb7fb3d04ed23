export interface InterceptedRequest {
  method: 'Execute' | 'Discover';
  /** The SOAP envelope. */
  body: string;
  /** Whether it could change a database. A Batch and a CommitTransaction can; queries, Cancel and session calls cannot. */
  write: boolean;
}

export interface Reply {
  status?: number;
  headers?: Record<string, string>;
  body?: string;
}

/** An answer to give instead, or a connection cut before or after the request has run. */
export type Interception = Reply | 'drop-before' | 'drop-after' | undefined | void;

/** Ways to watch and disturb the simulator's clients. Its in-process administrator meets only `loadDelayMs`. */
export interface Hooks {
  intercept?: (request: InterceptedRequest) => Interception | Promise<Interception>;
  /** Awaited while the database is locked, unless the command is cancelled. Throwing rolls back with an error. */
  beforeCommit?: () => unknown;
  /** Awaited before the answer goes, with the lock released. */
  afterCommit?: () => unknown;
  /** Gets the command of every Execute on arrival, as an XML document of its own. */
  onCommand?: (xml: string) => unknown;
  /** Added to each partition's load, after its source has been read. */
  loadDelayMs?: number;
}
