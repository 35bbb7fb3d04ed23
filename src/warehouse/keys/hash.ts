import { badInput } from '../../common/failure.ts';
import { fold } from '../../common/text.ts';
import { point } from '../../planning/ranges.ts';
import type { Column } from '../db.ts';
import type { Dialect } from '../dialect.ts';
import type { PartitionKey } from './partition-key.ts';

type Spelling = 'integer' | 'text' | 'date' | 'guid';

/**
 * A standard digest of a value's text, as an integer. The text depends on no session setting, since the cube's server
 * reads through a connection of its own. Loaded partitions rely on these: a change to one needs a new axis id.
 */
const DIGESTS: Record<Dialect['name'], (value: string, dated: boolean) => string> = {
  mssql(value, dated) {
    const text = dated ? `CONVERT(nvarchar(8), ${value}, 112)` : `RTRIM(CAST(${value} AS nvarchar(4000)))`;
    return `CAST(CAST(HASHBYTES('SHA2_256', ${text}) AS binary(8)) AS bigint)`;
  },
  postgres(value, dated) {
    const text = dated ? `${value} - DATE '1970-01-01'` : value;
    const digest = `CAST(CAST('x' || left(md5(CAST(${text} AS text)), 8) AS bit(32)) AS bigint)`;
    // Subtracting an infinite date is an error.
    return dated ? `CASE WHEN isfinite(${value}) THEN ${digest} END` : digest;
  },
  duckdb: (value) => `CAST('0x' || left(md5(CAST(${value} AS text)), 8) AS bigint)`,
};

/** A tick, and a cell's value, is a bucket's number from 0. Nulls are in the first bucket. */
export function hashKey(dialect: Dialect, column: Column, count: number, owner: string): PartitionKey {
  const spelling = chooseSpelling(column, owner);
  // ABS comes after the remainder, because the lowest bigint has no positive twin.
  const cell = (value: string): string =>
    `COALESCE(ABS(${DIGESTS[dialect.name](value, spelling === 'date')} % ${count}), 0)`;
  return {
    id: `hash ${fold(column.name)} ${spelling} ${count}`,
    column,
    filter(value, { from, to }) {
      const [first, last] = [Math.max(from, 0), Math.min(to, count) - 1];
      // Reads nothing, but still has the server check the expression.
      if (first > last) return `(1=0 AND ${cell(value)} = 0)`;
      if (first === 0 && last === count - 1) return '1=1';
      return `(${cell(value)} ${first === last ? `= ${first}` : `BETWEEN ${first} AND ${last}`})`;
    },
    cell,
    readTick: Number,
    rangeOf: (bucket) => point(Number(bucket)),
  };
}

function chooseSpelling({ name, kind, type }: Column, owner: string): Spelling {
  if (kind === 'integer' || kind === 'text' || kind === 'date') return kind;
  if (type === 'uuid' || type === 'uniqueidentifier') return 'guid';
  throw badInput(
    `Column "${name}" of ${owner} is of type ${type}, which cannot be hashed. ` +
      'Choose an integer, text, date or GUID column.',
  );
}
