// What a server's edition and a database's compatibility level allow.
import { badInput, type Failure } from '../common/failure.ts';

/** The most partitions that Standard edition allows in one measure group or table. */
export const STANDARD_PARTITION_LIMIT = { multidimensional: 3, tabular: 1 };

/** Other editions have no limit, and give `undefined`. */
export function findPartitionLimit(edition: string, kind: keyof typeof STANDARD_PARTITION_LIMIT): number | undefined {
  return /standard/i.test(edition) ? STANDARD_PARTITION_LIMIT[kind] : undefined;
}

/** Below this compatibility level, a Tabular database takes no TMSL commands. */
export const FIRST_TMSL_LEVEL = 1200;

export function levelRefusal(database: string, level: number): Failure {
  const found = `Database "${database}" is Tabular at compatibility level ${level}`;
  return badInput(`${found}, which has no TMSL. Upgrade the model to level ${FIRST_TMSL_LEVEL} or later.`);
}
