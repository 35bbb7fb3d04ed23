import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { hashLayout } from '../../src/planning/layout.ts';
import { END, EVERYTHING, point } from '../../src/planning/ranges.ts';
import { openSource } from '../../src/warehouse/source.ts';
import { onEveryWarehouse, refusal, single } from './fixture.ts';

const COUNT = 4;
const md5 = (text: string) => createHash('md5').update(text).digest().readUInt32BE() % COUNT;
const sha = (text: string, encoding: BufferEncoding) =>
  Math.abs(Number(createHash('sha256').update(text, encoding).digest().readBigInt64BE() % BigInt(COUNT)));
const hashed = (table: string, hash: string, more = {}) =>
  single(table, { partitions: { kind: 'hash', hash, count: COUNT }, ...more });
const KEYS: Record<string, (i: number) => string> = {
  stepped: (i) => String(i * 1024),
  negative: (i) => String(-4 * i),
  extreme: (i) => `'${i % 2 ? 2n ** 63n - BigInt(i) : BigInt(i) - 2n ** 63n}'`,
  code: (i) => (i === 0 ? "''" : `'it''s ${i}'`),
  weekly: (i) => `'${new Date(Date.UTC(1999, 0, 1 + 28 * i)).toISOString().slice(0, 10)}'`,
  guid: (i) => `'00000000-0000-0000-0000-${String(i * 4).padStart(12, '0')}'`,
};

onEveryWarehouse('hash buckets', (f) => {
  test('every row is in exactly one bucket, evenly, and where the survey says', async () => {
    const ids = Array.from({ length: 401 }, (_, i) => i);
    const table = await f.table(
      'id int, stepped int, negative int, extreme bigint, code varchar(20), weekly date, ' +
        `guid ${f.pick('uniqueidentifier', 'uuid')}`,
      ...ids.map((i) => [i, ...Object.values(KEYS).map((key) => (i === 400 ? 'NULL' : key(i)))].join(', ')),
    );
    for (const column of Object.keys(KEYS)) {
      const source = await openSource(
        f.db,
        hashed(table, column, { query: 'SELECT id FROM {{table}} WHERE {{filter}}' }),
      );
      const { slotAt } = hashLayout(source.keyId, COUNT);
      const buckets: number[][] = [];
      for (let i = 0; i < COUNT; i++) buckets.push(await f.numbers(source.queryFor(slotAt(i))));
      const sizes = buckets.map((bucket) => bucket.length);
      expect(
        buckets.flat().sort((a, b) => a - b),
        column,
      ).toEqual(ids);
      expect(buckets[0], column).toContain(400);
      expect(Math.min(...sizes), column).toBeGreaterThan(70);
      expect(Math.max(...sizes), column).toBeLessThan(130);
      const cells = await source.survey([EVERYTHING], END);
      expect(
        cells.map(({ tick, rows }) => [tick, rows]),
        column,
      ).toEqual([...sizes.entries()]);
      if (column === 'code') expect(await source.survey([point(0), point(2)], END)).toEqual([cells[0], cells[2]]);
    }
  });

  test('a bucket follows from a standard digest of the value alone', async () => {
    const keys = Array.from({ length: 40 }, (_, i) => i - 20);
    const source = await openSource(f.db, hashed(await f.table('id int', ...keys.map(String)), 'id'));
    // SQL Server holds nvarchar as UTF-16, and Babelfish as UTF-8.
    const digests = f.pick([(text: string) => sha(text, 'utf16le'), (text: string) => sha(text, 'utf8')], [md5]);
    const expected = digests.map((bucketOf) => keys.filter((key) => bucketOf(String(key)) === 1));
    expect(expected).toContainEqual(await f.numbers(source.queryFor(point(1))));
  });

  test("a group's own fingerprint covers its bucket", async () => {
    const table = await f.table('id int, amount int', ...Array.from({ length: 40 }, (_, i) => `${i}, 1`));
    const fingerprint = 'SELECT SUM(amount) FROM {{table}} WHERE {{filter}}';
    const source = await openSource(f.db, hashed(table, 'id', { fingerprint }));
    const before = await source.survey([EVERYTHING], END);
    await f.run(`UPDATE ${table} SET amount = 2 WHERE id = ${(await f.numbers(source.queryFor(point(2))))[0]}`);
    const after = await source.survey([EVERYTHING], END);
    expect(after.filter((cell, i) => cell.checksum !== before[i]!.checksum).map(({ tick }) => tick)).toEqual([2]);
  });

  test('an unknown column, or one without a stable text, is refused', async () => {
    const table = await f.table('price float');
    await expect(openSource(f.db, hashed(table, 'price'))).rejects.toMatchObject(refusal(/cannot be hashed/));
    await expect(openSource(f.db, hashed(table, 'prize'))).rejects.toMatchObject(refusal(/Did you mean "price"/));
  });
});
