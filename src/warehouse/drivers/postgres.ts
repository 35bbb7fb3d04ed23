import pg from 'pg';
import { interruptible } from '../../common/cancellation.ts';
import { badInput } from '../../common/failure.ts';
import { keepSecret } from '../../common/secrets.ts';
import { classifyColumn } from '../column-types.ts';
import type { Warehouse } from '../db.ts';
import { POSTGRES } from '../dialect.ts';
import type { Sql } from '../sql.ts';
import { dbOver, POOL_SIZE, type Result, transactionOn } from './driver.ts';

type Execute = (statement: Sql) => Promise<Result>;

const { builtins } = pg.types;
const TYPE_NAMES = new Map<number, string>(Object.entries(builtins).map(([name, id]) => [id, name]));
// The time-out frees the locks of a worker that froze inside a transaction.
const SESSION = `SET TimeZone = 'UTC'; SET DateStyle = ISO; SET extra_float_digits = 3;
  SET idle_in_transaction_session_timeout = '60s'; SELECT pg_backend_pid() AS pid`;
const ignore = (): void => undefined;

export function openPostgres(url: string): Warehouse {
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
  const backends = new WeakMap<pg.PoolClient, number>();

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
    const client = await pool.connect();
    // A late cancel would hit the next borrower, so a cancelled connection is not reused.
    let cancelled = false;
    const stop = (): void => {
      cancelled = true;
      cancel(backends.get(client)).catch(ignore);
    };
    try {
      if (!backends.has(client)) backends.set(client, last(await client.query(SESSION)).rows[0].pid);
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

  return {
    ...dbOver(POSTGRES, (statement) => connected((execute) => execute(statement))),
    // A statement that follows a lock has to see what the lock's last holder wrote, whatever the server's default.
    transaction: (work) =>
      connected((execute) => transactionOn(dbOver(POSTGRES, execute), 'BEGIN ISOLATION LEVEL READ COMMITTED', work)),
    close: async () => (pool.ending ? undefined : pool.end()),
  };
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

/** By default the driver reads them in the worker's own zone. */
function zonelessAsUtc(): pg.CustomTypesConfig {
  const types = new pg.TypeOverrides();
  const withOffset = pg.types.getTypeParser(builtins.TIMESTAMPTZ);
  types.setTypeParser(builtins.TIMESTAMP, (text) => withOffset(text.replace(/:[\d.]+(?= BC$|$)/, '$&+00')));
  types.setTypeParser(builtins.DATE, (text) => withOffset(text.replace(/^\d\S+/, '$& 00:00:00+00')));
  return types;
}
