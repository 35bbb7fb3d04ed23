// One document for each measure group, so that a commit of any size costs two statements.
import { type GroupLedger, newLedger } from '../planning/ledger.ts';
import type { Db } from '../warehouse/db.ts';
import { sql } from '../warehouse/sql.ts';
import { insertRows } from '../warehouse/tables.ts';
import { overtaken } from './epoch.ts';
import { readDocument, writeDocument } from './formats/documents.ts';
import { GROUP_LEDGER } from './formats/group-ledger.ts';
import { queryFor, runFor } from './lists.ts';

export async function readLedgers(db: Db, keys: string[]): Promise<Map<string, GroupLedger>> {
  const rows = await queryFor<{ group_key: string; revision: number; state: string }>(
    db,
    keys,
    (list) => sql`SELECT group_key, revision, state FROM cubekeeper.group_ledger WHERE group_key IN (${list})`,
  );
  const ledgers = new Map(keys.map((key) => [key, newLedger(key)]));
  for (const { group_key: key, revision, state } of rows) {
    ledgers.set(key, { ...readDocument(GROUP_LEDGER, state, `group_key ${key}`), key, revision });
  }
  return ledgers;
}

export async function readLedger(db: Db, key: string): Promise<GroupLedger> {
  return (await readLedgers(db, [key])).get(key)!;
}

/** Compare-and-set: each must still be at the revision that was read. The caller's lock keeps other writers out. */
export async function saveLedgers(tx: Db, ledgers: GroupLedger[]): Promise<void> {
  const keys = ledgers.map((ledger) => ledger.key);
  const stored = await queryFor<{ group_key: string; revision: number }>(
    tx,
    keys,
    (list) => sql`SELECT group_key, revision FROM cubekeeper.group_ledger WHERE group_key IN (${list})`,
  );
  const revisions = new Map(stored.map((row) => [row.group_key, row.revision]));
  if (ledgers.some(({ key, revision }) => revision !== (revisions.get(key) ?? 0))) throw overtaken();
  await runFor(
    tx,
    [...revisions.keys()],
    (list) => sql`DELETE FROM cubekeeper.group_ledger WHERE group_key IN (${list})`,
  );
  const rows = ledgers.map(({ key, revision, ...state }) => ({
    group_key: key,
    revision: revision + 1,
    state: writeDocument(state),
  }));
  await insertRows(tx, 'cubekeeper.group_ledger', rows);
}
