import { listColumnNames, type MoveStatements } from '../../move-statements.ts';
import { type Sql, sql } from '../../sql.ts';
import { tableLabel } from '../../tables.ts';
import { buildCount, quoteStandard, storeReturning, TAKEN } from '../standard.ts';
import { DUCKDB_QUOTED_NAME } from './catalog.ts';
import { findChangedInDuckDb } from './conversions.ts';

/** Only triggers matter: DuckDB's foreign keys have no ON DELETE actions. */
const selectDuckDbEffects = (staging: string): Sql => sql`
  SELECT 'trigger' AS cause, trigger_name AS name, schema_name || '.' || table_name AS table_name
  FROM duckdb_triggers()
  WHERE database_name = current_database() AND ${DUCKDB_QUOTED_NAME} = ${staging} AND event_manipulation = 'DELETE'`;

export const DUCKDB_MOVE: MoveStatements = {
  taken: TAKEN,
  countCommitted: buildCount,
  take: (staging, columns, cap) => [
    `CREATE TEMPORARY TABLE ${TAKEN} AS WITH chosen AS MATERIALIZED (SELECT rowid FROM ${staging.sql} LIMIT ${cap}), ` +
      `gone AS (DELETE FROM ${staging.sql} WHERE rowid IN (SELECT * FROM chosen) RETURNING *) ` +
      `SELECT ${listColumnNames(quoteStandard, columns, 'staged')} FROM gone`,
    // DuckDB has no locks, so it passes over nothing.
    'SELECT 0 AS n',
  ],
  store: storeReturning(''),
  rewritesInserts: (table) => sql`SELECT 1 FROM duckdb_triggers() WHERE ${DUCKDB_QUOTED_NAME} = ${table}`,
  findDeleteEffects: async (db, staging) =>
    staging.isView
      ? [{ cause: 'notATable', table_name: tableLabel(staging) }]
      : db.query(selectDuckDbEffects(staging.sql)),
  findChangedValue: findChangedInDuckDb,
};
