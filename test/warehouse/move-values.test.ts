import { expect, it } from 'vitest';
import type { Db } from '../../src/warehouse/db.ts';
import { moveRows } from '../../src/warehouse/move.ts';
import { raw, type Sql } from '../../src/warehouse/sql.ts';
import { resolveTable } from '../../src/warehouse/tables.ts';
import { onEveryWarehouse, refusal } from './fixture.ts';

/** Staging's type, history's type, a value that fits, and values that do not. */
type Case = [staged: string, stored: string, fits: string, ...changed: string[]];

onEveryWarehouse('values whose type differs in history', (f) => {
  const double = f.pick('float', 'double precision');
  const text = f.pick('nvarchar(60)', 'varchar(60)');
  const read = (table: string) => f.db.query(raw(`SELECT v FROM ${table} ORDER BY id`));
  const ids = (table: string) => f.numbers(`SELECT id FROM ${table}`);
  async function open(staged: string, stored: string, ...values: string[]) {
    const [staging, history] = [await f.table(`id int, v ${staged}`), await f.table(`id int, v ${stored}`)];
    for (const [id, value] of values.entries()) await f.insert(staging, `${id}, ${value}`);
    const tables = { staging: await resolveTable(f.db, staging), history: await resolveTable(f.db, history) };
    const move = (wrap = (db: Db) => db) =>
      f.db.transaction((tx) => moveRows(wrap(tx), { ...tables, copyName: `${history}_copy`, cap: 9 }));
    return { staging, history, move };
  }

  const everywhere: Case[] = [
    ['numeric(12,2)', 'int', '3.00', '0.49', '3000000000'],
    ['numeric(12,4)', 'numeric(9,2)', '1.25', '1.255', '12345678'],
    ['int', 'bigint', '-2147483647'],
    ['bigint', 'int', '7', '3000000000'],
    ['bigint', 'real', '16777216', '16777217'],
    ['bigint', double, '9007199254740992', '9007199254740993'],
    [double, 'real', '0.5', '0.1', '1e300'],
    ['real', double, '0.1'],
    [double, 'numeric(9,2)', '0.1', '0.125'],
    [double, 'int', '2', '2.5'],
    ['int', text, '12'],
    [f.datetime, 'date', "'2026-01-05T00:00:00'", "'2026-01-05T10:00:00'"],
    ['date', f.datetime, "'2026-01-05'"],
    [f.datetime, `${f.datetime}(3)`, "'2026-01-05T10:00:00.123'", "'2026-01-05T10:00:00.1234'"],
  ];
  const limitedText: Case[] = [
    [text, 'varchar(3)', "'abc'", "'abcd'", "'abc '"],
    ['char(9)', 'varchar(3)', "'ab'", "'abcd'"],
    ['varchar(9)', 'char(3)', "'ab'", "'abcd'"],
  ];
  const parsedText: Case[] = [
    [text, 'numeric(9,2)', "'12.5'", "'12.505'", "'0.001'", "'twelve'", "''", "'1.00000000000000000000001'"],
    [text, 'int', "'-0120'", "'0.49'", "''"],
    [text, 'real', "'0.1'", "'16777217'"],
    [text, double, "'0.3333333333333333'", "'9007199254740993'"],
    [text, double, "'1.5e3'"],
    [text, 'date', "'2026-01-05'", "'2026-01-05 10:00:00'", "''"],
    [text, `${f.datetime}(3)`, "'2026-01-05 10:00:00.120'", "'2026-01-05 10:00:00.1234'"],
    [text, f.datetime, "'2026-01-05T10:00:00'", "'2026-01-05 10:00:00+02:00'", "'2026-01-05 10:00:00.000000001'"],
    [text, 'time', "'10:00:00'", "'2026-01-05 10:00:00'"],
  ];
  const notANumber: Case[] = [
    [double, 'real', "'NaN'"],
    [double, 'int', '1', "'NaN'", "'Infinity'"],
  ];
  const own = f.pick<Case[]>(
    [
      ...limitedText,
      ...parsedText,
      ['datetime', 'datetime2', "'2026-01-05T10:00:00.997'"],
      ['datetime', 'smalldatetime', "'2026-01-05T10:01:00'", "'2026-01-05T10:01:20'"],
      ['datetimeoffset', 'datetime2', "'2026-01-05 10:00:00+00:00'", "'2026-01-05 10:00:00+02:00'"],
      [text, 'datetime', "'2026-01-05T10:00:00.997'"],
      ['int', 'bit', '1', '2'],
      [text, 'bit', "'true'", "'2'"],
      ['money', 'numeric(9,2)', '1.25', '1.2549'],
      ['varbinary(4)', 'varbinary(2)', '0x0102', '0x010203'],
      ['text', 'varchar(3)', "'abc'", "'abcd'"],
    ],
    [
      ...limitedText,
      ...notANumber,
      ['numeric', 'real', '1234567', '123456789'],
      ['numeric[]', 'int[]', "'{3.00}'", "'{1,0.49}'"],
      ['timestamptz', 'date', "'2026-01-05 00:00:00+00'", "'2026-01-05 00:00:00+02'"],
      ['timetz', 'time', "'10:00+00'", "'10:00+02'"],
      ['json', 'jsonb', `'{"a":1}'`],
      ['jsonb', 'json', `'{"a":1}'`],
    ],
    [
      ...parsedText,
      ...notANumber,
      ['int', 'boolean', '1', '2'],
      [text, 'int[]', "'[1, 20]'", "'[1.5]'"],
      [text, 'timestamptz', "'2026-01-05 10:00:00+02'"],
      ['timestamp_ns', 'timestamp', "'2026-01-05 10:00:00.123456'", "'2026-01-05 10:00:00.123456789'"],
    ],
  );

  it.for([...everywhere, ...own])('moves %s into %s only if the value fits', async (each) => {
    const [staged, stored, fits, ...changed] = each;
    const { staging, history, move } = await open(staged, stored, fits, 'NULL');
    for (const value of changed) {
      await f.insert(staging, `2, ${value}`);
      const before = await read(staging);
      await expect(move(), value).rejects.toMatchObject(refusal(/"v" is .* cannot hold the value/));
      expect([await read(staging), await ids(history)]).toEqual([before, []]);
      await f.run(`DELETE FROM ${staging} WHERE id = 2`);
    }
    await move();
    expect([await ids(staging), await ids(history)]).toEqual([[], [0, 1]]);
  });

  it.for(['0.49', '3000000000.00'])('names the column, both types, the fix and the value %s', async (value) => {
    const { staging, history, move } = await open('decimal(12,2)', 'int', '1', value, '2');
    const types = `\\w+\\(12,2\\) in \\w+.${staging} but int\\w* in \\w+.${history}`;
    await expect(move()).rejects.toMatchObject(refusal(new RegExp(`"v" is ${types}.*"${value}".*correct it`, 'i')));
  });

  it('goes by the types at the time of the move', async () => {
    const { staging, history, move } = await open('numeric(12,2)', 'numeric(12,2)', '0.49');
    await f.run(`ALTER TABLE ${history} ALTER COLUMN v ${f.pick('', 'TYPE')} numeric(12,1)`);
    await expect(move()).rejects.toMatchObject(refusal(/"0.49"/));
    expect(await f.numbers(`SELECT v FROM ${staging}`, 'v')).toEqual([0.49]);
  });

  it('starts again if a type changes during the move', async () => {
    const { staging, history, move } = await open('numeric(12,2)', 'numeric(12,2)', '0.49');
    const alter = raw(`ALTER TABLE ${history} ALTER COLUMN v ${f.pick('', 'TYPE')} int`);
    let altered: Promise<number> | undefined;
    const moving = move((db) => ({ ...db, run: async (each) => (await (altered ??= db.run(alter)), db.run(each)) }));
    await expect(moving).rejects.toMatchObject({ kind: 'Busy', message: expect.stringContaining('altered') });
    expect(await f.numbers(`SELECT v FROM ${staging}`, 'v')).toEqual([0.49]);
  });

  it('reads no values where the types are equal', async () => {
    async function countChecks(stored: string) {
      const sent: Sql[] = [];
      const { move } = await open('numeric(12,2)', stored, '1');
      await move((db) => ({ ...db, query: (statement) => (sent.push(statement), db.query(statement)) }));
      return sent.filter((statement) => statement.render(String).text.includes(' AS staged')).length;
    }
    expect(await countChecks('numeric(12,2)')).toBe(0);
    expect(await countChecks('numeric(14,2)')).toBeGreaterThan(0);
  });

  if (f.dialect === 'mssql') {
    it("loses no letter that history's code page lacks", async () => {
      const { staging, history, move } = await open(text, 'varchar(60) COLLATE Latin1_General_CI_AS', "N'Жé'");
      // SQL Server would store a question mark, so the move is refused. Babelfish stores the letter.
      await move().catch((error: unknown) => expect(error).toMatchObject(refusal(/"Жé"/)));
      const kept = [staging, history].map((table) => read(`(SELECT id, CAST(v AS nvarchar(9)) AS v FROM ${table}) q`));
      expect((await Promise.all(kept)).flat()).toEqual([{ v: 'Жé' }]);
    });
  }

  if (f.dialect === 'postgres') {
    it('looks through a domain', async () => {
      await f.run('CREATE DOMAIN cents AS numeric(9,2)');
      await expect((await open('numeric', 'cents', '0.001')).move()).rejects.toMatchObject(refusal(/"0.001"/));
    });

    it('refuses types between which there is no way back', async () => {
      const { staging, move } = await open('timestamp', 'time', "'2026-01-05 10:00'");
      await expect(move()).rejects.toMatchObject(refusal(/"v" is timestamp.* but time.*does not convert/));
      expect(await ids(staging)).toEqual([0]);
    });
  }
});
