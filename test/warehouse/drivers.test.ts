import { describe, expect, it } from 'vitest';
import { withCancellation } from '../../src/common/cancellation.ts';
import { parseConnectionString } from '../../src/warehouse/dialects/mssql/connection-string.ts';
import { MSSQL } from '../../src/warehouse/dialects/mssql/dialect.ts';
import { openWarehouse } from '../../src/warehouse/open.ts';
import { raw, sql } from '../../src/warehouse/sql.ts';
import { findTable, insertRows, resolveTable } from '../../src/warehouse/tables.ts';
import { onEveryWarehouse, refusal } from './fixture.ts';

onEveryWarehouse('the driver', (f) => {
  it('returns the values that it was given, as the same types everywhere', async () => {
    const { types } = f.db.dialect;
    const table = await f.table(
      `i ${types.integer}, b ${types.bigint}, t ${types.text}, y ${types.boolean}, w ${types.instant}, n ${types.key}`,
    );
    const row = {
      i: -7,
      b: 2 ** 52,
      t: "'; -- $1 @p1 日本 \\",
      y: true,
      w: new Date('2026-03-29T01:59:59.997Z'),
      n: null,
    };
    await insertRows(f.db, table, [row]);
    expect(await f.db.query(sql`SELECT * FROM ${raw(table)} WHERE t = ${row.t}`)).toEqual([
      { ...row, b: String(row.b) },
    ]);
  });

  it('inserts more rows than fit one statement, and counts changed rows', async () => {
    const table = await f.table('id int, a int, b int');
    await insertRows(
      f.db,
      table,
      Array.from({ length: 1500 }, (_, id) => ({ id, a: 1, b: 2 })),
    );
    expect(await f.db.run(sql`DELETE FROM ${raw(table)} WHERE id >= ${100}`)).toBe(1400);
  });

  it('commits a transaction that returns, and rolls back one that fails', async () => {
    const table = await f.table('id int PRIMARY KEY');
    const insert = (...ids: number[]) =>
      f.db.transaction(async (tx) => {
        for (const id of ids) await insertRows(tx, table, [{ id }]);
      });
    await insert(1);
    await expect(insert(2, 1)).rejects.toThrow(/duplicate/i);
    expect(await f.numbers(`SELECT id FROM ${table}`)).toEqual([1]);
  });

  it('does not report a commit after an error that the work swallowed', async () => {
    const table = await f.table('id int PRIMARY KEY');
    const work = f.db.transaction(async (tx) => {
      await insertRows(tx, table, [{ id: 1 }]);
      await insertRows(tx, table, [{ id: 1 }]).catch(() => undefined);
    });
    await expect(work).rejects.toThrow(/abort/i);
    expect(await f.numbers(`SELECT id FROM ${table}`)).toEqual([]);
  });

  it('rolls back a transaction that is cancelled before its commit', async () => {
    const table = await f.table('id int');
    const controller = new AbortController();
    const work = withCancellation(controller.signal, () =>
      f.db.transaction(async (tx) => {
        await insertRows(tx, table, [{ id: 1 }]);
        controller.abort(new Error('cancelled'));
      }),
    );
    await expect(work).rejects.toThrow('cancelled');
    expect(await f.numbers(`SELECT id FROM ${table}`)).toEqual([]);
  });

  it('gives up a running statement when it is cancelled, and goes on working', async () => {
    const table = await f.table('id int', '1');
    const update = `UPDATE ${table} SET id = 1`;
    const holder = await f.begin();
    await holder.run(update);
    // DuckDB has no lock to wait for.
    const endless = raw(f.pick(update, update, 'SELECT MAX(hash(n)) FROM range(1000000000000000) AS r(n)'));
    const running = withCancellation(AbortSignal.timeout(500), () => f.db.query(endless));
    await expect(running.finally(holder.commit)).rejects.toThrow(/cancel|interrupt|abort/i);
    expect(await f.numbers(`SELECT id FROM ${table}`)).toEqual([1]);
  });

  it('lets one holder of a lock work at a time', async () => {
    const table = await f.table('id int', '0');
    const increment = () =>
      f.db.transaction(async (tx) => {
        const lock = tx.dialect.lock('counter');
        if (lock) await tx.run(lock);
        const [row] = await tx.query<{ id: number }>(raw(`SELECT id FROM ${table}`));
        await tx.run(sql`UPDATE ${raw(table)} SET id = ${row!.id + 1}`);
      });
    await Promise.all(Array.from({ length: 6 }, increment));
    expect(await f.numbers(`SELECT id FROM ${table}`)).toEqual([6]);
  });

  it('gives a column the same kind in a table as in a query', async () => {
    const kinds = {
      integer: 'bigint',
      decimal: 'decimal(9, 2)',
      float: 'real',
      text: 'varchar(9)',
      boolean: f.db.dialect.types.boolean,
      date: 'date',
      datetime: f.datetime,
      datetimeoffset: f.pick('datetimeoffset', 'timestamptz'),
      binary: f.pick('varbinary(9)', 'bytea'),
      other: 'time',
    };
    const name = await f.table(
      Object.values(kinds)
        .map((type, i) => `c${i} ${type}`)
        .join(),
    );
    for (const columns of [(await resolveTable(f.db, name)).columns, await f.db.columns(`SELECT * FROM ${name}`)]) {
      expect(columns.map((column) => column.kind)).toEqual(Object.keys(kinds));
    }
  });

  it('finds a table however its name is quoted, and suggests one for a mistyped name', async () => {
    const { dialect } = f.db;
    await f.run(dialect.createSchema('stage'), `CREATE TABLE stage.${dialect.quote('Order Lines')} (id int)`);
    for (const typed of ['stage.Order Lines', '[STAGE].[order lines]', '"stage" . "Order Lines"']) {
      expect(await f.numbers(`SELECT id FROM ${(await resolveTable(f.db, typed)).sql}`)).toEqual([]);
    }
    expect(await findTable(f.db, 'Order Lines')).toBeUndefined();
    await expect(resolveTable(f.db, 'stage.Order Line')).rejects.toMatchObject(refusal(/mean "stage.Order Lines"/i));
    await expect(resolveTable(f.db, 'other.stage.Orders')).rejects.toMatchObject(refusal(/names a database/));
  });
});

it('doubles a closing bracket in a SQL Server name', () => {
  expect(MSSQL.quote('a]; b')).toBe('[a]]; b]');
});

describe('the warehouse setting', () => {
  it("is read as Microsoft's tools write it", () => {
    expect(
      parseConnectionString('Server=db,1444;User Id=etl;Password="a;b=c";Trust Server Certificate=True'),
    ).toMatchObject({
      server: 'db',
      port: 1444,
      password: 'a;b=c',
      options: { trustServerCertificate: true },
    });
  });

  it.each([
    ['mssql://etl:secret@db/shop', /must be a SQL Server connection string/],
    ['Server=db;Integrated Security=SSPI', /cannot log in as the current user/],
    ['postgres://etl:sec/ret#@db/shop', /Percent-encode/],
    ['duckdb:', /names no file/],
  ])('is refused before any connection: %s', async (url, message) => {
    await expect(openWarehouse(url)).rejects.toMatchObject(refusal(message));
  });
});
