import { quoteInBrackets } from '../../../sql/names.ts';
import type { Column } from '../../db.ts';
import type { Hashing } from '../../dialect.ts';

const firstBytes = (value: string): string => `CAST(CAST(${value} AS binary(8)) AS bigint)`;
const sha = (value: string): string => firstBytes(`HASHBYTES('SHA2_256', ${value})`);

/** SQL Server's plain casts round floats, money and times. */
function asText({ kind, type }: Column, value: string): string {
  if (kind === 'float') return `CAST(${firstBytes(value)} AS varchar(20))`;
  if (kind === 'binary') return `CAST(${sha(`CAST(${value} AS varbinary(max))`)} AS varchar(20))`;
  if (kind.startsWith('date')) return `CONVERT(varchar(40), ${value}, 126)`;
  if (type.endsWith('money')) return `CAST(CAST(${value} AS decimal(19, 4)) AS varchar(50))`;
  if (kind === 'text' || kind === 'other') return `CAST(${value} AS nvarchar(max)) COLLATE DATABASE_DEFAULT`;
  return `CAST(${value} AS varchar(50))`;
}

function hashRow(columns: Column[]): string {
  const fields = columns.map((column) => {
    const text = asText(column, `q.${quoteInBrackets(column.name)}`);
    // Free text may hold the separator, so its length goes first.
    const free = column.kind === 'text' || column.kind === 'other';
    return `${free ? `COALESCE(CAST(DATALENGTH(${text}) AS varchar(20)), '') + ':' + ` : ''}COALESCE(${text}, '') + '|'`;
  });
  // Without the max type in front, SQL Server would cut the text at 4,000 characters.
  const whole = ["CAST('' AS nvarchar(max))", ...fields.map((field) => `(${field})`)].join(' + ');
  return sha(whole);
}

export const MSSQL_HASHING: Hashing = {
  asText,
  hashRow,
  hashKey(value, isDate) {
    const text = isDate ? `CONVERT(nvarchar(8), ${value}, 112)` : `RTRIM(CAST(${value} AS nvarchar(4000)))`;
    return `CAST(CAST(HASHBYTES('SHA2_256', ${text}) AS binary(8)) AS bigint)`;
  },
  sample: (share) => `(CHECKSUM(NEWID()) & 2147483647) < ${Math.ceil(share * (2 ** 31 - 1))}`,
};
