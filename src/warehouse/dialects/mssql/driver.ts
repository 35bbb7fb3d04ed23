import mssql from 'mssql';
import pLimit from 'p-limit';
import { interruptible } from '../../../common/cancellation.ts';
import { Failure } from '../../../common/failure.ts';
import type { Warehouse } from '../../db.ts';
import type { Sql, Value } from '../../sql.ts';
import { classifyColumn } from '../column-types.ts';
import { dbOver, POOL_SIZE, type Result, settle, warehouseOver } from '../driver.ts';
import { parseConnectionString } from './connection-string.ts';
import { MSSQL } from './dialect.ts';

export function openDriver(connectionString: string): Warehouse {
  const config = parseConnectionString(connectionString);
  const pool = new mssql.ConnectionPool({
    ...config,
    requestTimeout: 0,
    pool: { ...config.pool, max: POOL_SIZE },
    options: { ...config.options, abortTransactionOnError: true, useUTC: true },
  });
  // A broken connection fails its next statement. Without a listener it would end the process.
  pool.on('error', () => undefined);
  let closed = false;
  let connecting: Promise<unknown> | undefined;
  const connected = async (): Promise<mssql.ConnectionPool> => {
    if (closed) throw new Error('The warehouse is closed.');
    await (connecting = pool.connect().catch(explainCertificate));
    return pool;
  };

  return warehouseOver(MSSQL, {
    execute: async (statement) => execute((await connected()).request(), statement),
    async transaction(work) {
      const transaction = (await connected()).transaction();
      await transaction.begin(mssql.ISOLATION_LEVEL.READ_COMMITTED);
      // The driver refuses a statement, or a rollback, while another is running on the connection.
      const inTurn = pLimit(1);
      const tx = dbOver(MSSQL, (statement) => inTurn(() => execute(transaction.request(), statement)));
      return settle(() => work(tx), {
        commit: () => inTurn(() => transaction.commit()),
        rollback: () => inTurn(() => transaction.rollback()),
      });
    },
    async close() {
      closed = true;
      await connecting?.catch(() => undefined);
      await pool.close();
    },
  });
}

/** The driver reports an untrusted certificate as a network error, which would be retried without end. */
function explainCertificate(error: Error): never {
  if (!/self.signed certificate|unable to (verify the first|get local issuer) certificate/i.test(error.message))
    throw error;
  throw new Failure(
    'Failed',
    `${error.message}. Name the PEM file of the warehouse's authority in NODE_EXTRA_CA_CERTS, ` +
      'or add Trust Server Certificate=True to its connection string.',
  );
}

async function execute(request: mssql.Request, statement: Sql): Promise<Result> {
  const { text, values } = statement.render((position) => `@p${position}`);
  values.forEach((value, i) => request.input(`p${i + 1}`, chooseType(value), value));
  // query() runs inside sp_executesql, whose temporary tables end with it.
  const send = (): Promise<mssql.IResult<unknown>> => (values.length > 0 ? request.query(text) : request.batch(text));
  const { recordsets, rowsAffected } = await interruptible(send, () => request.cancel());
  const rows = (recordsets as mssql.IRecordSet<unknown>[]).at(-1);
  return {
    rows: rows ?? [],
    changed: rowsAffected.at(-1) ?? 0,
    columns: () =>
      Object.values(rows?.columns ?? {})
        .sort((a, b) => a.index - b.index)
        .map(({ name, type }) =>
          classifyColumn(name, (type as { declaration?: string } | undefined)?.declaration ?? 'other'),
        ),
  };
}

function chooseType(value: Value): mssql.ISqlType {
  if (value instanceof Date) return mssql.DateTime2(3);
  if (typeof value === 'boolean') return mssql.Bit();
  if (typeof value === 'number') return Number.isSafeInteger(value) ? mssql.BigInt() : mssql.Float();
  return mssql.NVarChar(mssql.MAX);
}
