// What each loaded partition of a group should hold: by its record in the ledger, and by the table as it is now.
import { fold } from '../../common/text.ts';
import { readListed } from '../../ledger/listed.ts';
import type { GroupLedger, Unverified } from '../../planning/ledger.ts';
import type { BoundPartition } from '../../planning/listed.ts';
import { holdsNothing, isOurs } from '../../planning/ownership.ts';
import { isAsRecorded, type LoadRecord } from '../../planning/plan.ts';
import { EVERYTHING } from '../../planning/ranges.ts';
import { hasColumns, sameTotals, type Totals } from '../../planning/totals.ts';
import type { Db } from '../../warehouse/db.ts';
import type { GroupSnapshot, ListedSnapshot } from '../group-snapshot.ts';
import { totalBinding } from './measures.ts';
import { frozenIn } from './unmanaged.ts';

export interface Holdings {
  /** Of the partitions that hold what their records say. */
  records: LoadRecord[];
  unmanaged: BoundPartition[];
  /** Some partition of ours has been processed by someone else, and is not rebuilt yet. */
  disturbed: boolean;
}

export function sortHoldings({ group, installed, kind }: GroupSnapshot, ledger: GroupLedger): Holdings {
  const byName = new Map(ledger.records.map((record) => [fold(record.name), record]));
  const frozen = frozenIn(group, installed.settings);
  const holdings: Holdings = { records: [], unmanaged: [], disturbed: false };
  for (const partition of group.partitions.filter((each) => each.processed)) {
    const record = byName.get(fold(partition.name));
    const current = record && isAsRecorded(record, partition);
    if (current && (kind === 'ranged' || record.totals)) holdings.records.push(record);
    else if (kind === 'ranged' && isOurs(partition) && !frozen.has(partition)) holdings.disturbed = true;
    else if (!holdsNothing(partition)) holdings.unmanaged.push(partition);
  }
  return holdings;
}

/** What these partitions would hold if they were loaded now. */
export async function totalNow(
  db: Db,
  { group, kind, source }: GroupSnapshot,
  records: LoadRecord[],
): Promise<(Totals | undefined)[]> {
  if (kind === 'ranged') return source.totalEach(records);
  const bindings = new Map(group.partitions.map(({ name, binding }: BoundPartition) => [fold(name), binding]));
  const totals: (Totals | undefined)[] = [];
  for (const { name } of records) totals.push(await totalBinding(db, group, bindings.get(fold(name))));
  return totals;
}

/**
 * Reads the totals that records lack, and after an audit those that its checksums do not cover. Gives the ledger with
 * them, and the partitions whose rows have changed since their load.
 */
export async function completeRecords(
  db: Db,
  snapshot: GroupSnapshot,
  ledger: GroupLedger,
  columns: string[],
): Promise<{ ledger: GroupLedger; changed: LoadRecord[] }> {
  const { source } = snapshot;
  const ranged = snapshot.kind === 'ranged';
  const { records, unmanaged } = sortHoldings(snapshot, ledger);
  const unverified = new Set(ledger.unverified.map(({ name }) => fold(name)));
  const lacking = (record: LoadRecord): boolean => !record.totals || (ranged && !hasColumns(record.totals, columns));
  const uncovered = ({ name }: LoadRecord): boolean =>
    Boolean(ledger.audited) && !source?.surveysOutput && !unverified.has(fold(name));
  const imported = !ranged ? await recordsForImported(db, snapshot, unmanaged) : [];
  const wanted = [...records.filter((record) => lacking(record) || uncovered(record)), ...imported];

  const completed = new Map<string, LoadRecord>();
  const assumed: Unverified[] = [];
  const changed: LoadRecord[] = [];
  for (const [i, totals] of (await totalNow(db, snapshot, wanted)).entries()) {
    const record = wanted[i]!;
    const { name, from, to } = record;
    if (!totals) continue;
    const differs = record.totals
      ? !sameTotals(record.totals, totals)
      : source?.surveysOutput && record.rows !== totals.rows;
    if (differs) changed.push(record);
    else if (lacking(record)) {
      completed.set(fold(name), { ...record, totals, rows: ranged ? record.rows : totals.rows });
      if (!unverified.has(fold(name)))
        assumed.push({ name, from, to, method: ranged ? 'assume' : 'adopt', steady: true });
    }
  }
  const kept = ledger.records.filter(({ name }) => !completed.has(fold(name)));
  return {
    ledger: { ...ledger, records: [...kept, ...completed.values()], unverified: [...ledger.unverified, ...assumed] },
    changed,
  };
}

/** Listed partitions that someone else has loaded from the warehouse. */
async function recordsForImported(
  db: Db,
  { names }: ListedSnapshot,
  partitions: BoundPartition[],
): Promise<LoadRecord[]> {
  const rows = (await readListed(db, names)).filter((row) => !row.data_source?.trim() && !row.requires_drop);
  const listed = new Set(rows.map((row) => fold(row.name)));
  return partitions
    .filter(({ name }) => listed.has(fold(name)))
    .map(({ name, stamp }) => ({
      ...EVERYTHING,
      name,
      stamp,
      inherited: true,
      rows: 0,
      checksum: '0',
      appends: 0,
      appendedRows: 0,
    }));
}
