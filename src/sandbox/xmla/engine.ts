import type { XmlElement } from '../../common/xml.ts';
import type { Values } from './soap.ts';
import type { Transaction } from './transactions.ts';

export interface PartitionState {
  database: string;
  cube: string;
  measureGroup: string;
  name: string;
  /** For a table binding, the SELECT that reads the table. */
  query: string;
  processed: boolean;
  rows: number;
  /** Each measure's own aggregate over the partition, by name. */
  sums: Record<string, number>;
  indexed: boolean;
  slice: string | null;
}

export interface DimensionState {
  database: string;
  name: string;
  processed: boolean;
  members: number;
  /** How many times ProcessUpdate has committed. */
  updates: number;
}

/** What a running command may do. */
export interface Work<Database> {
  signal: AbortSignal;
  /** The session's current database, by name. */
  catalog: string | undefined;
  databases(): Database[];
  /** Runs in the session's open transaction, or else commits by itself. */
  transact<T>(change: (transaction: Transaction<Database>) => Promise<T>): Promise<T>;
}

/** One kind of server. HTTP, sessions and transactions know no more of it than this. */
export interface Engine<Database extends { name: string }> {
  writes(command: XmlElement): boolean;
  execute(command: XmlElement, work: Work<Database>): Promise<XmlElement>;
  discover(type: string, restrictions: Values, databases: Database[]): XmlElement;
  /** Replaces the model's database with the model, unprocessed. */
  deploy(work: Work<Database>): Promise<void>;
  processAll(work: Work<Database>): Promise<void>;
  report(databases: Database[]): { partitions: PartitionState[]; dimensions: DimensionState[] };
}
