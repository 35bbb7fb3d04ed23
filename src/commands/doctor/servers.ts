// The checks of the warehouse and of each database.
import pLimit from 'p-limit';
import { Failure } from '../../common/failure.ts';
import { count } from '../../common/text.ts';
import type { Config, DatabaseConfig } from '../../config/settings.ts';
import { ensureInstalled } from '../../ledger/migrations.ts';
import { connectOlap } from '../../olap/connect.ts';
import type { Olap } from '../../olap/olap.ts';
import type { Db, Warehouse } from '../../warehouse/db.ts';
import { OWN_SCHEMA } from '../../warehouse/dialect.ts';
import { openWarehouse } from '../../warehouse/open.ts';
import { sql } from '../../warehouse/sql.ts';
import { findTable } from '../../warehouse/tables.ts';
import { checkBatchCopy, grantFor } from './batch-copy.ts';
import { checkGroup } from './group.ts';
import { type Check, notChecked, passed, Report, warning } from './report.ts';

const AT_ONCE = 8;

/** `beforeApply` says that the warehouse was seen to have no control tables. */
export async function checkServers(config: Config): Promise<{ checks: Check[]; beforeApply: boolean }> {
  const report = new Report('Warehouse');
  let warehouse: Warehouse | undefined;
  const connect = async (): Promise<Db> => {
    warehouse = await openWarehouse(config.warehouse);
    await warehouse.query(sql`SELECT 1 AS one`);
    return warehouse;
  };
  try {
    const db = await report.attempt(
      'connection',
      connect,
      () => passed('It answers.'),
      'Check the warehouse setting, and that its server is running.',
    );
    if (!db) report.skip(['control tables'], 'the warehouse');
    const applied =
      db &&
      (await report.attempt(
        'control tables',
        () => isApplied(db),
        (found) => (found ? passed('They are up to date.') : warning('There are none yet. Run "cubekeeper apply".')),
      ));
    const checks = report.checks;
    for (const database of config.databases) checks.push(...(await checkDatabase(database, db, applied === true)));
    return { checks, beforeApply: applied === false };
  } finally {
    await warehouse?.close();
  }
}

async function isApplied(db: Db): Promise<boolean> {
  if (!(await findTable(db, `${OWN_SCHEMA}.schema_version`))) return false;
  await ensureInstalled(db);
  return true;
}

async function checkDatabase(
  { name, server, measureGroups }: DatabaseConfig,
  db: Db | undefined,
  applied: boolean,
): Promise<Check[]> {
  const report = new Report(name);
  const read = async (): Promise<{ olap: Olap; groups: number }> => {
    const olap = connectOlap(server, name);
    return { olap, groups: (await olap.readModel()).groups.length };
  };
  const { olap } =
    (await report.attempt(
      'definitions',
      read,
      ({ groups }) => passed(`The account reads ${count(groups, 'measure group')}.`),
      "See the database's server keys in the config.",
    )) ?? {};
  if (olap)
    await report.attempt(
      'sessions',
      () => ensureSessionList(olap, name),
      () => passed('The account may list them.'),
    );
  else report.skip(['sessions'], 'the definitions');
  const staged = measureGroups.find(({ settings }) => settings.staging);
  if (staged && olap && db && applied)
    await report.attempt(
      'batch copy',
      () => checkBatchCopy(olap, db, staged),
      (finding) => finding,
    );
  else if (staged) report.add('batch copy', notChecked(`It needs the server, and "cubekeeper apply". ${grantFor(db)}`));
  const limit = pLimit(AT_ONCE);
  const groups = await Promise.all(measureGroups.map((group) => limit(() => checkGroup(group, olap, db))));
  return [...report.checks, ...groups.flat()];
}

async function ensureSessionList(olap: Olap, database: string): Promise<void> {
  const session = await olap.openSession();
  if (await session.listsSessions().finally(() => session.close())) return;
  const risk = 'The server lists no sessions, so a pass could not go on after an interrupted one';
  throw new Failure('Failed', `${risk}. Make the account an administrator of "${database}".`);
}
