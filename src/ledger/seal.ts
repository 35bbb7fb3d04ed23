// Sealing takes the rows that ETL has staged, moves them to history, and notes where each cube now lacks them.
import { digest } from '../common/digest.ts';
import { fold } from '../common/text.ts';
import type { Range } from '../planning/ranges.ts';
import { tableKey } from '../sql/names.ts';
import type { Db, Warehouse } from '../warehouse/db.ts';
import { OWN_SCHEMA } from '../warehouse/dialect.ts';
import { dropCopy, moveRows, rangesTouched } from '../warehouse/move.ts';
import { sql } from '../warehouse/sql.ts';
import type { Table } from '../warehouse/tables.ts';
import { type Epoch, inEpoch } from './epoch.ts';
import { readGroups } from './groups.ts';
import { markStale } from './stale.ts';

/** The rows that one pass took out of one staging table. */
export interface SealedRows {
  name: string;
  rows: number;
  /** A quoted table name. Unset when there were no rows. */
  copy?: string;
  /** False if a trigger may have stored something else in history. */
  faithful: boolean;
  /** Staging still held committed rows afterwards. Unset in format 1. */
  partial?: boolean;
}

const nameSeal = ({ database, epoch }: Epoch, staging: Table): string =>
  `batch_${epoch}_${digest([fold(database), staging.sql]).slice(0, 12)}`;

/** Whether a server's error is about a copy of sealed rows, or about the schema that holds them. */
export const namesSealedCopy = (error: string): boolean => /batch_\d+_/.test(error) || error.includes(OWN_SCHEMA);

export async function findSealedRows(db: Db, pass: Epoch, staging: Table): Promise<SealedRows | undefined> {
  const name = nameSeal(pass, staging);
  const [row] = await db.query<{
    copy_table: string | null;
    row_count: number;
    is_faithful: boolean;
    is_partial: boolean | null;
  }>(sql`SELECT copy_table, row_count, is_faithful, is_partial FROM cubekeeper.batch WHERE name = ${name}`);
  if (!row) return undefined;
  return {
    name,
    rows: row.row_count,
    copy: row.copy_table ?? undefined,
    faithful: row.is_faithful,
    partial: row.is_partial ?? undefined,
  };
}

/** One transaction moves the rows to history, keeps a copy, and tells every group that reads that history. */
export function seal(
  warehouse: Warehouse,
  pass: Epoch,
  staging: Table,
  history: Table,
  cap: number,
): Promise<SealedRows> {
  const name = nameSeal(pass, staging);
  const work = async (tx: Db): Promise<SealedRows> => {
    // Rule 2 of the ledger: a pass seals a staging table once. A seal of no rows is recorded too, or a late attempt could move rows that a plan has not seen.
    const sealed = await findSealedRows(tx, pass, staging);
    if (sealed) return sealed;
    const { rows, copy, faithful, partial } = await moveRows(tx, { staging, history, copyName: name, cap });
    await tx.run(sql`
      INSERT INTO cubekeeper.batch (name, database_key, copy_table, row_count, is_faithful, is_partial)
      VALUES (${name}, ${fold(pass.database)}, ${copy}, ${rows}, ${faithful}, ${partial})`);
    if (copy) await markReaders(tx, history, copy, name);
    return { name, rows, copy, faithful, partial };
  };
  return inEpoch(warehouse, pass, work, name);
}

async function markReaders(tx: Db, history: Table, copy: string, name: string): Promise<void> {
  // A bare name may mean another schema's table. Marking its group costs only a comparison.
  const spellings = [tableKey(history.sql), fold(history.name)];
  const readers = (await readGroups(tx)).filter(({ settings }) => spellings.includes(tableKey(settings.table ?? '')));
  const known = new Map<string, Range[]>();
  const staleRanges = [];
  for (const { key, settings } of readers) {
    const shape = digest([settings.partitions, settings.timeZone, settings.query]);
    if (!known.has(shape)) known.set(shape, await rangesTouched(tx, copy, settings));
    staleRanges.push(...known.get(shape)!.map((range) => ({ ...range, key, seal: name })));
  }
  await markStale(tx, staleRanges);
}

/** For the end of a pass. A copy left by a pass that died goes with them. */
export async function dropSealedCopies(tx: Db, database: string): Promise<void> {
  const where = sql`WHERE database_key = ${fold(database)}`;
  const copies = await tx.query<{ name: string }>(
    sql`SELECT name FROM cubekeeper.batch ${where} AND copy_table IS NOT NULL`,
  );
  for (const { name } of copies) await dropCopy(tx, name);
  await tx.run(sql`DELETE FROM cubekeeper.batch ${where}`);
}
