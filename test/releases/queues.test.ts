import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { queuesInLog } from '../../src/ledger/installation.ts';
import { logPassStart } from '../../src/ledger/logs.ts';
import { migrate } from '../../src/ledger/migrations.ts';
import { openWarehouse } from '../../src/warehouse/open.ts';

test.each([
  ['cubekeeper', 'Shop'],
  ['cubekeeper', 'Sales-audit'],
  ['cube-refresh-prod', 'DW-manual-entries'],
])("format 1's pass IDs tell the task queue %s from the database %s", async (queue, database) => {
  const warehouse = await openWarehouse('duckdb::memory:');
  onTestFinished(() => warehouse.close());
  await migrate(warehouse);
  const ids = [
    `${queue}-refresh-${database}-2026-03-10T11:30:00Z`,
    `${queue}-audit-${database}-2026-03-10T03:00:00Z`,
    `${queue}-keeper-${database.toLowerCase()}-requests-25b6abf06c2e-1`,
    `${queue}-manual-${randomUUID()}`,
    `${queue}-manual-${randomUUID()}/${database}`,
  ];
  const queuesAfter = async (workflowId: string) => {
    await logPassStart(warehouse, { database, workflowId, runId: randomUUID() }, 1);
    return [...(await queuesInLog(warehouse, database))];
  };
  // An ID that someone typed in the Temporal UI names no queue.
  expect(await queuesAfter('month-end-refresh-2')).toEqual([]);
  for (const id of ids) expect(await queuesAfter(id), id).toEqual([queue]);
});
