// The stored form of what the ledger knows of a database as a whole.
import { z } from 'zod';
import type { DatabaseState } from '../../planning/database-state.ts';
import { DIMENSION_PROCESS_TYPES } from '../../planning/process-type.ts';
import type { DocumentKind, Fields } from './documents.ts';

const [text, flag] = [z.string(), z.boolean().optional()];
const byKey = <T>(value: z.ZodType<T>): z.ZodType<Record<string, T | undefined>> => z.record(text, value.optional());

const schema = z.object({
  behaviours: z.object({ noMerge: flag, dimensionsFirst: flag, schemaOrder: flag, noTransactions: flag }),
  fingerprints: byKey(text),
  loaded: byKey(z.object({ rows: z.array(z.number()).optional(), stamp: text })),
  requestedTypes: byKey(z.enum(DIMENSION_PROCESS_TYPES)),
  reindex: z.array(text),
  reload: z.array(text),
  commits: z.number(),
  dimensionsDone: z.array(text),
  dimensionsFailed: byKey(text),
  indexesFailed: text.optional(),
  groupsFailed: byKey(text),
  rollbacks: byKey(z.number()),
});

function upgradeFormat1({ quirks, ordered, dimensionsFailed, ...rest }: Fields): Fields {
  // Format 1 kept a failure of the indexes among those of the dimensions.
  const { ' indexes': indexesFailed, ...ofDimensions } = dimensionsFailed as Fields;
  return {
    loaded: {},
    reload: [],
    groupsFailed: {},
    rollbacks: {},
    ...rest,
    behaviours: quirks,
    requestedTypes: ordered,
    dimensionsFailed: ofDimensions,
    indexesFailed,
  };
}

export const DATABASE_STATE: DocumentKind<DatabaseState> = {
  column: 'database_ledger.state',
  schema,
  upgrades: { 1: upgradeFormat1 },
};
