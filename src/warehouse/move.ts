import { ifPossible } from '../common/classify.ts';
import type { GroupSettings } from '../config/settings.ts';
import { END, EVERYTHING, type Range, RangeSet } from '../planning/ranges.ts';
import { ensureValuesKept } from './conversions.ts';
import type { Db } from './db.ts';
import { OWN_SCHEMA } from './dialect.ts';
import { choosePartitionKey } from './keys/choose.ts';
import { ensureMovable, ensureUnaltered } from './movable.ts';
import { listColumnNames } from './move-statements.ts';
import { raw } from './sql.ts';
import { explainLock, reportLocked } from './staging-locks.ts';
import { type Carried, countStaged } from './staging.ts';
import { rereadTable, type Table } from './tables.ts';

export interface Move {
  staging: Table;
  history: Table;
  copyName: string;
  /** The most rows to take. */
  cap: number;
}

interface Moved {
  rows: number;
  /** The quoted name of the batch's copy. Unset when there were no rows. */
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
  // A key or a trigger may have come just before the delete locked staging. None can come now.
  await ensureMovable(tx, staging, history);
  await ensureValuesKept(tx, taken, staging, history, carried);
  const stored = rows === 0 ? NOTHING : await store(tx, history, carried, quoteCopy(tx, move.copyName), rows);
  await ensureUnaltered(tx, [staging, history]);
  await tx.run(raw(`DROP TABLE ${taken}`));
  return { ...stored, partial };
}

/** Deletes rows from staging into a temporary table. Throws `Busy` if there are rows, and all are locked. */
async function take(tx: Db, staging: Table, carried: Carried[], cap: number): Promise<Pick<Moved, 'rows' | 'partial'>> {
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

async function store(tx: Db, history: Table, carried: Carried[], copy: string, rows: number): Promise<Stored> {
  const { dialect } = tx;
  const statements = dialect.move;
  const id = carried.find((column) => column.stored.identity);
  // ETL's own numbers are kept. Where it gave none, history numbers the rows.
  const unnumbered =
    id && (await countRows(tx, statements.taken, `${dialect.quote(id.staged.name)} IS NOT NULL`)) === 0;
  const columns = carried.filter((column) => !unnumbered || column !== id);
  await runAll(tx, statements.store(history, columns, copy));
  if ((await countRows(tx, copy)) === rows) {
    const rewrites = await tx.query(statements.rewritesInserts(history.sql));
    return { rows, copy, faithful: rewrites.length === 0 };
  }
  // A trigger that sends rows elsewhere hides them from the insert's output, but their dates must still go stale.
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
 * The days or buckets of a copy's rows, in the ticks of one group that reads its history table. Wrong settings give
 * everything, and send nothing that could fail: that would abort the transaction, which serves other groups too.
 */
export async function rangesTouched(db: Db, copy: string, settings: GroupSettings): Promise<Range[]> {
  const columns = await db.columns(`SELECT * FROM ${copy}`);
  const partitionKey = await ifPossible(
    Promise.resolve().then(() => choosePartitionKey(db.dialect, columns, settings, copy)),
  );
  if (!partitionKey?.column) return [EVERYTHING];
  const cell = partitionKey.cell(db.dialect.quote(partitionKey.column.name), END);
  const days = await db.query<{ cell: string | null }>(raw(`SELECT DISTINCT ${cell} AS cell FROM ${copy}`));
  return new RangeSet(days.map((day) => partitionKey.rangeOf(day.cell))).ranges;
}
