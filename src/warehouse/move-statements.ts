import { type Dialect, DUCKDB, MSSQL, POSTGRES, stringLiteral } from './dialect.ts';
import { limitLockWait, lockPostgresTable, PAST_WRITERS } from './staging-locks.ts';
import { buildCount, type Carried, COUNT_COMMITTED } from './staging.ts';
import type { Table } from './tables.ts';

/** Rows go through a temporary table, because OUTPUT INTO refuses a target with triggers, foreign keys or checks. */
interface MoveStatements {
  taken: string;
  /**
   * One statement deletes and keeps the same rows, so none that commits meanwhile can be lost.
   * The last statement is a query for `n`, which is above 0 if committed rows were passed over.
   */
  take(staging: Table, columns: Carried[], cap: number, partitioned: boolean): string[];
  /** Returns a row if the table has partitions, where that matters to `take`. */
  partitionsOf?(staging: Table): string;
  /** Inserts the taken rows, and creates the copy from what history made of them. */
  store(history: Table, columns: Carried[], copy: string): string[];
}

export function listColumnNames(dialect: Dialect, columns: Carried[], side: keyof Carried, prefix = ''): string {
  return columns.map((column) => prefix + dialect.quote(column[side].name)).join(', ');
}

const TSQL_TAKEN = '#cubekeeper_taken';

/** The outer join makes every column nullable and drops the identity property. The cast keeps a rowversion's value. */
function emptyLike(table: Table, columns: Table['columns'], into: string): string {
  const items = columns.map(({ name, type }) => {
    const quoted = MSSQL.quote(name);
    return type === 'rowversion' ? `CAST(t.${quoted} AS binary(8)) AS ${quoted}` : `t.${quoted}`;
  });
  return `SELECT TOP (0) ${items.join(', ')} INTO ${into} FROM (SELECT 1 AS one) AS d LEFT JOIN ${table.sql} AS t ON 1=0`;
}

const TSQL: MoveStatements = {
  taken: TSQL_TAKEN,
  take: (staging, columns, cap) => [
    emptyLike(
      staging,
      columns.map((column) => column.staged),
      TSQL_TAKEN,
    ),
    limitLockWait(
      `DELETE TOP (${cap}) FROM ${staging.sql} ${PAST_WRITERS} ` +
        `OUTPUT ${listColumnNames(MSSQL, columns, 'staged', 'deleted.')} INTO ${TSQL_TAKEN} (${listColumnNames(MSSQL, columns, 'staged')})`,
    ),
    COUNT_COMMITTED.mssql(staging.sql, 1),
  ],
  store(history, columns, copy) {
    const all = history.columns.map((column) => MSSQL.quote(column.name));
    const into = `INSERT INTO ${history.sql} (${listColumnNames(MSSQL, columns, 'stored')})`;
    const rows = `SELECT ${listColumnNames(MSSQL, columns, 'staged')} FROM ${TSQL_TAKEN}`;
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
      // Numbers that history had already bring more rows than were taken, which makes the move unfaithful.
      `INSERT INTO ${copy} (${all.join(', ')}) SELECT ${all.join(', ')} FROM ${history.sql} ` +
        `WHERE ${MSSQL.quote(id.stored.name)} IN (SELECT ${MSSQL.quote(id.staged.name)} FROM ${TSQL_TAKEN})`,
    ];
  },
};

const TAKEN = 'cubekeeper_taken';

function storeReturning(dialect: Dialect, overriding: string): MoveStatements['store'] {
  return (history, columns, copy) => [
    `CREATE TABLE ${copy} AS WITH kept AS (INSERT INTO ${history.sql} (${listColumnNames(dialect, columns, 'stored')}) ` +
      `${overriding} SELECT ${listColumnNames(dialect, columns, 'staged')} FROM ${TAKEN} RETURNING *) SELECT * FROM kept`,
  ];
}

export const MOVE_STATEMENTS: Record<Dialect['name'], MoveStatements> = {
  mssql: TSQL,
  postgres: {
    taken: TAKEN,
    take(staging, columns, cap, partitioned) {
      const names = listColumnNames(POSTGRES, columns, 'staged');
      // An array is far quicker than a join, but the partitions of a table repeat each other's ctids.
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
    store: storeReturning(POSTGRES, 'OVERRIDING SYSTEM VALUE'),
  },
  duckdb: {
    taken: TAKEN,
    take: (staging, columns, cap) => [
      `CREATE TEMPORARY TABLE ${TAKEN} AS WITH chosen AS MATERIALIZED (SELECT rowid FROM ${staging.sql} LIMIT ${cap}), ` +
        `gone AS (DELETE FROM ${staging.sql} WHERE rowid IN (SELECT * FROM chosen) RETURNING *) ` +
        `SELECT ${listColumnNames(DUCKDB, columns, 'staged')} FROM gone`,
      // DuckDB has no locks, so it passes over nothing.
      'SELECT 0 AS n',
    ],
    store: storeReturning(DUCKDB, ''),
  },
};
