import { type Dialect, OWN_SCHEMA, stringLiteral } from '../../dialect.ts';
import { COMMON_COLUMN_TYPES } from '../column-types.ts';
import {
  quoteStandard,
  rowAsText,
  STANDARD,
  STANDARD_CONTROL_TABLES,
  STANDARD_DATES,
  STANDARD_HASHING,
  STANDARD_LEXING,
  STANDARD_TYPES,
} from '../standard.ts';
import { DUCKDB_CATALOG } from './catalog.ts';
import { DUCKDB_MOVE } from './move.ts';

export const DUCKDB: Dialect = {
  ...STANDARD,
  types: { ...STANDARD_TYPES, instant: 'timestamp' },
  identity(table) {
    const sequence = `${OWN_SCHEMA}.${quoteStandard(`${table}_id`)}`;
    return {
      before: [`CREATE SEQUENCE IF NOT EXISTS ${sequence}`],
      column: `bigint DEFAULT nextval(${stringLiteral(sequence)})`,
    };
  },
  utcNow: 'make_timestamp(epoch_us(now()))',
  lock: () => undefined,

  catalog: DUCKDB_CATALOG,
  columnTypes: COMMON_COLUMN_TYPES,
  move: DUCKDB_MOVE,
  hashing: {
    ...STANDARD_HASHING,
    hashRow: (columns) => `md5_number_lower(${rowAsText(columns)})`,
    hashKey: (value) => `CAST('0x' || left(md5(CAST(${value} AS text)), 8) AS bigint)`,
  },
  dates: {
    ...STANDARD_DATES,
    part(column, part, value) {
      // DuckDB would round the last nanoseconds of a day into the next.
      const time = column.type === 'timestamp_ns' ? `CAST(left(CAST(${value} AS text), 19) AS timestamp)` : value;
      return STANDARD_DATES.part(column, part, time);
    },
    lastYears: { timestamp_ns: 2262 },
  },
  lexing: STANDARD_LEXING,
  // DuckDB turns an update of an indexed column into a delete and an insert.
  controlTables: { ...STANDARD_CONTROL_TABLES, indexesUpdatedColumns: false },
  doctor: {
    indexes: { needless: 'DuckDB reads ranges without an index.' },
    grantHint: 'DuckDB has no rights to grant',
  },
  errors: { busy: { text: /TransactionContext Error.*conflict/i }, unreachable: {} },
};
