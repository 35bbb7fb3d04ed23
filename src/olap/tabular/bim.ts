import { z } from 'zod';
import { badInput } from '../../common/failure.ts';
import { FIRST_TMSL_LEVEL, levelRefusal } from '../limits.ts';
import type { DatabaseDefinition } from './definition.ts';

const text = z
  .union([z.string(), z.array(z.string())])
  .default('')
  .transform((value) => [value].flat().join('\n'));
const many = <T extends z.ZodRawShape>(shape: T): z.ZodDefault<z.ZodArray<z.ZodObject<T>>> =>
  z.array(z.object(shape)).default([]);
const name = z.string();
const optional = z.string().optional();

const modelShape = z.object({
  defaultMode: z.string().default('import'),
  dataSources: many({ name }),
  expressions: many({ name, expression: text }),
  tables: many({
    name,
    refreshPolicy: z.unknown().optional(),
    columns: many({ name, type: z.string().default('data'), dataType: z.string().default(''), sourceColumn: optional }),
    measures: many({ name, expression: text }),
    partitions: many({
      name,
      mode: optional,
      source: z.object({ type: z.string().default('query'), query: text, expression: text, dataSource: optional }),
      annotations: many({ name, value: text }),
    }),
  }),
  relationships: many({
    fromTable: name,
    fromColumn: name,
    fromCardinality: z.string().default('many'),
    toTable: name,
    toColumn: name,
    toCardinality: z.string().default('one'),
    isActive: z.boolean().default(true),
  }),
});
const databaseShape = z.object({
  name: z.string().default('SemanticModel'),
  compatibilityLevel: z.number(),
  model: modelShape,
});

type Script = Partial<Record<'create' | 'createOrReplace', { database?: unknown }>>;

/** A .bim file, or a TMSL script that creates a database. */
export function readBim(json: Script, file: string): DatabaseDefinition {
  const { data, error } = databaseShape.safeParse((json.createOrReplace ?? json.create)?.database ?? json);
  if (error) {
    const { path, message } = error.issues[0]!;
    throw badInput(
      `${file} defines no Tabular database (${path.join('.')}: ${message}). Take the project's .bim file.`,
    );
  }
  const { model } = data;
  if (data.compatibilityLevel < FIRST_TMSL_LEVEL) throw levelRefusal(data.name, data.compatibilityLevel);
  return {
    name: data.name,
    dataSources: model.dataSources.map((each) => each.name),
    expressions: new Map(model.expressions.map((each) => [each.name, each.expression])),
    tables: model.tables.map((table) => ({
      ...table,
      refreshPolicy: Boolean(table.refreshPolicy),
      columns: table.columns
        .filter((column) => column.type === 'data')
        .map((column) => ({ ...column, sourceColumn: column.sourceColumn ?? column.name })),
      partitions: table.partitions.map(({ source: { type, query, expression, dataSource }, ...partition }) => ({
        ...partition,
        effectiveMode: partition.mode && partition.mode !== 'default' ? partition.mode : model.defaultMode,
        source: { type, text: query || expression, dataSource },
        ready: false,
        refreshed: '',
      })),
    })),
    relationships: model.relationships.map((each) => ({
      from: { table: each.fromTable, column: each.fromColumn, one: each.fromCardinality === 'one' },
      to: { table: each.toTable, column: each.toColumn, one: each.toCardinality === 'one' },
      active: each.isActive,
    })),
  };
}
