import { expect, it } from 'vitest';
import type { Db } from '../../src/warehouse/db.ts';
import { moveRows } from '../../src/warehouse/move.ts';
import { raw } from '../../src/warehouse/sql.ts';
import { countStaged } from '../../src/warehouse/staging.ts';
import { resolveTable } from '../../src/warehouse/tables.ts';
import { onEveryWarehouse } from './fixture.ts';

onEveryWarehouse('rows left in staging', (f) => {
  const ids = (table: string) => f.numbers(`SELECT id FROM ${table}`);
  const busy = (table: string) => ({ kind: 'Busy', transient: true, message: expect.stringContaining(`.${table} `) });
  async function staged(...rows: string[]) {
    const [history, staging] = [await f.table('id int'), await f.table('id int PRIMARY KEY', ...rows)];
    const tables = { staging: await resolveTable(f.db, staging), history: await resolveTable(f.db, history) };
    const moveIn = (tx: Db, cap = 9) => moveRows(tx, { ...tables, copyName: `${staging}_${Math.random()}`, cap });
    const move = (cap?: number) => f.db.transaction((tx) => moveIn(tx, cap));
    return { history, staging, move, moveIn, count: () => countStaged(f.db, tables.staging) };
  }

  it('are reported when the cap is reached', async () => {
    const { move } = await staged('1', '2', '3');
    expect(await move(2)).toMatchObject({ rows: 2, partial: true });
    expect(await move(2)).toMatchObject({ rows: 1, partial: false });
    expect(await move(2)).toMatchObject({ rows: 0, partial: false });
  });

  if (f.dialect === 'duckdb') return;

  it('do not include uncommitted ones', async () => {
    const { staging, move } = await staged('1');
    const etl = await f.begin();
    await etl.run(`INSERT INTO ${staging} VALUES (2)`);
    const moves = async () => [await move(), await move()];
    expect(await moves().finally(etl.commit)).toMatchObject([
      { rows: 1, partial: false },
      { rows: 0, partial: false },
    ]);
  });

  it('make the count and the move busy while the table is locked', async () => {
    const { history, staging, move, count } = await staged('1');
    const etl = await f.begin();
    await etl.run(`TRUNCATE TABLE ${staging}; INSERT INTO ${staging} VALUES (2)`);
    const during = await Promise.allSettled([count(), move()]).finally(etl.commit);
    expect(during).toMatchObject([{ reason: busy(staging) }, { reason: busy(staging) }]);
    expect([await ids(history), await ids(staging)]).toEqual([[], [2]]);
    expect(await move()).toMatchObject({ rows: 1, partial: false });
  });

  it('make the move busy while all of them are locked', async () => {
    const { history, staging, move } = await staged('1', '2');
    const etl = await f.begin();
    await etl.run(`UPDATE ${staging} ${f.pick('WITH (TABLOCK)', '')} SET id = id`);
    await expect(move().finally(etl.commit)).rejects.toMatchObject(busy(staging));
    expect([await ids(history), await ids(staging)]).toEqual([[], [1, 2]]);
  });

  it("leave the rest of the move's transaction without a lock time-out", async () => {
    const { moveIn } = await staged('1');
    const setting = raw(f.pick('SELECT @@LOCK_TIMEOUT AS wait', 'SHOW lock_timeout'));
    await f.db.transaction(async (tx) => {
      const before = await tx.query(setting);
      await moveIn(tx);
      expect(await tx.query(setting)).toEqual(before);
    });
  });

  if (f.dialect === 'postgres') {
    it('are reported when only some were locked', async () => {
      const { history, staging, move } = await staged('1', '2');
      const etl = await f.begin();
      await etl.run(`SELECT FROM ${staging} WHERE id = 1 FOR SHARE`);
      expect(await move().finally(etl.commit)).toMatchObject({ rows: 1, partial: true });
      expect([await ids(history), await ids(staging)]).toEqual([[2], [1]]);
      expect(await move()).toMatchObject({ rows: 1, partial: false });
    });

    it('make the move busy while the table can be read but not changed', async () => {
      const { staging, move, count } = await staged('1');
      const etl = await f.begin();
      await etl.run(`LOCK TABLE ${staging} IN SHARE MODE`);
      const during = await Promise.allSettled([count(), move()]).finally(etl.commit);
      expect(during).toMatchObject([{ value: 1 }, { reason: busy(staging) }]);
    });
  }
});
