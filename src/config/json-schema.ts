import { z } from 'zod';
import { databaseSchema, fileSchema, groupSchema } from './schema.ts';

/** The file's shape for editors, made from the schemas that load it. The build writes it into the package. */
export function jsonSchema(): object {
  const group = z.union([
    groupSchema({}),
    groupSchema({ partitions: { hash: '' } }),
    groupSchema({ partitions: 'listed' }),
  ]);
  const database = databaseSchema.extend({ measureGroups: z.array(group) });
  return z.toJSONSchema(fileSchema.extend({ databases: z.record(z.string(), database) }), {
    target: 'draft-7',
    io: 'input',
    unrepresentable: 'any',
    override({ jsonSchema: node }) {
      // A list of one may be written without its brackets.
      if (node.type !== 'array') return;
      node.anyOf = [{ type: 'array', items: node.items }, node.items as typeof node];
      delete node.type;
      delete node.items;
    },
  });
}
