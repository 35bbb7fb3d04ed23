import { expect, test } from 'vitest';
import { classify } from '../../src/common/classify.ts';
import type { Dialect } from '../../src/warehouse/dialect.ts';
import { warehouseOver } from '../../src/warehouse/dialects/driver.ts';
import { DUCKDB } from '../../src/warehouse/dialects/duckdb/dialect.ts';
import { MSSQL } from '../../src/warehouse/dialects/mssql/dialect.ts';
import { POSTGRES } from '../../src/warehouse/dialects/postgres/dialect.ts';
import { raw } from '../../src/warehouse/sql.ts';

const failing = (dialect: Dialect, error: Error) => {
  const fail = () => Promise.reject(error);
  return warehouseOver(dialect, { execute: fail, transaction: fail, close: async () => undefined });
};

test.each<[string, Dialect, object, string]>([
  ['deadlock victim', MSSQL, { code: 'EREQUEST', number: 1205 }, 'Busy'],
  ['lock refused', MSSQL, { code: 'EREQUEST', number: 51222 }, 'Busy'],
  ['socket hang up', MSSQL, { code: 'ESOCKET' }, 'Unreachable'],
  ['operation timed out for an unknown reason', MSSQL, {}, 'Unreachable'],
  ['deadlock detected', POSTGRES, { code: '40P01' }, 'Busy'],
  ['shutting down', POSTGRES, { code: '57P01' }, 'Unreachable'],
  ['Connection terminated unexpectedly', POSTGRES, {}, 'Unreachable'],
  ['TransactionContext Error: Conflict on update', DUCKDB, {}, 'Busy'],
])('a driver reports "%s" as worth retrying', async (message, dialect, fields, kind) => {
  const db = failing(dialect, Object.assign(new Error(message), fields));
  await expect(db.run(raw('SELECT 1'))).rejects.toMatchObject({ kind, message });
  await expect(db.transaction(async () => 1)).rejects.toMatchObject({ kind, message });
});

test('the first of several errors can be the one worth retrying', async () => {
  const error = Object.assign(new Error('Ended.'), { precedingErrors: [{ number: 40613, message: 'Unavailable.' }] });
  const running = failing(MSSQL, error).run(raw('SELECT 1'));
  await expect(running).rejects.toMatchObject({ kind: 'Unreachable', message: 'Unavailable. Ended.' });
});

test('any other error is thrown as it is, and is permanent', async () => {
  const error = Object.assign(new Error('syntax error'), { code: '42601' });
  await expect(failing(POSTGRES, error).run(raw('SELECT 1'))).rejects.toBe(error);
  expect(classify(error).kind).toBe('Failed');
});
