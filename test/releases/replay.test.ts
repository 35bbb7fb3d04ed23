import { readdirSync, readFileSync } from 'node:fs';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { WORKFLOW_BUNDLE } from '../../src/worker.ts';

const FOLDER = new URL('./', import.meta.url);
const files = readdirSync(FOLDER, { recursive: true, encoding: 'utf8' }).filter((file) =>
  /histories.+json$/.test(file),
);
const texts = files.map((file) => readFileSync(new URL(file, FOLDER), 'utf8'));

test('there are recorded histories of every workflow, and they name no machine', () => {
  for (const type of ['masterRefresh', 'refreshMeasureGroup', 'databaseKeeper', 'processRequest'])
    expect(files.join()).toContain(type);
  expect(texts.filter((text) => /\d@\w|node_modules|file:\/\//.test(text))).toHaveLength(0);
});

test('every recorded history replays with the built bundle', async () => {
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const histories = texts.map((text) => JSON.parse(text));
  const outcomes: string[] = [];
  for await (const { error } of Worker.runReplayHistories(
    { workflowBundle: { codePath: WORKFLOW_BUNDLE } },
    histories,
  )) {
    outcomes.push(`${files[outcomes.length]}: ${error?.message ?? 'replayed'}`);
  }
  expect(outcomes).toEqual(files.map((file) => `${file}: replayed`));
});
