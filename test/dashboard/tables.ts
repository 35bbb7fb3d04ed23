// Control tables that are filled directly, with no worker and no cube.
import { onTestFinished } from 'vitest';
import { startDashboard } from '../../src/dashboard/server.ts';
import { saveLedgers } from '../../src/ledger/group-ledger.ts';
import { groupKey, installGroups, noteOutcome } from '../../src/ledger/groups.ts';
import { logPassEnd, logPassStart } from '../../src/ledger/logs.ts';
import { migrate } from '../../src/ledger/migrations.ts';
import { newLedger } from '../../src/planning/ledger.ts';
import { DAY } from '../../src/planning/ranges.ts';
import { WAREHOUSES } from '../support/warehouses.ts';

export const HOSTILE = `<img src=x onerror="document.title='run'">\u001b[2J\u009b\n\u202e"\\ </script>`;

interface Sketch {
  name: string;
  cube?: string;
  kind?: string;
  staging?: string;
  records?: { name: string; from: number; to: number; rows: number }[];
  changeSets?: object[];
  warnings?: string[];
  error?: string;
}

export const days = (n: number, prefix = 'Day') =>
  Array.from({ length: n }, (_, i) => {
    const from = Date.UTC(2010, 0, 1) + i * DAY;
    return { name: `${prefix} ${i}`, from, to: from + DAY, rows: 1000 + ((i * 7919) % 900) + i };
  });

const CONTENTS = { rows: 0, checksum: '0', appends: 0, appendedRows: 0 };
const SETTINGS = { timeZone: 'UTC', verify: true, replaces: [], ignores: [], adopts: [] };

export function changeSet(range: object, failure?: string) {
  const tag = { keyId: 'sold_at', layout: 'day', label: '', ...range };
  const put = { tag, query: '', contents: CONTENTS, method: 'rebuild', reason: 'new partition' };
  return { id: 'u', puts: [put], drops: [], alone: false, failure };
}

export async function filled(sketches: Sketch[], kind = WAREHOUSES[0]!) {
  const { warehouse, url, drop } = await kind.create();
  onTestFinished(drop);
  await migrate(warehouse);
  const groups = sketches.map(({ name, cube = 'Sales', kind = 'rolling', staging }) => ({
    database: 'Shop',
    cube,
    name,
    settings: {
      ...SETTINGS,
      partitions: { kind, by: 'sold_at', grain: 'day', hash: 'id', count: 4 },
      staging,
    } as never,
  }));
  const keys = groups.map(groupKey);
  const ledgers = sketches.map(({ records = [], changeSets = [], warnings = [] }, i) => ({
    ...newLedger(keys[i]!),
    records: records.map((record) => ({ ...CONTENTS, stamp: '', ...record })),
    changeSets,
    planned: { epoch: 1, round: 1, warnings },
  }));
  await warehouse.transaction(async (tx) => {
    await installGroups(tx, ['Shop'], groups);
    await saveLedgers(tx, ledgers as never);
    await noteOutcome(tx, keys, undefined);
    for (const [i, { error }] of sketches.entries()) if (error) await noteOutcome(tx, [keys[i]!], error);
  });
  const sources = { warehouse, databases: ['Shop'], isPaused: async () => false };
  return {
    url,
    warehouse,
    keys,
    sources,
    logPass: async (workflowId: string, message?: string) => {
      await logPassStart(warehouse, { database: 'Shop', workflowId, runId: 'run-1' }, 1);
      await logPassEnd(warehouse, 'run-1', { status: message ? 'failed' : 'done', commits: 1, rowsLoaded: 9, message });
    },
    serve: async (port = 0) => {
      const temporalUi = { url: 'http://127.0.0.1:8233/', namespace: 'default' };
      const dashboard = await startDashboard(sources, { port, temporalUi });
      onTestFinished(() => dashboard.close());
      return dashboard;
    },
  };
}
