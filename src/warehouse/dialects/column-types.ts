// The type names of SQL Server, PostgreSQL and DuckDB overlap so much that one set of rules serves all three.
import type { Column, ColumnKind } from '../db.ts';
import type { ColumnTypes } from '../dialect.ts';

const KINDS: [ColumnKind, RegExp][] = [
  ['integer', /^(u?(tiny|small|big|huge)?int(eger)?|int[248])$/],
  ['decimal', /^(decimal|numeric|money|smallmoney)$/],
  ['float', /^(float[48]?|real|double)$/],
  ['text', /^(n?(var)?char|n?text|bpchar|sysname)$/],
  ['boolean', /^(bit|bool(ean)?)$/],
  ['date', /^date$/],
  ['datetime', /^(datetime2?|smalldatetime|timestamp(_[mn]?s)?)$/],
  ['datetimeoffset', /^(datetimeoffset|timestamptz|timestamp with time zone)$/],
  ['binary', /^((var)?binary|image|rowversion|bytea|blob)$/],
];

export function classifyColumn(name: string, typeName: string): Column {
  const type = typeName.toLowerCase();
  const bare = type.replace(/\(.*\)/, '');
  return { name, type, kind: KINDS.find(([, pattern]) => pattern.test(bare))?.[0] ?? 'other' };
}

export const COMMON_COLUMN_TYPES: ColumnTypes = {
  classify: classifyColumn,
  isGuid: ({ type }) => type === 'uuid' || type === 'uniqueidentifier',
  isRowVersion: ({ type }) => type === 'rowversion',
  holdsDateKey: ({ kind, type }) => kind === 'integer' && !/tiny|small|int2/.test(type),
  isComparable: ({ kind, type }) => kind !== 'other' && !/^(n?text|image)$/.test(type),
  widenForSum({ kind, type }, value) {
    if (type.endsWith('money')) return `CAST(${value} AS decimal(38, 4))`;
    if (kind === 'decimal') return value;
    if (kind === 'integer') return `CAST(${value} AS ${/big|huge|8/.test(type) ? 'decimal(38, 0)' : 'bigint'})`;
    return `CAST(${value} AS double precision)`;
  },
};
