// Rows go through a temporary table, because OUTPUT INTO refuses a target with triggers, foreign keys or checks.
import { quoteInBrackets } from '../../../sql/names.ts';
import { stringLiteral } from '../../dialect.ts';
import { listColumnNames, type MoveStatements } from '../../move-statements.ts';
import { sql } from '../../sql.ts';
import type { Table } from '../../tables.ts';
import { findChangedInSqlServer } from './conversions.ts';
import { findSqlServerEffects } from './delete-effects.ts';
import { limitLockWait, PAST_WRITERS } from './lock-waits.ts';
import { findSqlServerMask } from './masks.ts';

const TSQL_TAKEN = '#cubekeeper_taken';

/**
 * Creates an empty table with these columns. The outer join makes them nullable and drops the identity property.
 * A rowversion becomes binary, so that it can be given a value.
 */
function emptyLike(table: Table, columns: Table['columns'], into: string): string {
  const items = columns.map(({ name, type }) => {
    const quoted = quoteInBrackets(name);
    return type === 'rowversion' ? `CAST(t.${quoted} AS binary(8)) AS ${quoted}` : `t.${quoted}`;
  });
  return `SELECT TOP (0) ${items.join(', ')} INTO ${into} FROM (SELECT 1 AS one) AS d LEFT JOIN ${table.sql} AS t ON 1=0`;
}

function countCommitted(table: string, most?: number): string {
  const top = most === undefined ? '' : `TOP (${most})`;
  const count = (hints: string): string =>
    `SELECT COUNT_BIG(*) AS n FROM (SELECT ${top} 1 AS one FROM ${table} ${hints}) AS q`;
  // Only a read from a snapshot can tell a committed row that is locked from an uncommitted one.
  return limitLockWait(
    'IF EXISTS (SELECT 1 FROM sys.databases WHERE name = DB_NAME() AND is_read_committed_snapshot_on = 1) ' +
      `${count('')} ELSE ${count(PAST_WRITERS)}`,
  );
}

export const MSSQL_MOVE: MoveStatements = {
  taken: TSQL_TAKEN,
  countCommitted,
  take: (staging, columns, cap) => [
    emptyLike(
      staging,
      columns.map((column) => column.staged),
      TSQL_TAKEN,
    ),
    limitLockWait(
      `DELETE TOP (${cap}) FROM ${staging.sql} ${PAST_WRITERS} ` +
        `OUTPUT ${listColumnNames(quoteInBrackets, columns, 'staged', 'deleted.')} INTO ${TSQL_TAKEN} (${listColumnNames(quoteInBrackets, columns, 'staged')})`,
    ),
    countCommitted(staging.sql, 1),
  ],
  store(history, columns, copy) {
    const all = history.columns.map((column) => quoteInBrackets(column.name));
    const into = `INSERT INTO ${history.sql} (${listColumnNames(quoteInBrackets, columns, 'stored')})`;
    const rows = `SELECT ${listColumnNames(quoteInBrackets, columns, 'staged')} FROM ${TSQL_TAKEN}`;
    const create = emptyLike(history, history.columns, copy);
    const id = columns.find((column) => column.stored.identity);
    if (!id) {
      const output = all.map((name) => `inserted.${name}`).join(', ');
      return [create, `${into} OUTPUT ${output} INTO ${copy} (${all.join(', ')}) ${rows}`];
    }
    const numbered = `SET IDENTITY_INSERT ${history.sql} ON; ${into} ${rows}; SET IDENTITY_INSERT ${history.sql} OFF`;
    return [
      create,
      // Inside EXEC, the setting cannot outlive a failed insert on a pooled connection.
      `EXEC(N${stringLiteral(numbered)})`,
      // If history already had one of these identity values, the copy gets too many rows, which the caller detects.
      `INSERT INTO ${copy} (${all.join(', ')}) SELECT ${all.join(', ')} FROM ${history.sql} ` +
        `WHERE ${quoteInBrackets(id.stored.name)} IN (SELECT ${quoteInBrackets(id.staged.name)} FROM ${TSQL_TAKEN})`,
    ];
  },
  rewritesInserts: (table) => sql`
    SELECT 1 AS found FROM sys.triggers
    WHERE parent_id = OBJECT_ID(${table}) AND is_disabled = 0
      AND COALESCE(OBJECTPROPERTY(object_id, 'ExecIsInsertTrigger'), 1) = 1
    UNION ALL SELECT 1 FROM sys.views WHERE object_id = OBJECT_ID(${table})`,
  findDeleteEffects: findSqlServerEffects,
  findMask: findSqlServerMask,
  findChangedValue: findChangedInSqlServer,
};
