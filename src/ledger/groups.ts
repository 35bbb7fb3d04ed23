// The measure_group table: what `apply` installed, and what a DBA has made of it since.
import { digest } from '../common/digest.ts';
import { fold, groupLabel, sameName } from '../common/text.ts';
import type { GroupConfig, GroupRef, GroupSettings } from '../config/settings.ts';
import type { Db } from '../warehouse/db.ts';
import { raw, type Sql, sql } from '../warehouse/sql.ts';
import { insertRows } from '../warehouse/tables.ts';
import { readDocument, writeDocument } from './formats/documents.ts';
import { GROUP_SETTINGS } from './formats/settings.ts';
import { runFor } from './lists.ts';

export interface InstalledGroup extends GroupRef {
  key: string;
  active: boolean;
  settings: GroupSettings;
  lastSuccess?: Date;
  lastError?: string;
  /** What `cubekeeper verify` found, until a pass takes it up. */
  foundDifference?: string;
}

export type GroupChange = GroupRef & { change: 'added' | 'changed' | 'unchanged' | 'removed' };

interface Row {
  group_key: string;
  database_name: string;
  cube_name: string;
  measure_group_name: string;
  is_active: boolean;
  settings: string;
  last_success_at: Date | null;
  last_error: string | null;
  found_difference: string | null;
}

export function groupKey({ database, cube, name }: GroupRef): string {
  return digest([database, cube, name].map(fold));
}

async function select(db: Db, where: Sql): Promise<InstalledGroup[]> {
  const rows = await db.query<Row>(sql`SELECT * FROM cubekeeper.measure_group ${where}`);
  const groups = rows.map((row) => ({
    key: row.group_key,
    database: row.database_name,
    cube: row.cube_name,
    name: row.measure_group_name,
    active: row.is_active,
    settings: readDocument(GROUP_SETTINGS, row.settings, `"${row.measure_group_name}"`),
    lastSuccess: row.last_success_at ?? undefined,
    lastError: row.last_error ?? undefined,
    foundDifference: row.found_difference ?? undefined,
  }));
  return groups.sort((a, b) => (groupLabel(a) < groupLabel(b) ? -1 : 1));
}

/** Of one database, or of all. */
export async function readGroups(db: Db, database?: string): Promise<InstalledGroup[]> {
  const groups = await select(db, sql``);
  return groups.filter((group) => database === undefined || sameName(group.database, database));
}

export async function readGroup(db: Db, key: string): Promise<InstalledGroup | undefined> {
  return (await select(db, sql`WHERE group_key = ${key}`))[0];
}

/** Makes the table match the config for these databases. Other configs may own other databases. */
export async function installGroups(tx: Db, databases: string[], wanted: GroupConfig[]): Promise<GroupChange[]> {
  const ours = (await readGroups(tx)).filter((group) => databases.some((name) => sameName(name, group.database)));
  const installed = new Map(ours.map((group) => [group.key, group]));
  const report: GroupChange[] = [];
  const added = [];
  for (const group of wanted) {
    const { database, cube, name } = group;
    const key = groupKey(group);
    const before = installed.get(key);
    installed.delete(key);
    const active = group.active ?? before?.active ?? true;
    const settings = writeDocument(group.settings);
    const same = before?.active === active && writeDocument(before.settings) === settings;
    report.push({ database, cube, name, change: !before ? 'added' : same ? 'unchanged' : 'changed' });
    if (!before) {
      const names = { database_name: database, cube_name: cube, measure_group_name: name };
      added.push({ group_key: key, ...names, is_active: active, settings });
    } else if (!same) {
      await tx.run(sql`
        UPDATE cubekeeper.measure_group
        SET is_active = ${active}, settings = ${settings}, modified_at = ${raw(tx.dialect.utcNow)}
        WHERE group_key = ${key}`);
    }
  }
  await insertRows(tx, 'cubekeeper.measure_group', added);
  // No seal marks a removed group stale, so its ledger must not be trusted if it comes back.
  for (const table of ['measure_group', 'group_ledger', 'stale_range', 'link_member']) {
    const keys = [...installed.keys(), ...(table === 'measure_group' ? [] : added.map((row) => row.group_key))];
    await runFor(tx, keys, (list) => sql`DELETE FROM cubekeeper.${raw(table)} WHERE group_key IN (${list})`);
  }
  for (const { database, cube, name } of installed.values()) report.push({ database, cube, name, change: 'removed' });
  return report;
}

export async function noteLastPeriod(tx: Db, key: string, period: string, rows: number): Promise<void> {
  await tx.run(sql`
    UPDATE cubekeeper.measure_group
    SET last_period = ${period}, last_period_rows = ${rows}, modified_at = ${raw(tx.dialect.utcNow)}
    WHERE group_key = ${key}`);
}

export async function noteOutcome(tx: Db, keys: string[], error: string | undefined): Promise<void> {
  const success = raw(error === undefined ? `, last_success_at = ${tx.dialect.utcNow}` : '');
  await runFor(
    tx,
    keys,
    (list) => sql`UPDATE cubekeeper.measure_group SET last_error = ${error}${success} WHERE group_key IN (${list})`,
  );
}

export async function noteFoundDifference(tx: Db, key: string, difference: string | undefined): Promise<void> {
  await tx.run(sql`UPDATE cubekeeper.measure_group SET found_difference = ${difference} WHERE group_key = ${key}`);
}
