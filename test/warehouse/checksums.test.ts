import { expect, it } from 'vitest';
import { combine } from '../../src/planning/fingerprint.ts';
import { END, EVERYTHING } from '../../src/planning/ranges.ts';
import { fingerprintSources } from '../../src/warehouse/fingerprints.ts';
import { openSource, type Source } from '../../src/warehouse/source.ts';
import { onEveryWarehouse, refusal, rolling, single } from './fixture.ts';

const long = (end: string) => `'${'x'.repeat(9000)}${end}'`;
const UUIDS = ["'6f9619ff-8b86-d011-b42d-00c04fc964fe'", "'6f9619ff-8b86-d011-b42d-00c04fc964ff'"];
/** Each type, with values that differ as little as it allows. */
const EVERYWHERE = [
  ['int', '0', '1'],
  ['bigint', '9007199254740992', '9007199254740993'],
  ['decimal(38, 10)', '1234567890123456789012345678.0000000001', '1234567890123456789012345678.0000000002'],
  ['double precision', '1.0000000000000002e0', '1.0000000000000004e0'],
  ['real', '1.0000001', '1.0000002'],
  ['varchar(10)', "''", "'a'", "'A'", "'a '", "'NULL'"],
  ['text', long('a'), long('b')],
  ['date', "'2026-01-01'", "'2026-01-02'"],
  ['time', "'10:00:00.000001'", "'10:00:00.000002'"],
];
const TSQL = [
  ['bit', '0', '1'],
  ['money', '1.0001', '1.0002'],
  ['nvarchar(max)', "N'日'", "N'本'", long('a'), long('b')],
  ['varchar(9) COLLATE Latin1_General_CS_AS', "'a'", "'A'"],
  ['datetime', "'2026-01-01T23:59:59.993'", "'2026-01-01T23:59:59.997'"],
  ['smalldatetime', "'2026-01-01T23:58:00'", "'2026-01-01T23:59:00'"],
  ['datetime2', "'2026-01-01T00:00:00.000001'", "'2026-01-01T00:00:00.000002'"],
  ['datetimeoffset', "'2026-01-01T00:00:00+01:00'", "'2026-01-01T00:00:00+02:00'"],
  ['varbinary(max)', '0x', '0x00', '0xFE', '0xFF'],
  ['uniqueidentifier', ...UUIDS],
  ['xml', "'<a>1</a>'", "'<a>2</a>'"],
];
const STANDARD = [
  ['boolean', 'FALSE', 'TRUE'],
  ['timestamp', "'2026-01-01T00:00:00.000001'", "'2026-01-01T00:00:00.000002'"],
  ['timestamptz', "'2026-01-01T00:00:00+01:00'", "'2026-01-01T00:00:00+02:00'"],
  ['bytea', "''", "'\\xFE'", "'\\xFF'"],
  ['uuid', ...UUIDS],
  ['json', `'{"a":1}'`, `'{"a":2}'`],
  ['int[]', 'ARRAY[1, 2]', 'ARRAY[12]'],
];

