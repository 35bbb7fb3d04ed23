// What a database's keeper is told, and what it tells others.
import type { Problem, Progress } from './passes.ts';

export function keeperId(taskQueue: string, database: string): string {
  return `${taskQueue}-keeper-${database.trim().toLowerCase()}`;
}

/** The answer to the `status` query of a keeper. */
export interface KeeperStatus extends Progress {
  paused: boolean;
  /** The control tables agree, so the pause outlives this keeper. */
  pauseStored?: boolean;
}

/** What a pass tells the keeper as it gives up its turn. Internal: users never send it. */
export interface Release extends Health {
  workflowId: string;
  problem?: Problem;
  /** It covered every active group, so its success ends an incident. */
  complete: boolean;
  /** A server was out of reach or busy, and left work that the keeper must start another pass for. */
  outage?: boolean;
  /** Why requests were refused. */
  refusals: string[];
}

/** What a pass found to work or to fail. What it did not try is left out. */
export interface Health {
  /** The database as a whole, apart from its measure groups. */
  databaseHealth?: 'failed' | 'succeeded';
  /** Labels of measure groups. */
  failed?: string[];
  succeeded?: string[];
}

export interface Alert {
  event: 'failure' | 'recovery';
  database: string;
  workflowId: string;
  at: string;
  message: string;
}
