import { expect, test } from 'vitest';
import { demoModel } from '../../src/sandbox/demo/model.ts';
import { createDemoTables } from '../../src/sandbox/demo/tables.ts';
import { startSandbox } from '../../src/sandbox/sandbox.ts';
import { scratchWarehouse } from './site.ts';

test("the demo's tables are created once, and its model loads from them", async ({ onTestFinished }) => {
  const { warehouse } = await scratchWarehouse();
  await createDemoTables(warehouse);
  await createDemoTables(warehouse);
  const sandbox = await startSandbox({ model: demoModel(), warehouse });
  onTestFinished(() => sandbox.close());
  await sandbox.processAll();
  expect(await sandbox.execute('<Statement>SELECT [Measures].[Orders Count] ON 0 FROM [Sales]</Statement>')).toContain(
    '>3000</Value>',
  );
});
