import { z } from 'zod';
import { metadataError, type ServerError } from '../xmla/errors.ts';

export const ddlError = (text: string): ServerError => metadataError(`The JSON DDL request failed: ${text}`);

/** Long text may come as an array of lines. */
const lines = z.union([z.string(), z.array(z.string()).transform((each) => each.join('\n'))]);
const name = z.string().trim().min(1);
const annotations = z.array(z.strictObject({ name, value: lines.optional(), modifiedTime: z.string().optional() }));
const listOf = <T extends z.ZodType>(item: T): z.ZodDefault<z.ZodArray<T>> => z.array(item).default([]);

export const MODES = ['import', 'directQuery', 'default', 'push', 'dual', 'directLake'] as const;

const query = z.strictObject({
  type: z.literal('query').default('query'),
  query: lines.optional(),
  dataSource: name.optional(),
});
const formula = z.strictObject({ type: z.enum(['m', 'calculated']), expression: lines.optional() });
const foreign = z.object({ type: z.enum(['none', 'entity', 'policyRange', 'calculationGroup', 'inferred']) });
const source = z.union([query, formula, foreign]);

const partition = z.strictObject({
  name: name.max(100),
  description: lines.optional(),
  mode: z.enum(MODES).default('default'),
  dataView: z.enum(['full', 'sample', 'default']).default('default'),
  queryGroup: z.string().optional(),
  source: source.default({ type: 'none' }),
  annotations: annotations.default([]),
});

const column = z.object({
  name,
  type: z.enum(['data', 'calculated', 'rowNumber', 'calculatedTableColumn']).default('data'),
  dataType: z.string().default('automatic'),
  sourceColumn: z.string().optional(),
  expression: lines.optional(),
  isKey: z.boolean().default(false),
});

const table = z.object({
  name,
  dataCategory: z.string().optional(),
  isHidden: z.boolean().default(false),
  columns: listOf(column),
  measures: listOf(z.object({ name, expression: lines.default('') })),
  partitions: listOf(z.object(partition.shape)),
  annotations: annotations.default([]),
  refreshPolicy: z.object({ sourceExpression: lines.optional() }).optional(),
  calculationGroup: z.object({}).optional(),
});

const relationship = z.object({
  name,
  fromTable: name,
  fromColumn: name,
  fromCardinality: z.enum(['one', 'many']).default('many'),
  toTable: name,
  toColumn: name,
  toCardinality: z.enum(['one', 'many']).default('one'),
  isActive: z.boolean().default(true),
});

const dataSource = z.object({
  name,
  type: z.enum(['provider', 'structured']).default('provider'),
  connectionString: z.string().optional(),
  connectionDetails: z.unknown().optional(),
});

/** A .bim holds much that has no bearing on loading, so here alone unknown properties are passed over. */
export const BIM = z.object({
  name: name.default('SemanticModel'),
  id: name.optional(),
  compatibilityLevel: z.int().min(1200),
  model: z.object({
    culture: z.string().optional(),
    defaultMode: z.enum(MODES).default('import'),
    dataSources: listOf(dataSource),
    expressions: listOf(z.object({ name, expression: lines.default('') })),
    tables: listOf(table),
    relationships: listOf(relationship),
    annotations: annotations.default([]),
  }),
});

const tablePath = z.strictObject({ database: name, table: name });
const partitionPath = tablePath.extend({ partition: name });
const path = partitionPath.partial({ table: true, partition: true });
const override = z.strictObject({ originalObject: partitionPath, source: z.union([query, formula]) });
const replacement = z.strictObject({ object: partitionPath, partition });

const OPERATIONS = {
  create: z.strictObject({ parentObject: tablePath, partition }),
  createOrReplace: replacement,
  alter: replacement,
  delete: z.strictObject({ object: partitionPath }),
  mergePartitions: z.strictObject({ target: partitionPath, sources: z.array(name).min(1) }),
  refresh: z.strictObject({
    type: z.enum(['full', 'dataOnly', 'calculate', 'automatic', 'clearValues', 'add']),
    objects: z.array(path).min(1),
    overrides: listOf(z.strictObject({ scope: path.optional(), partitions: listOf(override) })),
  }),
};

const single = (command: object): boolean => Object.keys(command).length === 1;
const operation = z.strictObject(OPERATIONS).partial();
const sequence = z.strictObject({
  maxParallelism: z.int().positive().optional(),
  operations: z.array(operation.refine(single, 'Expected exactly one command')),
});
export const COMMAND = operation
  .extend({ sequence: sequence.optional() })
  .refine(single, 'Expected exactly one command');

export type Bim = z.infer<typeof BIM>;
export type Source = z.infer<typeof source>;
export type PartitionDefinition = z.infer<typeof partition>;
export type Path = z.infer<typeof path>;
export type Operation = z.infer<typeof operation>;
export type Refresh = z.infer<typeof OPERATIONS.refresh>;

export function readJson<T>(schema: z.ZodType<T>, text: string, refuse: (cause: string) => Error): T {
  let json: unknown;
  try {
    json = JSON.parse(text.trim());
  } catch (error) {
    throw refuse(`${(error as Error).message}.`);
  }
  const result = schema.safeParse(json);
  if (result.success) return result.data;
  const issue = result.error.issues[0]!;
  throw refuse(`${issue.message}. Check path '${issue.path.join('.')}'.`);
}
