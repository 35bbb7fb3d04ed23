import { expect, it } from 'vitest';
import { combine } from '../../src/planning/fingerprint.ts';
import { END, EVERYTHING, point, UNDATED } from '../../src/planning/ranges.ts';
import { dropCopy, moveRows, rangesTouched } from '../../src/warehouse/move.ts';
import { openSource } from '../../src/warehouse/source.ts';
import { raw } from '../../src/warehouse/sql.ts';
import { findTable } from '../../src/warehouse/tables.ts';
import { between, onEveryWarehouse, refusal, rolling, single } from './fixture.ts';

onEveryWarehouse('the move', (f) => {
  const COLUMNS = `id int, sold ${f.datetime}`;
  const rows = (...ids: number[]) => ids.map((id) => `${id}, '2026-01-0${(id % 9) + 1}T10:00:00'`);
  const ids = (table: string | undefined) => f.numbers(`SELECT id FROM ${table}`);
  async function staged(staged: string[], historyColumns = COLUMNS, stagingColumns = COLUMNS) {
    const [history, staging] = [await f.table(historyColumns), await f.table(stagingColumns, ...staged)];
    return { history, staging, source: await openSource(f.db, rolling(history, { staging })) };
  }

  it('takes at most the cap, and the rest next time, duplicates included', async () => {
    const { history, staging, source } = await staged(rows(1, 1, 1, 2, 3));
    expect(await source.stagedRows()).toBe(5);
    const first = await f.move(source, 2);
    expect(first).toMatchObject({ rows: 2, faithful: true });
    expect(await ids(first.copy)).toEqual(await ids(history));
    expect((await f.move(source)).rows).toBe(3);
    expect([await ids(history), await ids(staging)]).toEqual([[1, 1, 1, 2, 3], []]);
  });

  it('makes no table for an empty staging table, and drops a copy only if there is one', async () => {
    const { staging, source } = await staged([]);
    const move = { staging: source.staging!, history: source.table, copyName: `it's a "copy"`, cap: 9 };
    const copy = () => findTable(f.db, `cubekeeper.${f.db.dialect.quote(move.copyName)}`);
    expect(await f.db.transaction((tx) => moveRows(tx, move))).toEqual({ rows: 0, faithful: true, partial: false });
    expect(await copy()).toBeUndefined();
    await dropCopy(f.db, move.copyName);
    await f.insert(staging, ...rows(1));
    await f.db.transaction((tx) => moveRows(tx, move));
    expect(await copy()).toBeDefined();
    await dropCopy(f.db, move.copyName);
    expect(await copy()).toBeUndefined();
  });

  it('is undone with the transaction', async () => {
    const { history, staging, source } = await staged(rows(1, 2));
    const failing = f.db.transaction(async (tx) => {
      await moveRows(tx, { staging: source.staging!, history: source.table, copyName: 'undone', cap: 9 });
      throw new Error('lost the epoch');
    });
    await expect(failing).rejects.toThrow('lost the epoch');
    expect([await ids(history), await ids(staging)]).toEqual([[], [1, 2]]);
    expect(await findTable(f.db, 'cubekeeper.undone')).toBeUndefined();
    expect((await f.move(source)).rows).toBe(2);
  });

  it('loses no row that a foreign key refuses, and moves it once its parent exists', async () => {
    const parent = await f.table('id int PRIMARY KEY', '1');
    const { history, staging, source } = await staged(
      rows(1, 2),
      `id int REFERENCES ${parent} (id), sold ${f.datetime}`,
    );
    await expect(f.move(source)).rejects.toThrow(/foreign key/i);
    expect([await ids(history), await ids(staging)]).toEqual([[], [1, 2]]);
    await f.insert(parent, '2');
    expect(await f.move(source)).toMatchObject({ rows: 2, faithful: true });
  });

  it('copies rows as history stored them: numbered, computed, defaulted and converted', async () => {
    const { before, column } = f.db.dialect.identity('numbered');
    await f.run(...before);
    const twice = f.pick(
      'twice AS (amount * 2), version rowversion',
      'twice numeric GENERATED ALWAYS AS (amount * 2) STORED',
      'twice AS (amount * 2)',
    );
    const { history, source } = await staged(
      ["1.25, '2026-01-01T00:00:00'", "2, '2026-01-02T00:00:00'"],
      `id ${column}, sold date, amount decimal(9, 2), origin int NOT NULL DEFAULT 7, ${twice}`,
      `AMOUNT decimal(12, 4), sold ${f.datetime}`,
    );
    const { copy, faithful } = await f.move(source);
    const read = (table: string | undefined) => f.db.query(raw(`SELECT * FROM ${table} ORDER BY id`));
    expect(await read(copy)).toEqual(await read(history));
    expect(await f.numbers(`SELECT twice FROM ${copy}`, 'twice')).toEqual([2.5, 4]);
    expect(await source.survey([EVERYTHING], END, copy)).toEqual(await source.survey([EVERYTHING], END));
    expect(faithful).toBe(true);
  });

  it('adds to the fingerprint of the table just that of the copy', async () => {
    const { staging, source } = await staged(rows(1, 2, 3));
    await f.move(source);
    const before = await source.survey([EVERYTHING], END);
    await f.insert(staging, ...rows(1, 4), '5, NULL');
    const { copy } = await f.move(source);
    const added = await source.survey([EVERYTHING], -END, copy);
    expect(combine([...before, ...added])).toEqual(combine(await source.survey([EVERYTHING], END)));
    expect(await f.numbers(source.sealedQueryFor(copy!, between('2026-01-01', '2026-01-03')))).toEqual([1]);
  });

  it('moves every row once while writers keep inserting', async () => {
    const { history, staging, source } = await staged([]);
    const all = Array.from({ length: 120 }, (_, id) => id);
    let writing = true;
    const writers = Promise.all(
      [0, 1, 2].map(async (writer) => {
        for (const id of all.filter((each) => each % 3 === writer)) await f.insert(staging, ...rows(id));
      }),
    ).finally(() => (writing = false));
    const copied: number[] = [];
    while (writing || (await source.stagedRows()) > 0) {
      const { copy } = await f.move(source, 17);
      if (copy) copied.push(...(await ids(copy)));
    }
    await writers;
    expect([await ids(history), copied.sort((a, b) => a - b)]).toEqual([all, all]);
  });

  it("tells each group the days it touched, and survives another group's wrong settings", async () => {
    const columns = `${COLUMNS}, period int, note varchar(9)`;
    const { history, source } = await staged(
      ['01T00:00:00', '02T23:59:59.997', '09T12:00:00']
        .map((time) => `1, '2026-01-${time}', 202601, 'x'`)
        .concat("2, NULL, 202613, 'x'"),
      columns,
      columns,
    );
    await f.db.transaction(async (tx) => {
      const { copy } = await moveRows(tx, { staging: source.staging!, history: source.table, copyName: 'd', cap: 9 });
      const touched = (layout: object) => rangesTouched(tx, copy!, rolling(history, {}, layout));
      for (const wrong of [{ by: 'gone' }, { by: 'note' }, { key: 'yyyymm' }]) {
        expect(await touched(wrong)).toEqual([EVERYTHING]);
      }
      expect(await rangesTouched(tx, copy!, single(history))).toEqual([EVERYTHING]);
      expect(await touched({})).toEqual([
        between('2026-01-01', '2026-01-03'),
        between('2026-01-09', '2026-01-10'),
        point(UNDATED),
      ]);
      expect(await touched({ by: 'period', key: 'yyyymm' })).toEqual([
        between('2026-01-01', '2026-02-01'),
        between('2026-12-01', '2027-01-01'),
      ]);
    });
    expect(await ids(history)).toEqual([1, 1, 1, 2]);
  });

  it('refuses staging columns that do not match history', async () => {
    await expect(staged([], COLUMNS, `${COLUMNS}, solt int`)).rejects.toMatchObject(refusal(/"solt".*mean "sold"/));
    await expect(staged([], `${COLUMNS}, shop int NOT NULL`)).rejects.toMatchObject(refusal(/lacks "shop"/));
    const table = await f.table(COLUMNS);
    await expect(openSource(f.db, rolling(table, { staging: table.toUpperCase() }))).rejects.toMatchObject(
      refusal(/both the table and its staging/),
    );
  });

  it('is not faithful where history has an insert trigger, which still fires', async () => {
    const { history, source } = await staged(rows(1, 2));
    const log = await f.table('id int');
    await f.run(
      ...f.pick(
        [`CREATE TRIGGER logs ON ${history} AFTER INSERT AS INSERT INTO ${log} SELECT id FROM inserted`],
        [
          `CREATE FUNCTION logs() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO ${log} VALUES (NEW.id); RETURN NEW; END'`,
          `CREATE TRIGGER logs AFTER INSERT ON ${history} FOR EACH ROW EXECUTE FUNCTION logs()`,
        ],
        [
          `CREATE TRIGGER logs AFTER INSERT ON ${history} REFERENCING NEW TABLE AS added FOR EACH STATEMENT INSERT INTO ${log} SELECT id FROM added`,
        ],
      ),
    );
    const { copy, ...moved } = await f.move(source);
    expect(moved).toEqual({ rows: 2, faithful: false, partial: false });
    for (const table of [history, log, copy]) expect(await ids(table)).toEqual([1, 2]);
  });

  // DuckDB has no identity columns, and its transactions take turns.
  if (f.dialect !== 'duckdb') {
    it("leaves an open transaction's rows for later, without waiting for it", async () => {
      const { history, staging, source } = await staged(rows(1));
      const etl = await f.begin();
      await etl.run(`INSERT INTO ${staging} VALUES (2, NULL)`);
      await f.insert(staging, ...rows(3));
      expect(await source.stagedRows()).toBe(2);
      expect((await f.move(source)).rows).toBe(2);
      await etl.commit();
      expect([await ids(history), await ids(staging)]).toEqual([[1, 3], [2]]);
    });

    const numbered = (seed: number) =>
      `id int ${f.pick(`IDENTITY(${seed}, 1)`, `GENERATED ALWAYS AS IDENTITY (START ${seed})`)}, sold ${f.datetime}`;

    it('keeps the identity values that ETL gave, and numbers the rows where it gave none', async () => {
      const { history, staging, source } = await staged(['NULL, NULL'], numbered(100));
      await f.move(source);
      await f.insert(staging, ...rows(7));
      expect(await ids((await f.move(source)).copy)).toEqual([7]);
      expect(await ids(history)).toEqual([7, 100]);
    });

    it("does not carry staging's own identity values into history's", async () => {
      const { history, staging, source } = await staged([], numbered(100), numbered(1));
      await f.insert(`${staging} (sold)`, 'NULL', 'NULL');
      await f.move(source);
      expect(await ids(history)).toEqual([100, 101]);
    });
  }

  if (f.dialect === 'mssql') {
    it('neither waits for nor loses a load that holds the whole staging table', async () => {
      const { history, staging, source } = await staged([]);
      const etl = await f.begin();
      await etl.run(`TRUNCATE TABLE ${staging}; INSERT INTO ${staging} WITH (TABLOCK) VALUES (1, NULL)`);
      await expect(f.move(source).finally(etl.commit)).rejects.toMatchObject({ kind: 'Busy' });
      expect([(await f.move(source)).rows, await ids(history)]).toEqual([1, [1]]);
    });
  }

  if (f.dialect === 'postgres') {
    it('passes over a row that ETL is updating, and keeps to the cap in a partitioned staging table', async () => {
      const history = await f.table(COLUMNS);
      await f.run(`CREATE TABLE split (${COLUMNS}) PARTITION BY LIST (id)`);
      for (const id of [1, 2, 3]) await f.run(`CREATE TABLE split${id} PARTITION OF split FOR VALUES IN (${id})`);
      await f.insert('split', ...rows(1, 2, 3));
      const source = await openSource(f.db, rolling(history, { staging: 'split' }));
      const etl = await f.begin();
      await etl.run('UPDATE split SET sold = NULL WHERE id = 1');
      await f.move(source, 1).finally(etl.commit);
      expect([await ids(history), await ids('split')]).toEqual([[2], [1, 3]]);
    });

    it('keeps a copy of rows that a trigger routes to a child table', async () => {
      const { history, source } = await staged(rows(1, 2));
      await f.run(
        `CREATE TABLE child () INHERITS (${history})`,
        "CREATE FUNCTION routes() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO child VALUES (NEW.*); RETURN NULL; END'",
        `CREATE TRIGGER routes BEFORE INSERT ON ${history} FOR EACH ROW EXECUTE FUNCTION routes()`,
      );
      const { copy, ...moved } = await f.move(source);
      expect(moved).toEqual({ rows: 2, faithful: false, partial: false });
      for (const table of [history, copy]) expect(await ids(table)).toEqual([1, 2]);
    });
  }
});
