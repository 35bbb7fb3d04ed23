import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { jsonSchema } from '../../src/config/json-schema.ts';
import { databaseSchema, fileSchema } from '../../src/config/schema.ts';

it('ships a JSON Schema with the keys that the loader takes', () => {
  const shipped = JSON.parse(readFileSync(new URL('../../dist/cubekeeper.schema.json', import.meta.url), 'utf8'));
  expect(shipped).toEqual(jsonSchema());
  const database = shipped.properties.databases.additionalProperties;
  expect(Object.keys(shipped.properties)).toEqual(Object.keys(fileSchema.shape));
  expect(Object.keys(database.properties)).toEqual(Object.keys(databaseSchema.shape));
  const [rolling] = database.properties.measureGroups.anyOf[0].items.anyOf;
  expect(rolling).toMatchObject({ additionalProperties: false, required: ['name'] });
  expect(rolling.properties.partitions.properties.grain.anyOf[0].enum).toContain('month');
});
