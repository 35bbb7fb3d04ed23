import pg from 'pg';
import { interruptible } from '../../../common/cancellation.ts';
import { badInput } from '../../../common/failure.ts';
import { keepSecret } from '../../../common/secrets.ts';
import type { Warehouse } from '../../db.ts';
import { classifyColumn } from '../column-types.ts';
import { dbOver, type Execute, POOL_SIZE, transactionOn, warehouseOver } from '../driver.ts';
import { POSTGRES } from './dialect.ts';

/** `backendPid` is the server's process for the connection. It is set once the session has been set up. */
type Connection = pg.PoolClient & { backendPid?: number };

const { builtins } = pg.types;
const TYPE_NAMES = new Map<number, string>(Object.entries(builtins).map(([name, id]) => [id, name]));
// The time-out frees the locks of a worker that froze inside a transaction.
const SESSION = `SET TimeZone = 'UTC'; SET DateStyle = ISO; SET extra_float_digits = 3;
  SET idle_in_transaction_session_timeout = '60s'; SELECT pg_backend_pid() AS pid`;
const ignore = (): void => undefined;

export function openDriver(url: string): Warehouse {
  const config = {
    connectionString: url,
    fallback_application_name: 'cubekeeper',
    connectionTimeoutMillis: 30_000,
    keepAlive: true,
    types: zonelessAsUtc(),
  };
  keepSecret(readPassword(config));
  // A broken connection fails its next statement. Without listeners it would end the process.
  const pool = new pg.Pool({ ...config, max: POOL_SIZE }).on('error', ignore);
  pool.on('connect', (client) => client.on('error', ignore));

  /** On a connection of its own, because the pool may be full. */
  async function cancel(pid: number | undefined): Promise<void> {
    const client = new pg.Client(config).on('error', ignore);
    try {
      await client.connect();
      await client.query('SELECT pg_cancel_backend($1)', [pid]);
    } finally {
      await client.end();
    }
  }

  async function connected<T>(work: (execute: Execute) => Promise<T>): Promise<T> {
    const client: Connection = await pool.connect();
    // A late cancel would hit the next borrower, so a cancelled connection is not reused.
    let cancelled = false;
    const stop = (): void => {
      cancelled = true;
      cancel(client.backendPid).catch(ignore);
    };
    try {
      client.backendPid ??= last(await client.query(SESSION)).rows[0].pid;
      return await work(async (statement) => {
        const { text, values } = statement.render((position) => `$${position}`);
        const bound = values.map((value) => (value instanceof Date ? value.toISOString() : value));
        const { rows, rowCount, fields } = last(await interruptible(() => client.query(text, bound), stop));
        return {
          rows,
          changed: rowCount ?? 0,
          columns: () => fields.map((field) => classifyColumn(field.name, TYPE_NAMES.get(field.dataTypeID) ?? 'other')),
        };
      });
    } finally {
      client.release(cancelled);
    }
  }

  return warehouseOver(POSTGRES, {
    execute: (statement) => connected((execute) => execute(statement)),
    // A statement that follows a lock has to see what the lock's last holder wrote, whatever the server's default.
    transaction: (work) =>
      connected((execute) => transactionOn(dbOver(POSTGRES, execute), 'BEGIN ISOLATION LEVEL READ COMMITTED', work)),
    close: async () => (pool.ending ? undefined : pool.end()),
  });
}

const last = (results: pg.QueryResult | pg.QueryResult[]): pg.QueryResult => [results].flat().at(-1)!;

function readPassword(config: pg.ClientConfig): string | undefined {
  try {
    return new pg.Client(config).password;
  } catch (error) {
    if (!(error instanceof TypeError || error instanceof URIError)) throw error;
    throw badInput('The warehouse is not a valid postgres:// URL. Percent-encode any / ? # or % in its password.');
  }
}

/** Reads dates and zoneless timestamps as UTC. By default the driver reads them in the worker's own zone. */
function zonelessAsUtc(): pg.CustomTypesConfig {
  const types = new pg.TypeOverrides();
  const withOffset = pg.types.getTypeParser(builtins.TIMESTAMPTZ);
  types.setTypeParser(builtins.TIMESTAMP, (text) => withOffset(text.replace(/:[\d.]+(?= BC$|$)/, '$&+00')));
  types.setTypeParser(builtins.DATE, (text) => withOffset(text.replace(/^\d\S+/, '$& 00:00:00+00')));
  return types;
}
