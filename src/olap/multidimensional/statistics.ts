// What the server says that a partition or a dimension holds, whatever the cube's measures are.
import { Failure } from '../../common/failure.ts';
import { readText } from '../../common/xml.ts';
import type { Group } from '../olap.ts';
import type { XmlaClient } from '../xmla/client.ts';

/** Rows with the same keys may be stored as one, so the source had at least this many. */
export async function countStoredRows(
  client: XmlaClient,
  database: string,
  group: Group,
  partition: string,
): Promise<number> {
  const rows = await client.discover('DISCOVER_PARTITION_STAT', {
    DATABASE_NAME: database,
    CUBE_NAME: group.cube,
    MEASURE_GROUP_NAME: group.name,
    PARTITION_NAME: partition,
  });
  // The other rows are for aggregations.
  const facts = rows.find((row) => !readText(row, 'AGGREGATION_NAME'));
  if (!facts) throw new Failure('Failed', `The server shows no size for partition "${partition}".`);
  return Number(readText(facts, 'AGGREGATION_SIZE') ?? 0);
}

/** The All member and the unknown member come from no row. */
const MADE_BY_SERVER = 2;

/** No attribute has more members than the key attribute. */
export async function countMembers(client: XmlaClient, database: string, dimension: string): Promise<number> {
  const rows = await client.discover('DISCOVER_DIMENSION_STAT', { DATABASE_NAME: database, DIMENSION_NAME: dimension });
  return Math.max(0, ...rows.map((row) => Number(readText(row, 'ATTRIBUTE_COUNT') ?? 0) - MADE_BY_SERVER));
}
