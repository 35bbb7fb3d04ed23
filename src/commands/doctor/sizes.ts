import { sum } from '../../common/collections.ts';
import { count } from '../../common/text.ts';
import type { GroupConfig } from '../../config/settings.ts';
import { readLedger } from '../../ledger/group-ledger.ts';
import { groupKey } from '../../ledger/groups.ts';
import { sizeWarnings } from '../../planning/sizing.ts';
import type { Db } from '../../warehouse/db.ts';
import { OWN_SCHEMA } from '../../warehouse/dialect.ts';
import { findTable } from '../../warehouse/tables.ts';
import { type Finding, notChecked, passed, warning } from './report.ts';

/** By the ledger's row counts, so that no fact table is read. */
export async function checkSizes(db: Db, config: GroupConfig): Promise<Finding> {
  const applied = await findTable(db, `${OWN_SCHEMA}.group_ledger`);
  const records = applied ? (await readLedger(db, groupKey(config))).records : [];
  if (records.length === 0) return notChecked('No partition is loaded yet.');
  const warnings = sizeWarnings(records, config.settings.partitions);
  if (warnings.length > 0) return warning(warnings.join(' '));
  const rows = sum(records, (record) => record.rows);
  return passed(`It has ${count(rows, 'row')} in ${count(records.length, 'partition')}.`);
}
