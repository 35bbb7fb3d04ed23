import { badInput } from '../../common/failure.ts';
import { fold } from '../../common/text.ts';
import { point } from '../../planning/ranges.ts';
import type { Column } from '../db.ts';
import type { Dialect } from '../dialect.ts';
import type { PartitionKey } from './partition-key.ts';

type Spelling = 'integer' | 'text' | 'date' | 'guid';

/** A hash key. Its ticks and periods are bucket numbers, from 0. Nulls are in the first bucket. */
export function hashKey(dialect: Dialect, column: Column, count: number, owner: string): PartitionKey {
  const spelling = chooseSpelling(dialect, column, owner);
  // ABS comes after the remainder, because ABS of the lowest bigint overflows.
  const period = (value: string): string =>
    `COALESCE(ABS(${dialect.hashing.hashKey(value, spelling === 'date')} % ${count}), 0)`;
  return {
    id: `hash ${fold(column.name)} ${spelling} ${count}`,
    column,
    filter(value, { from, to }) {
      const [first, last] = [Math.max(from, 0), Math.min(to, count) - 1];
      // Reads nothing, but still has the server check the expression.
      if (first > last) return `(1=0 AND ${period(value)} = 0)`;
      if (first === 0 && last === count - 1) return '1=1';
      return `(${period(value)} ${first === last ? `= ${first}` : `BETWEEN ${first} AND ${last}`})`;
    },
    period,
    readTick: Number,
    rangeOf: (bucket) => point(Number(bucket)),
  };
}

function chooseSpelling(dialect: Dialect, column: Column, owner: string): Spelling {
  const { name, kind, type } = column;
  if (kind === 'integer' || kind === 'text' || kind === 'date') return kind;
  if (dialect.columnTypes.isGuid(column)) return 'guid';
  throw badInput(
    `Column "${name}" of ${owner} is of type ${type}, which cannot be hashed. ` +
      'Choose an integer, text, date or GUID column.',
  );
}