onEveryWarehouse('checksums', (f) => {
  const checksums = async (source: Source, fineFrom = END) =>
    (await source.survey([EVERYTHING], fineFrom)).map((cell) => cell.checksum);
  const whole = async (source: Source) => combine(await source.survey([EVERYTHING], END));

  it.each([...EVERYWHERE, ...f.pick(TSQL, STANDARD)])('tell apart and move values of %s', async (type, ...values) => {
    const columns = `sold int, v ${type}`;
    const [table, staging] = [await f.table(columns), await f.table(columns)];
    for (const [i, value] of [...values, 'NULL'].entries()) await f.insert(staging, `${20260101 + i}, ${value}`);
    const source = await openSource(
      f.db,
      rolling(table, { staging, query: 'SELECT v FROM {{table}} WHERE {{filter}}' }),
    );
    const { copy } = await f.move(source);
    expect(new Set(await checksums(source)).size).toBe(values.length + 1);
    expect(await source.survey([EVERYTHING], END, copy)).toEqual(await source.survey([EVERYTHING], END));
  });

  it('notice every edit, and come back when it is undone', async () => {
    const table = await f.table('id int, a varchar(9), b varchar(9)', "1, 'x|', 'y'", "2, 'p', NULL", "2, 'p', NULL");
    const source = await openSource(f.db, single(table));
    const seen = [await whole(source)];
    for (const edit of [
      `UPDATE ${table} SET a = 'x', b = '|y' WHERE id = 1`,
      `UPDATE ${table} SET a = NULL, b = 'p' WHERE id = 2`,
      `UPDATE ${table} SET id = 3 - id`,
      `DELETE FROM ${table}`,
      `INSERT INTO ${table} VALUES (2, 'p', NULL), (1, 'x|', 'y'), (2, 'p', NULL)`,
    ]) {
      await f.run(edit);
      seen.push(await whole(source));
    }
    expect(seen.pop()).toEqual(seen[0]);
    expect(new Set(seen.map((each) => each.checksum)).size).toBe(seen.length);
  });

  it('cover a table of 300 columns', async () => {
    const names = Array.from({ length: 300 }, (_, i) => `c${i}`);
    const table = await f.table(names.map((name) => `${name} int`).join(), names.map(() => 1).join());
    const source = await openSource(f.db, single(table));
    const before = await whole(source);
    await f.run(`UPDATE ${table} SET c299 = 2`);
    expect(await whole(source)).not.toEqual(before);
  });

  it('read only the change column where there is one, though the query leaves it out', async () => {
    const table = await f.table('sold int, amount int, version int', '20260101, 5, 1');
    const query = 'SELECT amount FROM {{table}} WHERE {{filter}}';
    const source = await openSource(f.db, rolling(table, { query, changeColumn: 'Version' }));
    const before = await whole(source);
    await f.run(`UPDATE ${table} SET amount = 6`);
    expect(await whole(source)).toEqual(before);
    await f.run(`UPDATE ${table} SET version = 2`);
    expect(await whole(source)).not.toEqual(before);
  });

  it("come from the user's own query, day by day, and still add up", async () => {
    const rows = ["'2026-01-01T10:00:00', 1", "'2026-01-02T10:00:00', 1", "'2026-01-02T11:00:00', 1", 'NULL, 1'];
    const table = await f.table(`sold ${f.datetime}, load_id int`, ...rows);
    const settings = rolling(table, { fingerprint: 'SELECT MAX(load_id) FROM {{table}} WHERE {{filter}};' });
    const source = await openSource(f.db, settings);
    const before = await checksums(source);
    expect(combine(await source.survey([EVERYTHING], -END))).toEqual({ ...(await whole(source)), rows: 4 });
    await f.run(`UPDATE ${table} SET load_id = 2 WHERE sold IS NULL OR sold > '2026-01-02T10:30:00'`);
    expect((await checksums(source)).map((checksum, i) => checksum === before[i])).toEqual([true, false, false]);
    await expect(
      openSource(f.db, { ...settings, fingerprint: 'SELECT MAX(gone) FROM {{table}} WHERE {{filter}}' }),
    ).rejects.toMatchObject(refusal(/fingerprint query .* does not run.*gone/));
  });

  it('of a dimension follow the columns that it reads, from tables and named queries', async () => {
    const name = await f.table('id int, label varchar(9), unused int', "1, '[a]', 1");
    const table = { table: { name }, columns: ['ID', 'Label'] };
    const query = {
      query: `SELECT [id], [label] AS [Full Label] FROM [${name}] WHERE label <> '[b]'`,
      columns: ['Full Label'],
    };
    const both = async () => [await fingerprintSources(f.db, [table]), await fingerprintSources(f.db, [query])];
    const before = await both();
    await f.run(`UPDATE ${name} SET unused = 2`);
    expect(await both()).toEqual(before);
    await f.run(`UPDATE ${name} SET label = '"b"'`);
    const after = await both();
    await f.run(`UPDATE ${name} SET label = '[b]'`);
    expect(new Set([...before, ...after, ...(await both()), undefined]).size).toBe(7);
  });

  it('of a dimension are unknown where any of its sources cannot be read', async () => {
    const name = await f.table('id int');
    for (const unreadable of [
      { table: { schema: 'elsewhere', name }, columns: ['id'] },
      { table: { name }, columns: ['gone'] },
      { query: 'SELECT [id] FROM [gone]', columns: ['id'] },
    ]) {
      expect(await fingerprintSources(f.db, [{ table: { name }, columns: ['id'] }, unreadable])).toBeUndefined();
    }
  });

  it('of a dimension fail, rather than become unknown, while the warehouse is down', async () => {
    const down = () => Promise.reject(Object.assign(new Error('connection reset'), { code: 'ECONNRESET' }));
    const sources = [{ query: 'SELECT 1 AS id', columns: ['id'] }];
    await expect(fingerprintSources({ ...f.db, query: down }, sources)).rejects.toThrow('connection reset');
  });
});
