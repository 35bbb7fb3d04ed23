import { stringLiteral } from '../../dialect.ts';
import { listColumnNames, type MoveStatements } from '../../move-statements.ts';
import { sql } from '../../sql.ts';
import { STAGING_WAIT_MS } from '../../staging-locks.ts';
import { buildCount, quoteStandard, storeReturning, TAKEN } from '../standard.ts';
import { findChangedInPostgres } from './conversions.ts';
import { selectPostgresEffects } from './delete-effects.ts';

/** Takes the lock that the next statement needs, or gives up. The rest of the transaction waits as usual. */
function lockPostgresTable(table: string, mode: 'ACCESS SHARE' | 'ROW EXCLUSIVE'): string {
  return `SET LOCAL lock_timeout = ${STAGING_WAIT_MS}; LOCK TABLE ${table} IN ${mode} MODE; SET LOCAL lock_timeout TO DEFAULT`;
}

export const POSTGRES_MOVE: MoveStatements = {
  taken: TAKEN,
  countCommitted: (table, most) => `${lockPostgresTable(table, 'ACCESS SHARE')}; ${buildCount(table, most)}`,
  take(staging, columns, cap, partitioned) {
    const names = listColumnNames(quoteStandard, columns, 'staged');
    // An array is far quicker than a join, but a ctid is unique only within one partition.
    const isChosen = partitioned
      ? '(tableoid, ctid) IN (SELECT * FROM chosen)'
      : 'ctid = ANY(ARRAY(SELECT ctid FROM chosen))';
    return [
      lockPostgresTable(staging.sql, 'ROW EXCLUSIVE'),
      `CREATE TEMPORARY TABLE ${TAKEN} AS SELECT ${names} FROM ${staging.sql} WITH NO DATA`,
      // Materialised, or PostgreSQL may choose rows again and pass the cap.
      `WITH chosen AS MATERIALIZED (SELECT tableoid, ctid FROM ${staging.sql} LIMIT ${cap} FOR UPDATE SKIP LOCKED), ` +
        `gone AS (DELETE FROM ${staging.sql} WHERE ${isChosen} RETURNING ${names}), ` +
        `kept AS (INSERT INTO ${TAKEN} SELECT * FROM gone) ` +
        // This count sees staging as the statement found it, so rows that commit meanwhile are not in it.
        `SELECT (${buildCount(staging.sql, cap)}) - COUNT(*) AS n FROM gone`,
    ];
  },
  partitionsOf: (staging) => `SELECT 1 FROM pg_inherits WHERE inhparent = ${stringLiteral(staging.sql)}::regclass`,
  store: storeReturning('OVERRIDING SYSTEM VALUE'),
  // Bit 4 of tgtype means INSERT. A view has a rule.
  rewritesInserts: (table) => sql`
    SELECT 1 FROM pg_class o
    WHERE (o.oid = ${table}::regclass OR o.oid IN (SELECT relid FROM pg_partition_tree(${table}::regclass)))
      AND (o.relhasrules OR o.relkind = 'f' OR EXISTS (
        SELECT FROM pg_trigger WHERE tgrelid = o.oid AND NOT tgisinternal AND tgenabled <> 'D' AND tgtype & 4 <> 0))`,
  findDeleteEffects: (db, staging, history) => db.query(selectPostgresEffects(staging.sql, history.sql)),
  findChangedValue: findChangedInPostgres,
};
