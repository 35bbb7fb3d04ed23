import { type Dialect, DUCKDB, MSSQL, POSTGRES, stringLiteral } from './dialect.ts';
import { type Carried, PAST_WRITERS, unlessLocked } from './staging.ts';
import type { Table } from './tables.ts';

/** Rows go through a temporary table, because OUTPUT INTO refuses a target with triggers, foreign keys or checks. */
interface MoveStatements {
  taken: string;
  /** One statement deletes and keeps the same rows, so none that commits meanwhile can be lost. */
  take(staging: Table, columns: Carried[], cap: number, partitioned: boolean): string[];
  /** Returns a row if the table has partitions, where that matters to `take`. */
  partitionsOf?(staging: Table): string;
  /** Inserts the taken rows, and creates the copy from what history made of them. */
  store(history: Table, columns: Carried[], copy: string): string[];
}

export function namesOf(dialect: Dialect, columns: Carried[], side: keyof Carried, prefix = ''): string {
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
    unlessLocked(
      `DELETE TOP (${cap}) FROM ${staging.sql} ${PAST_WRITERS} ` +
        `OUTPUT ${namesOf(MSSQL, columns, 'staged', 'deleted.')} INTO ${TSQL_TAKEN} (${namesOf(MSSQL, columns, 'staged')})`,
    ),
  ],
  store(history, columns, copy) {
    const all = history.columns.map((column) => MSSQL.quote(column.name));
    const into = `INSERT INTO ${history.sql} (${namesOf(MSSQL, columns, 'stored')})`;
    const rows = `SELECT ${namesOf(MSSQL, columns, 'staged')} FROM ${TSQL_TAKEN}`;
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

/** `chosen` gives a query that picks rows, and the condition that finds them again. */
function standard(
  dialect: Dialect,
  chosen: (table: string, cap: number, partitioned: boolean) => [string, string],
  overriding: string,
): MoveStatements {
  const taken = 'cubekeeper_taken';
  return {
    taken,
    take(staging, columns, cap, partitioned) {
      const [rows, condition] = chosen(staging.sql, cap, partitioned);
      return [
        // Materialised, or PostgreSQL may choose rows again and pass the cap.
        `CREATE TEMPORARY TABLE ${taken} AS WITH chosen AS MATERIALIZED (${rows}), ` +
          `gone AS (DELETE FROM ${staging.sql} WHERE ${condition} RETURNING *) ` +
          `SELECT ${namesOf(dialect, columns, 'staged')} FROM gone`,
      ];
    },
    store: (history, columns, copy) => [
      `CREATE TABLE ${copy} AS WITH kept AS (INSERT INTO ${history.sql} (${namesOf(dialect, columns, 'stored')}) ` +
        `${overriding} SELECT ${namesOf(dialect, columns, 'staged')} FROM ${taken} RETURNING *) SELECT * FROM kept`,
    ],
  };
}

export const MOVE_STATEMENTS: Record<Dialect['name'], MoveStatements> = {
  mssql: TSQL,
  postgres: {
    ...standard(
      POSTGRES,
      (table, cap, partitioned) => [
        `SELECT tableoid, ctid FROM ${table} LIMIT ${cap} FOR UPDATE SKIP LOCKED`,
        // An array is far quicker than a join, but the partitions of a table repeat each other's ctids.
        partitioned ? '(tableoid, ctid) IN (SELECT * FROM chosen)' : 'ctid = ANY(ARRAY(SELECT ctid FROM chosen))',
      ],
      'OVERRIDING SYSTEM VALUE',
    ),
    partitionsOf: (staging) => `SELECT 1 FROM pg_inherits WHERE inhparent = ${stringLiteral(staging.sql)}::regclass`,
  },
  duckdb: standard(
    DUCKDB,
    (table, cap) => [`SELECT rowid FROM ${table} LIMIT ${cap}`, 'rowid IN (SELECT * FROM chosen)'],
    '',
  ),
};
