import { expect, it } from 'vitest';
import { combine } from '../../src/planning/fingerprint.ts';
import { DAY, END, EVERYTHING, FIRST_DATE, type Range, UNDATED } from '../../src/planning/ranges.ts';
import { openSource, type Source } from '../../src/warehouse/source.ts';
import { between, onEveryWarehouse, refusal, rolling, single, tick, totalOf } from './fixture.ts';

onEveryWarehouse('periods', (f) => {
  const offsetType = f.pick('datetimeoffset', 'timestamptz');
  /** The rows get the ids 1, 2, 3... */
  const tableOf = (type: string, values: (string | number | null)[]) =>
    f.table(`id int, sold ${type}`, ...values.map((v, i) => `${i + 1}, ${typeof v === 'string' ? `'${v}'` : v}`));
  const cut = (...bounds: number[]) => bounds.map((from, i) => ({ from, to: bounds[i + 1] ?? END }));
  const counts = async (source: Source, ranges: Range[], fineFrom = END) =>
    (await source.survey(ranges, fineFrom)).map((cell) => [cell.tick, cell.rows]);

  /** The ids in each partition, having checked that the cells put as many rows there. */
  async function partitions(source: Source, ranges: Range[], fineFrom = END) {
    const cells = await source.survey([EVERYTHING], fineFrom);
    const held = [];
    for (const range of ranges) {
      const ids = await f.numbers(source.queryFor(range));
      const inside = combine(cells.filter((cell) => range.from <= cell.tick && cell.tick < range.to));
      expect(inside.rows).toBe(ids.length);
      expect(combine(await source.survey([range], fineFrom))).toEqual(inside);
      held.push(ids);
    }
    return held;
  }

  it.each(
    f.pick(
      [
        ['datetime', '23:59:59.997'],
        ['datetime2', '23:59:59.999999'],
        ['smalldatetime', '23:59:00'],
        ['date', '00:00:00'],
        ['datetimeoffset', '23:59:59.999999+00:00'],
      ],
      [
        ['timestamp', '23:59:59.999999'],
        ['date', '00:00:00'],
        ['timestamptz', '23:59:59.999999+00:00'],
      ],
      [
        ['timestamp', '23:59:59.999999'],
        ['timestamp_ns', '23:59:59.999999999'],
        ['timestamp_s', '23:59:59'],
        ['date', '00:00:00'],
        ['timestamptz', '23:59:59.999999+00:00'],
      ],
    ),
  )('keep the last moment of a %s day in that day, and undated rows in the catch-all', async (type, last) => {
    const values = [`2026-01-31T${last}`, '2026-02-01T00:00:00', '2070-01-01T00:00:00', null, '1900-01-01T00:00:00'];
    const source = await openSource(f.db, rolling(await tableOf(type, values)));
    const ranges = cut(-END, tick('2026-02-01'), tick('2026-02-02'));
    expect(await partitions(source, ranges)).toEqual([[1], [2], [3, 4, 5]]);
    expect(await counts(source, [EVERYTHING])).toEqual([
      [tick('2026-01-31'), 1],
      [tick('2026-02-01'), 1],
      [tick('2070-01-01'), 1],
      [UNDATED, 2],
    ]);
    expect(source.queryFor(EVERYTHING)).not.toMatch(/sold/);
  });

  it('take the first and last dates that a server can hold as placeholders', async () => {
    const values = ['0001-01-01T00:00:00', '9999-12-31T23:59:59', ...f.pick([], ['infinity', '-infinity'])];
    const query = 'SELECT id FROM {{table}} WHERE {{filter}}';
    const source = await openSource(f.db, rolling(await tableOf(f.datetime, values), { query }));
    expect(await counts(source, [EVERYTHING], -END)).toEqual([[UNDATED, values.length]]);
    const [adopted, rest] = await partitions(source, cut(FIRST_DATE, Date.UTC(10000, 0, 1)));
    expect([adopted!.length, rest!.length]).toEqual([0, values.length]);
  });

  it('put each yyyymmdd key in one partition, even a key that is no date', async () => {
    const keys = [20251231, 20251399, 20260000, 20260100, 20260101, 20260228, 20260231, 20260300, 20260301];
    const table = await tableOf('bigint', [...keys, -1, 0, null, 99991231, 9e15]);
    const source = await openSource(f.db, rolling(table));
    const days = ['2025-12-31', '2026-01-01', '2026-02-28', '2026-03-01', '2026-03-02'].map(tick);
    expect(await partitions(source, cut(...days))).toEqual([[1, 2, 3, 4], [5], [6, 7, 8], [9], [10, 11, 12, 13, 14]]);
  });

  it('put each yyyymm key in the partition that holds the first of its month', async () => {
    const table = await tableOf('int', [202512, 202513, 202600, 202601, 202602, -1, 190001]);
    const source = await openSource(f.db, rolling(table, {}, { key: 'yyyymm', grain: 'month' }));
    const bounds = ['2025-12-01', '2026-01-01', '2026-01-15'].map(tick);
    expect(await partitions(source, cut(...bounds))).toEqual([[1, 2, 3], [4], [5, 6, 7]]);
    expect((await counts(source, [EVERYTHING]))[0]).toEqual([tick('2025-12-01'), 3]);
  });

  it('are cut into quarter-hours from a given tick on, and wherever a range ends inside a day', async () => {
    const times = ['01T10:20:00', '01T23:00:00', '02T09:59:59', '02T10:14:59', '02T10:15:00', '02T23:59:59.997'];
    const source = await openSource(
      f.db,
      rolling(
        await tableOf(
          f.datetime,
          times.map((time) => `2026-01-${time}`),
        ),
      ),
    );
    expect(await counts(source, [EVERYTHING], tick('2026-01-02T10:00'))).toEqual([
      [tick('2026-01-01'), 2],
      [tick('2026-01-02'), 1],
      [tick('2026-01-02T10:00'), 1],
      [tick('2026-01-02T10:15'), 1],
      [tick('2026-01-02T23:45'), 1],
    ]);
    expect(await counts(source, [between('2026-01-01T12:00', '2026-01-02')])).toEqual([[tick('2026-01-01T23:00'), 1]]);
  });

  it('follow the clock change of the database, whatever offset a row was written with', async () => {
    const table = await tableOf(offsetType, [
      '2026-10-24T23:59:59+02:00',
      '2026-10-25T02:30:00+02:00',
      '2026-10-25T02:30:00+01:00',
      '2026-10-26T04:44:59+05:45',
      '2026-10-25T18:00:00-05:00',
    ]);
    const source = await openSource(f.db, rolling(table, { timeZone: 'Europe/Madrid' }));
    const periods = (grain: 'day' | 'hour', ...times: string[]) =>
      times.map((time) => source.calendar!.periodAt(grain, tick(`2026-10-${time}`)));
    expect(await partitions(source, periods('day', '24T12:00', '25T12:00', '26T12:00'))).toEqual([[1], [2, 3, 4], [5]]);
    expect(await partitions(source, periods('hour', '25T00:30', '25T01:30'))).toEqual([[2], [3]]);
  });

  it('read a zoneless column in its own zone', async () => {
    const table = await tableOf(f.datetime, ['2026-01-01T18:14:59', '2026-01-01T18:15:00']);
    const source = await openSource(f.db, rolling(table, { timeZone: 'Asia/Kathmandu' }, { columnZone: 'UTC' }));
    const days = ['2026-01-01T12:00', '2026-01-02T12:00'].map((time) => source.calendar!.periodAt('day', tick(time)));
    expect(await partitions(source, days)).toEqual([[1], [2]]);
  });

  it('are surveyed and summed in thousands of ranges', async () => {
    const start = tick('2010-01-01');
    const dates = [0, 1, 2, 2001, 2002, 5998, 5999].map((day) =>
      new Date(start + day * DAY).toISOString().slice(0, 10),
    );
    const source = await openSource(f.db, rolling(await tableOf('date', dates)), { summed: ['id'] });
    const even = Array.from({ length: 3000 }, (_, i) => ({ from: start + 2 * i * DAY, to: start + (2 * i + 1) * DAY }));
    expect(await counts(source, even)).toEqual([0, 2, 2002, 5998].map((day) => [start + day * DAY, 1]));
    expect(await totalOf(source, even)).toEqual({ rows: 4, sums: [1 + 3 + 5 + 6] });
    expect([await source.survey([], END), await totalOf(source, [])]).toEqual([[], { rows: 0, sums: [] }]);
  });

  it('have an axis that changes with the meaning of ticks, and with nothing else', async () => {
    const table = await f.table(`sold ${f.datetime}, paid ${f.datetime}, k int`, 'NULL, NULL, 1', 'NULL, NULL, 2');
    const keyId = async (layout: object) => (await openSource(f.db, rolling(table, {}, layout))).keyId;
    const layouts = [{}, { by: 'paid' }, { columnZone: 'Asia/Tokyo' }, { by: 'k' }, { by: 'k', key: 'yyyymm' }];
    expect(new Set(await Promise.all(layouts.map(keyId))).size).toBe(layouts.length);
    expect(await keyId({ by: '[SOLD]', grain: 'year' })).toBe(await keyId({}));
    const whole = await openSource(f.db, single(table));
    expect([whole.keyId, whole.calendar, await counts(whole, [EVERYTHING])]).toEqual(['none', undefined, [[0, 2]]]);
  });

  it.each([
    [{ by: 'sodl' }, /"sodl" is not in .* mean "sold"/],
    [{ by: 'note' }, /"note" .* cannot be partitioned by/],
    [{ by: 'small' }, /"small" .* cannot be partitioned by/],
    [{ recent: { hour: 2 } }, /no time of day to cut by hour/],
    [{ key: 'yyyymm' as const }, /Remove key/],
    [{ columnZone: 'UTC' }, /Remove timeZone/],
  ])('are refused for %j', async (layout, message) => {
    const table = await f.table('sold date, note varchar(10), small smallint');
    await expect(openSource(f.db, rolling(table, {}, layout))).rejects.toMatchObject(refusal(message));
  });
});
