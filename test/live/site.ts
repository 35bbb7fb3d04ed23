// Where the suite runs: an XMLA endpoint, and a scratch SQL database that it reads. Both go with the test.
import { randomUUID } from 'node:crypto';
import { onTestFinished } from 'vitest';
import { keepSecret } from '../../src/common/secrets.ts';
import type { ServerConfig } from '../../src/config/settings.ts';
import { demoModel } from '../../src/sandbox/demo/model.ts';
import { startSandbox } from '../../src/sandbox/sandbox.ts';
import type { Switches } from '../../src/sandbox/switches.ts';
import type { Warehouse } from '../../src/warehouse/db.ts';
import { raw } from '../../src/warehouse/sql.ts';
import { shopTables } from '../support/shop.ts';
import { WAREHOUSES } from '../support/warehouses.ts';

const {
  CUBEKEEPER_LIVE_OLAP: OLAP,
  CUBEKEEPER_LIVE_USER: USER,
  CUBEKEEPER_LIVE_PASSWORD: PASSWORD,
  CUBEKEEPER_LIVE_OLEDB: OLEDB = '',
} = process.env;

export interface Site {
  label: string;
  server: ServerConfig;
  /** By which the server reaches the scratch SQL database. */
  connectionString?: string;
  warehouse: Warehouse;
  warehouseUrl: string;
  /** How long the server gets to notice a lost connection or a Cancel. */
  patienceMs: number;
}

const SOURCE = WAREHOUSES.find(({ name }) => name === 'SQL Server') ?? WAREHOUSES[0]!;

export async function scratchWarehouse() {
  const { warehouse, url, drop } = await SOURCE.create();
  onTestFinished(drop);
  return { warehouse, warehouseUrl: url };
}

async function scratchShop() {
  const scratch = await scratchWarehouse();
  for (const statement of shopTables(scratch.warehouse)) await scratch.warehouse.run(raw(statement));
  return scratch;
}

/** Only the simulator's address leaves this function, so no test can look inside it. */
export async function simulatedSite(switches: Partial<Switches> = {}): Promise<Site> {
  const scratch = await scratchShop();
  const basic = { user: 'live', password: randomUUID() };
  // The demo's database stands for the others that a real server holds.
  const sandbox = await startSandbox({ model: demoModel(), warehouse: scratch.warehouse, switches, basic });
  onTestFinished(() => sandbox.close());
  const server = { url: sandbox.url, auth: 'basic', ...basic } as const;
  return { ...scratch, server, label: `the simulator, reading ${SOURCE.name}`, patienceMs: 500 };
}

async function realSite(url: string): Promise<Site> {
  keepSecret(OLEDB);
  const scratch = await scratchShop();
  // Analysis Services pools its connections, and an open one would stop the DROP DATABASE.
  const evict = raw('ALTER DATABASE CURRENT SET SINGLE_USER WITH ROLLBACK IMMEDIATE');
  onTestFinished(async () => {
    await scratch.warehouse.run(evict);
  });
  const [row] = await scratch.warehouse.query<{ name: string }>(raw('SELECT DB_NAME() AS name'));
  return {
    ...scratch,
    server: USER ? { url, auth: 'basic', user: USER, password: PASSWORD } : { url, auth: 'anonymous' },
    // Of two values for one keyword, OLE DB takes the last.
    connectionString: `${OLEDB.replace(/[;\s]+$/, '')};Initial Catalog=${row!.name}`,
    label: new URL(url).host,
    patienceMs: 15_000,
  };
}

export const openSite = (): Promise<Site> => (OLAP ? realSite(OLAP) : simulatedSite());
