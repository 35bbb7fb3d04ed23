import { quoteInBrackets } from '../../../sql/names.ts';
import { type Dialect, stringLiteral } from '../../dialect.ts';
import { raw, sql } from '../../sql.ts';
import { COMMON_COLUMN_TYPES } from '../column-types.ts';
import { MSSQL_CATALOG } from './catalog.ts';
import { MSSQL_HASHING } from './hashing.ts';
import { MSSQL_MOVE } from './move.ts';
import { NAP_PROCEDURE, PROCESS_PROCEDURE } from './procedures.ts';
import { wrapTsqlQuery } from './wrap-query.ts';

/** The error number that `lock` throws when it has waited in vain. */
const LOCK_REFUSED = 51222;
const LOCK_WAIT_MS = 120_000;

// Signs that the server cannot be reached for now.
const DRIVER_CODES = ['ESOCKET', 'ECONNCLOSED', 'ETIMEOUT', 'ENOTOPEN', 'EINSTLOOKUP'];
const SERVER_CODES = [233, 997, 4060, 4221, 10053, 10054, 10060, 10928, 10929];
const AZURE_CODES = [40143, 40197, 40501, 40540, 40613, 49918, 49919, 49920];
const POOL_TIMEOUT = /operation timed out/;

export const MSSQL: Dialect = {
  quote: quoteInBrackets,
  types: {
    key: 'nvarchar(200)',
    text: 'nvarchar(max)',
    integer: 'int',
    bigint: 'bigint',
    boolean: 'bit',
    instant: 'datetime2(3)',
  },
  identity: () => ({ before: [], column: 'bigint IDENTITY(1, 1)' }),
  utcNow: 'SYSUTCDATETIME()',
  countAll: 'COUNT_BIG(*)',
  literal: (value) => (value ? '1' : '0'),
  limit: (n) => `OFFSET 0 ROWS FETCH NEXT ${n} ROWS ONLY`,
  // CREATE SCHEMA has to be alone in its batch.
  createSchema: (name) =>
    `IF SCHEMA_ID(N${stringLiteral(name)}) IS NULL EXEC(N${stringLiteral(`CREATE SCHEMA ${quoteInBrackets(name)}`)})`,
  // sp_getapplock reports a refusal only in its return code.
  lock: (name, shared) => sql`
    DECLARE @granted int, @resource nvarchar(255) = ${name}, @wait int = ${LOCK_WAIT_MS};
    EXEC @granted = sp_getapplock @Resource = @resource, @LockMode = ${raw(shared ? "'Shared'" : "'Exclusive'")}, @LockOwner = 'Transaction', @LockTimeout = @wait;
    IF @granted < 0 THROW ${raw(String(LOCK_REFUSED))}, 'Another transaction holds a lock that cubekeeper needs.', 1;`,

  catalog: MSSQL_CATALOG,
  columnTypes: COMMON_COLUMN_TYPES,
  move: MSSQL_MOVE,
  hashing: MSSQL_HASHING,
  dates: {
    dateLiteral: (day) => `'${day.replaceAll('-', '')}'`,
    datetimeLiteral: (time) => `'${time}'`,
    datetimeOffsetLiteral: (time) => `'${time}'`,
    part({ kind }, part, value) {
      const clock = kind === 'datetimeoffset' ? `CAST(SWITCHOFFSET(${value}, '+00:00') AS datetime2)` : value;
      return `DATEPART(${part}, ${clock})`;
    },
    lastYears: { smalldatetime: 2079 },
  },
  lexing: { flavour: 'tsql', wrapQuery: wrapTsqlQuery },
  controlTables: {
    newUuid: 'NEWID()',
    indexesUpdatedColumns: true,
    procedures: [NAP_PROCEDURE, PROCESS_PROCEDURE],
    skipLocked: 'WITH (READPAST, READCOMMITTEDLOCK)',
    // SQL Server ignores letter case and trailing spaces.
    foldKey: (key) => key.toLowerCase().trimEnd(),
  },
  doctor: {
    indexes: {
      count: (table, column) => sql`
        SELECT CASE WHEN o.type = 'V' THEN 1 ELSE 0 END AS is_view,
          (SELECT COUNT(*) FROM sys.indexes i
           JOIN sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id
           JOIN sys.columns c ON c.object_id = k.object_id AND c.column_id = k.column_id
           WHERE i.object_id = o.object_id AND i.is_disabled = 0 AND i.has_filter = 0 AND c.name = ${column}
             AND (k.key_ordinal = 1 OR k.partition_ordinal = 1 OR i.type IN (5, 6))) AS indexes
        FROM sys.objects o WHERE o.object_id = OBJECT_ID(${table})`,
    },
    grantHint: 'GRANT SELECT ON SCHEMA::cubekeeper TO [that user]',
  },
  errors: {
    // Babelfish speaks SQL Server's protocol, but gives a lock time-out no number of its own.
    busy: { codes: [1204, 1205, 1222, LOCK_REFUSED], text: /due to lock timeout/ },
    unreachable: { codes: [...DRIVER_CODES, ...SERVER_CODES, ...AZURE_CODES], text: POOL_TIMEOUT },
  },
};
