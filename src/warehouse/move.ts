import { ifPossible } from '../common/classify.ts';
import type { GroupSettings } from '../config/settings.ts';
import { END, EVERYTHING, type Range, RangeSet } from '../planning/ranges.ts';
import { ensureValuesKept } from './conversions.ts';
import type { Db } from './db.ts';
import { OWN_SCHEMA } from './dialect.ts';
import { choosePartitionKey } from './keys/choose.ts';
import { PERIOD_ALIAS, type PeriodRow } from './keys/partition-key.ts';
import { ensureMovable, ensureUnaltered } from './movable.ts';
import { listColumnNames } from './move-statements.ts';
import { raw } from './sql.ts';
import { explainLock, reportLocked } from './staging-locks.ts';
import { countStaged, type MovedColumn } from './staging.ts';
import { rereadTable, type Table } from './tables.ts';

export interface Move {
  staging: Table;
  history: Table;
  /** For a new table in cubekeeper's schema, which gets a copy of the moved rows. */
  copyName: string;
  /** The most rows to take. */
  cap: number;
}

interface Moved {
  rows: number;
  /** The quoted name of the table that holds a copy of the moved rows. Unset when there were no rows. */
  copy?: string;
  /** False if history may hold something else than the copy, as after an insert trigger. */
  faithful: boolean;
  /** Staging still holds committed rows: another transaction had locked them, or the cap was reached. */
  partial: boolean;
}

type Stored = Omit<Moved, 'partial'>;

const NOTHING: Stored = { rows: 0, faithful: true };
const quoteCopy = (db: Db, copyName: string): string => `${OWN_SCHEMA}.${db.dialect.quote(copyName)}`;

/**
 * Takes committed rows out of staging, puts them in history and keeps a copy, all in the caller's transaction.
 * The caller must roll back if this throws.
 */
export async function moveRows(tx: Db, move: Move): Promise<Moved> {
  if ((await countStaged(tx, move.staging, 1)) === 0) return { ...NOTHING, partial: false };
  const { taken } = tx.dialect.move;
  const [staging, history] = [await rereadTable(tx, move.staging), await rereadTable(tx, move.history)];
  const carried = await ensureMovable(tx, staging, history);
  const { rows, partial } = await take(tx, staging, carried, move.cap);
  // Checked again: a foreign key or a trigger may have been added before the delete locked staging.
  await ensureMovable(tx, staging, history);
  await ensureValuesKept(tx, taken, staging, history, carried);
  const stored = rows === 0 ? NOTHING : await store(tx, history, carried, quoteCopy(tx, move.copyName), rows);
  await ensureUnaltered(tx, [staging, history]);
  await tx.run(raw(`DROP TABLE ${taken}`));
  return { ...stored, partial };
}

/** Deletes rows from staging into a temporary table. Throws `Busy` if there are rows, and all are locked. */
async function take(
  tx: Db,
  staging: Table,
  carried: MovedColumn[],
  cap: number,
): Promise<Pick<Moved, 'rows' | 'partial'>> {
  const statements = tx.dialect.move;
  const partitions = statements.partitionsOf ? await tx.query(raw(statements.partitionsOf(staging))) : [];
  const steps = statements.take(staging, carried, cap, partitions.length > 0);
  await explainLock(staging, runAll(tx, steps.slice(0, -1)));
  const [left] = await explainLock(staging, tx.query<{ n: string | number }>(raw(steps.at(-1)!)));
  const passedOver = Number(left!.n) > 0;
  const rows = await countRows(tx, statements.taken);
  if (rows === 0 && passedOver) throw reportLocked(staging);
  return { rows, partial: passedOver || rows >= cap };
}

async function store(tx: Db, history: Table, carried: MovedColumn[], copy: string, rows: number): Promise<Stored> {
  const { dialect } = tx;
  const statements = dialect.move;
  const id = carried.find((column) => column.stored.identity);
  // Identity values from ETL are kept. If it gave none, history generates them.
  const unnumbered =
    id && (await countRows(tx, statements.taken, `${dialect.quote(id.staged.name)} IS NOT NULL`)) === 0;
  const columns = carried.filter((column) => !unnumbered || column !== id);
  await runAll(tx, statements.store(history, columns, copy));
  if ((await countRows(tx, copy)) === rows) {
    const rewrites = await tx.query(statements.rewritesInserts(history.sql));
    return { rows, copy, faithful: rewrites.length === 0 };
  }
  // A trigger may have sent rows elsewhere. The copy gets the staged rows instead, so that their dates are reloaded.
  await runAll(tx, [
    `DELETE FROM ${copy}`,
    `INSERT INTO ${copy} (${listColumnNames(dialect.quote, columns, 'stored')}) ` +
      `SELECT ${listColumnNames(dialect.quote, columns, 'staged')} FROM ${statements.taken}`,
  ]);
  return { rows, copy, faithful: false };
}

async function runAll(tx: Db, statements: string[]): Promise<void> {
  for (const statement of statements) await tx.run(raw(statement));
}

async function countRows(tx: Db, table: string, where = '1=1'): Promise<number> {
  const [row] = await tx.query<{ n: string }>(raw(`SELECT ${tx.dialect.countAll} AS n FROM ${table} WHERE ${where}`));
  return Number(row!.n);
}

export async function dropCopy(db: Db, copyName: string): Promise<void> {
  await db.run(raw(`DROP TABLE IF EXISTS ${quoteCopy(db, copyName)}`));
}

/**
 * The days or buckets that a copy's rows fall in, by one measure group's partition key. If its settings do not fit the
 * table, this gives everything, and runs no query that could fail: that would abort a transaction that other groups share.
 */
export async function rangesTouched(db: Db, copy: string, settings: GroupSettings): Promise<Range[]> {
  const columns = await db.columns(`SELECT * FROM ${copy}`);
  const partitionKey = await ifPossible(
    Promise.resolve().then(() => choosePartitionKey(db.dialect, columns, settings, copy)),
  );
  if (!partitionKey?.column) return [EVERYTHING];
  const period = partitionKey.period(db.dialect.quote(partitionKey.column.name), END);
  const days = await db.query<PeriodRow>(raw(`SELECT DISTINCT ${period} AS ${PERIOD_ALIAS} FROM ${copy}`));
  return new RangeSet(days.map((day) => partitionKey.rangeOf(day[PERIOD_ALIAS]))).ranges;
}
