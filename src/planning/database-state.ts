// What cubekeeper remembers of a database as a whole: its dimensions, its server's ways, and the pass under way.
import type { DimensionProcessType } from './process-type.ts';

/** What this server has been seen to refuse, so that later Batches avoid it. An audit forgets them. */
export interface ServerBehaviours {
  /** It refuses MergePartitions in a Batch. */
  noMerge?: boolean;
  /** It refuses dimensions and facts in one Batch. */
  dimensionsFirst?: boolean;
  /** It refuses commands in any other order than the ASSL schema's. */
  schemaOrder?: boolean;
  /** It refuses explicit transactions, so nothing is appended or merged. */
  noTransactions?: boolean;
}

/** Starts afresh with each pass. */
interface PassState {
  commits: number;
  /** Names of the dimensions that were processed. */
  dimensionsDone: string[];
  /** By dimension ID: why it was not processed. */
  dimensionsFailed: Record<string, string | undefined>;
  /** Why the groups in `reindex` or `reload` were not processed. */
  indexesFailed?: string;
  /** Why a measure group lacks its dimensions, indexes or reload: by its key, or outside the config by its path. */
  groupsFailed: Record<string, string | undefined>;
  /** By group key: the Batches that were rolled back because its rows moved during the load. */
  rollbacks: Record<string, number | undefined>;
}

export interface DatabaseState extends PassState {
  behaviours: ServerBehaviours;
  /** By dimension ID: its source's fingerprint, read before it was last processed. */
  fingerprints: Record<string, string | undefined>;
  /** By dimension ID: the rows that each of its sources had then, and the stamp that it was left with. */
  loaded: Record<string, { rows?: number[]; stamp: string } | undefined>;
  /** By dimension ID: the process type that an open request has asked for. */
  requestedTypes: Record<string, DimensionProcessType | undefined>;
  /** Paths of the server's measure groups that still need ProcessIndexes. */
  reindex: string[];
  /** Paths of those outside the config whose ProcessFull a request has asked for. */
  reload: string[];
}

export function newPassState(): PassState {
  return {
    commits: 0,
    dimensionsDone: [],
    dimensionsFailed: {},
    indexesFailed: undefined,
    groupsFailed: {},
    rollbacks: {},
  };
}

export function newDatabaseState(): DatabaseState {
  return {
    behaviours: {},
    fingerprints: {},
    loaded: {},
    requestedTypes: {},
    reindex: [],
    reload: [],
    ...newPassState(),
  };
}
