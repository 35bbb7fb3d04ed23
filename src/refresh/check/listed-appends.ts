// A listed partition's add_query is the user's own, so each append is checked against the partition's query.
import { fold } from '../../common/text.ts';
import { type Fingerprint, sameFingerprint } from '../../planning/fingerprint.ts';
import { justLoaded } from '../../planning/ledger.ts';
import type { Binding, BoundPartition, ListedContents } from '../../planning/listed.ts';
import type { LoadRecord } from '../../planning/plan.ts';
import type { Db } from '../../warehouse/db.ts';
import { fingerprintQuery } from '../../warehouse/fingerprints.ts';
import type { GroupSnapshot } from '../group-snapshot.ts';
import { buildSelect } from '../plan/listed-rows.ts';
import { type Finding, MISMATCH, reloads } from './totals.ts';

/** A listed partition's fingerprint was read before its load. If it has moved since, the next Add cannot rest on it. */
export async function checkListedAppends(db: Db, snapshot: GroupSnapshot): Promise<Finding> {
  const { ledger, group } = snapshot;
  const loaded = new Map(justLoaded(ledger).map((each) => [fold(each.name), each.method]));
  const bindings = new Map(group.partitions.map(({ name, binding }: BoundPartition) => [fold(name), binding]));
  const doubtful: LoadRecord[] = [];
  const records: (LoadRecord & ListedContents)[] = [];
  for (const record of ledger.records) {
    const method = loaded.get(fold(record.name));
    const contents: ListedContents = record;
    const binding = bindings.get(fold(record.name)) ?? {};
    const moved = method && contents.measured && !(await readAsRecorded(db, binding, contents));
    records.push(moved ? { ...record, measured: false } : record);
    if (moved && method === 'append') doubtful.push(record);
  }
  return {
    ledger: { ...ledger, records },
    verdict: { again: doubtful.length > 0 },
    stale: reloads(snapshot, doubtful, MISMATCH),
  };
}

/** Whether the queries still return what they did before the load, which then read just that. */
export async function readAsRecorded(db: Db, binding: Binding, record: ListedContents): Promise<boolean> {
  const returns = async (query: string, expected: Fingerprint): Promise<boolean> => {
    const now = await fingerprintQuery(db, query);
    return now !== undefined && sameFingerprint(now, expected);
  };
  const { added } = record;
  return (await returns(buildSelect(db, binding), record)) && (!added || (await returns(added.query, added)));
}
