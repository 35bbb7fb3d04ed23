/**
 * Behaviours of Analysis Services that its documentation leaves open. Each is off by default, and turning it on gives
 * the other reading, usually the harsher one.
 */
const NAMES = [
  // Altering a partition's source drops its data.
  'alterQueryUnprocesses',
  // So does altering its slice.
  'alterSliceUnprocesses',
  // ProcessAdd on an unprocessed partition loads the increment alone, instead of failing.
  'addToUnprocessedLoadsIncrement',
  // ProcessAdd of no rows is an error.
  'emptyAddFails',
  // MergePartitions is taken only as a command of its own.
  'refuseMergeInBatch',
  // One Batch cannot both Alter a partition and ProcessAdd it.
  'refuseAlterWithAdd',
  // A Batch must keep the schema's sequence: Parallel, Bindings, Create, Alter, Delete, Process, MergePartitions.
  'strictBatchOrder',
  // One Batch cannot process both dimensions and facts.
  'refuseDimensionsWithFacts',
  // A measure group must keep a partition after every command.
  'refuseDeletingLastPartition',
  // A command rolls back when its client goes.
  'disconnectCancels',
  // A cancelled command still commits before its session goes.
  'cancelLosesRace',
  // Errors come as SOAP faults with HTTP 500, instead of inside HTTP 200.
  'errorsAsFaults',
  // Every commit moves every LastProcessed.
  'stampsMoveWithDatabase',
  // Building indexes moves LastProcessed.
  'indexingMovesStamp',
  // BeginTransaction is refused.
  'refuseTransactions',
] as const;

export type Switches = Record<(typeof NAMES)[number], boolean>;

export const SWITCHES: (keyof Switches)[] = [...NAMES];
