import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { chunks } from '../../src/common/collections.ts';
import { COMMANDS_FOLDER } from '../olap/record.ts';
import { read, schemaErrors } from './corpus.ts';

it('finds every command that the other tests sent valid, just as it was sent', () => {
  const names = existsSync(COMMANDS_FOLDER) ? readdirSync(COMMANDS_FOLDER) : [];
  const files = names.filter((name) => name.endsWith('.xml')).map((name) => join(COMMANDS_FOLDER, name));
  expect(files.length, 'No commands are recorded. Run "npm test" first.').toBeGreaterThan(0);
  expect(chunks(files, 500).flatMap((some) => schemaErrors(some))).toEqual([]);
});

it("passes Microsoft's example, and fails it with one name misspelled", () => {
  const example = read('commands', 'docs-mergepartitions.xmla');
  expect(schemaErrors(example)).toEqual([]);
  expect(schemaErrors(example.replaceAll('PartitionID', 'PartitionId')).join()).toContain('PartitionId');
});
