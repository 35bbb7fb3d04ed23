// Converts a Tabular partition to what the planner reads, and a planned one to TMSL.
import { z } from 'zod';
import { digest } from '../../common/digest.ts';
import { badInput } from '../../common/failure.ts';
import { sameName, suggest } from '../../common/text.ts';
import type { BoundPartition } from '../../planning/listed.ts';
import type { Put } from '../../planning/plan.ts';
import { bracket } from '../names.ts';
import { nativeKind } from '../native.ts';
import { parseTag, TAG_NAME, tagShape, toAnnotation } from '../tag.ts';
import type { DatabaseDefinition, PartitionDefinition } from './definition.ts';
import { nativeQuery, type Reading, readM } from './m-query.ts';
import { textLiteral } from './m-text.ts';

/** A partition's definition on the server, with what its source reads and the model's data sources. */
export interface Stored extends PartitionDefinition {
  reading: Reading;
  dataSources: string[];
}

const annotationShape = tagShape.extend({
  /** Tabular has no slices. The tag stores the planned one, so that the planner finds it unchanged. */
  slice: z.string().optional(),
  /** An adopted partition keeps its source. While the source's digest is `source`, it is reported as having `query`. */
  standsFor: z.object({ query: z.string(), source: z.string() }).optional(),
});

const nativePartition = nativeKind<Stored>('Tabular partition');

export const storedOf = nativePartition.read;

/** Line ends are normalized first, because a trip through XML may change them. */
const digestSource = ({ type, text, dataSource }: PartitionDefinition['source']): string =>
  digest([type, text.replace(/\r\n?/g, '\n'), dataSource]);

export function observePartition(definition: PartitionDefinition, database: DatabaseDefinition): BoundPartition {
  const { name, source, annotations } = definition;
  const reading =
    source.type === 'm' ? readM(source.text, database) : { database: source.dataSource, query: source.text };
  const annotation = parseTag(annotationShape, annotations.find((each) => each.name === TAG_NAME)?.value);
  const partition: BoundPartition = {
    id: name,
    name,
    processed: definition.ready,
    stamp: definition.refreshed,
    query: reading.query,
    binding: { query: reading.query },
    structure: '',
    native: nativePartition.wrap({ ...definition, reading, dataSources: database.dataSources }),
  };
  if (annotation) {
    const { slice, standsFor, ...tag } = annotation;
    Object.assign(partition, { tag, slice }, standsFor?.source === digestSource(source) && { query: standsFor.query });
  }
  return partition;
}

/** The whole partition, since createOrReplace resets what is left out. `like` is the partition itself or its template. */
export function definitionFor(put: Put, like: Stored): object {
  const adopting = put.method === 'adopt';
  const source = adopting ? like.source : sourceFor(put, like);
  const standsFor = adopting ? { query: put.query, source: digestSource(source) } : undefined;
  const tag = { name: TAG_NAME, value: JSON.stringify({ ...toAnnotation(put.tag), slice: put.slice, standsFor }) };
  return {
    name: put.tag.name,
    description: like.description,
    mode: like.mode,
    dataView: like.dataView,
    source:
      source.type === 'm'
        ? { type: 'm', expression: source.text }
        : { type: 'query', query: source.text, dataSource: source.dataSource },
    annotations: [...like.annotations.filter((each) => each.name !== TAG_NAME), tag],
  };
}

function sourceFor({ tag, query, settings = {} }: Put, like: Stored): PartitionDefinition['source'] {
  const { table, dataSource: wanted, storageMode, aggregationDesign } = settings;
  const asks = `Partition "${tag.name}" asks for`;
  if (storageMode || aggregationDesign) {
    throw badInput(`${asks} a storage mode or an aggregation design, and a Tabular table has neither. Leave them out.`);
  }
  const stated = wanted ? like.dataSources.find((each) => sameName(each, wanted)) : undefined;
  if (wanted && !stated)
    throw badInput(`${asks} an unknown data source, "${wanted}". ${suggest(wanted, like.dataSources)}`);
  const sql = table ? `SELECT * FROM ${bracket(table.schema)}.${bracket(table.name)}` : query;
  if (like.source.type !== 'm') return { type: 'query', text: sql, dataSource: stated ?? like.source.dataSource };
  return { type: 'm', text: nativeQuery(stated ? `#${textLiteral(stated)}` : like.reading.database!, sql) };
}
