// The next step after the server has refused a Batch. Each remedy is tried once, so the steps come to an end.
import type { ServerBehaviours } from './database-state.ts';

export interface RefusedBatch {
  /** What the error was about. `other` is any that is not recognised. */
  ground: 'lock' | 'key' | 'source' | 'transaction' | 'other';
  /** The error names the copy of the sealed rows, or its schema. */
  namesCopy: boolean;
  /** It held MergePartitions. */
  merges: boolean;
  /** It held anything but rebuilds. */
  shortcuts: boolean;
  /** It held dimensions that could be committed before its facts. */
  separableDimensions: boolean;
  /** Each of its change sets has failed in an earlier pass too. */
  failedBefore: boolean;
}

export type Remedy =
  'updateDimensions' | 'rebuildWithoutCopy' | 'withoutShortcuts' | 'dimensionsFirst' | 'schemaOrder' | 'noTransactions';

export interface RecoveryState {
  tried: Remedy[];
  /** How the refused Batch was sent. */
  behaviours: ServerBehaviours;
}

export type Recovery =
  /** Send the Batch again with this remedy. If that commits, the server is known to need `learned`. */
  | { step: 'resend'; remedy: Remedy; learned?: ServerBehaviours }
  /** Find the part at fault, and commit the rest. With `forget`, no remedy helped, so none is kept. */
  | { step: 'isolate'; forget: boolean };

export function decideRecovery({ tried, behaviours }: RecoveryState, refused: RefusedBatch): Recovery {
  const { ground, shortcuts } = refused;
  const unexplained = ground === 'other';
  const remedies: [applies: boolean, Remedy, learned?: ServerBehaviours][] = [
    // The missing member may have arrived since the dimension was compared with its source.
    [ground === 'key' && !refused.failedBefore, 'updateDimensions'],
    [ground === 'source' && shortcuts && refused.namesCopy, 'rebuildWithoutCopy'],
    // Its change sets are in doubt now, which is enough to have them rebuilt.
    [unexplained && shortcuts, 'withoutShortcuts', refused.merges ? { noMerge: true } : {}],
    [unexplained && refused.separableDimensions, 'dimensionsFirst', { dimensionsFirst: true }],
    [unexplained && !behaviours.schemaOrder, 'schemaOrder', { schemaOrder: true }],
    [unexplained && !behaviours.noTransactions, 'noTransactions', { noTransactions: true }],
  ];
  const [, remedy, learned] = remedies.find(([applies, each]) => applies && !tried.includes(each)) ?? [];
  return remedy ? { step: 'resend', remedy, learned } : { step: 'isolate', forget: unexplained };
}
