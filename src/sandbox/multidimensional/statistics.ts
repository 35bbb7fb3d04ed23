// The rowsets that tell the sizes of processed objects. Unlike a server, this never stores two fact rows as one.
import type { XmlElement } from '../../common/xml.ts';
import { syntaxError } from '../xmla/errors.ts';
import { rowset, type Values } from '../xmla/soap.ts';
import { type Node, under } from './objects.ts';

const PARTITION = ['DATABASE_NAME', 'CUBE_NAME', 'MEASURE_GROUP_NAME', 'PARTITION_NAME'];
const DIMENSION = ['DATABASE_NAME', 'DIMENSION_NAME'];

function ensureRestricted(required: string[], restrictions: Values): void {
  const lacking = required.find((name) => !restrictions[name]);
  if (lacking) throw syntaxError(`The ${lacking} restriction is required but is missing from the request.`);
}

export function partitionStatistics(restrictions: Values, databases: Node[]): XmlElement {
  ensureRestricted(PARTITION, restrictions);
  const rows = databases.flatMap((database) =>
    under(database, 'Cube').flatMap((cube) =>
      under(cube, 'MeasureGroup').flatMap((group) =>
        under(group, 'Partition').flatMap(({ name, facts }) =>
          facts ? [[database.name, cube.name, group.name, name, undefined, facts.rows]] : [],
        ),
      ),
    ),
  );
  return rowset([...PARTITION, 'AGGREGATION_NAME', 'AGGREGATION_SIZE'], rows, restrictions);
}

export function dimensionStatistics(restrictions: Values, databases: Node[]): XmlElement {
  ensureRestricted(DIMENSION, restrictions);
  const rows = databases.flatMap((database) =>
    under(database, 'Dimension').flatMap(({ name, members }) =>
      // Each attribute has an All member too.
      [...(members?.attributes ?? [])].map(([id, attribute]) => [database.name, name, id, attribute.members.size + 1]),
    ),
  );
  return rowset([...DIMENSION, 'ATTRIBUTE_NAME', 'ATTRIBUTE_COUNT'], rows, restrictions);
}
