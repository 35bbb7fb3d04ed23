// Each change that a pass makes, or fails to make, goes to run_log and to the worker's log.
import { count, groupLabel } from '../../common/text.ts';
import type { Pass } from '../../contracts/passes.ts';
import { type DatabaseLedger, inEpoch } from '../../ledger/epoch.ts';
import { log, type LogEntry } from '../../ledger/logs.ts';
import type { Services } from '../../services/services.ts';
import type { Db } from '../../warehouse/db.ts';

/** A ledger transaction that gives the changes which it has put on record. */
export async function recordChanges(
  services: Services,
  pass: Pass,
  work: (tx: Db, database: DatabaseLedger) => Promise<LogEntry[]>,
): Promise<void> {
  const entries = await inEpoch(services.warehouse, pass, async (tx, database) => {
    const changes = await work(tx, database);
    await log(tx, pass, changes);
    return changes;
  });
  for (const entry of entries) services.report(describeChange(pass.database, entry));
}

function describeChange(database: string, { group, object, action, failed, rows, message }: LogEntry): string {
  const what = [database, group && groupLabel(group), object].filter(Boolean).join('/');
  const loaded = rows === undefined ? '' : `, ${count(rows, 'row')}`;
  return `${what}: ${action}${failed ? ' failed' : loaded}${message ? ` (${message})` : ''}`;
}
