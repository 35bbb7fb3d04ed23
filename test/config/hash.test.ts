import { expect, test } from 'vitest';
import { parseConfig } from '../../src/config/load.ts';

const load = (keys: string) =>
  parseConfig(
    `warehouse: duckdb:w.duckdb
databases:
  Shop:
    server: { url: 'http://localhost/olap' }
    measureGroups: [{ cube: Sales, name: Orders, table: dbo.Orders, ${keys} }]`,
    {},
  ).databases[0]!.measureGroups[0]!.settings;
const HASH = 'partitions: { hash: Id, count: 8 }';

test('reads a hash layout', () => {
  expect(load(HASH).partitions).toEqual({ kind: 'hash', hash: 'Id', count: 8 });
});

test.each([
  ['partitions: { hash: Id, count: 1 }', /from 2 to 1000/],
  ['partitions: { count: 4 }', /the column to hash/],
  ['partitions: { hash: Id, count: 4, retention: 3 days }', /retention/],
  [`${HASH}, adopts: [{ name: Old }]`, /adopts.*hash partitions/],
  [`${HASH}, slice: { day: x }`, /slice.*hash partitions/],
  [`${HASH}, lookback: 3 days`, /lookback.*hash partitions/],
])('refuses %s', (keys, message) => {
  expect(() => load(keys)).toThrow(message);
});
