// The steps that differ between a group whose partitions are ranges of a table, and one whose partitions ETL lists.
import { noteLastPeriod } from '../ledger/groups.ts';
import { noteListed } from '../ledger/listed.ts';
import { justLoaded } from '../planning/ledger.ts';
import { findNewest } from '../planning/ownership.ts';
import type { StaleRange } from '../planning/plan.ts';
import type { Services } from '../services/services.ts';
import type { Db } from '../warehouse/db.ts';
import { checkListedAppends } from './check/listed-appends.ts';
import type { Finding } from './check/totals.ts';
import type { GroupSnapshot, ListedSnapshot } from './group-snapshot.ts';
import { planListedGroup } from './plan/listed.ts';
import type { Planned, PlanOptions } from './plan/planned.ts';
import { planRanges } from './plan/ranged.ts';

export interface Strategy {
  /** `asked` is all that must be looked at beyond the routine. Of that, `relinked` must be rebuilt for a moved member. */
  plan(options: PlanOptions, stale: { asked: StaleRange[]; relinked: StaleRange[] }): Promise<Planned>;
  /** For appends that the cube's totals could not show to be wrong. */
  checkAppends?(): Promise<Finding>;
  /** Shows the outcome in the control tables that people read. */
  publish(tx: Db): Promise<void>;
}

export function chooseStrategy(services: Services, snapshot: GroupSnapshot): Strategy {
  if (snapshot.kind === 'ranged') {
    return {
      plan: (options, { asked }) => planRanges(services, snapshot, options, asked),
      publish: (tx) => publishLastPeriod(tx, snapshot),
    };
  }
  return {
    plan: (options, { relinked }) => planListedGroup(services, snapshot, relinked, options),
    checkAppends: () => checkListedAppends(services.warehouse, snapshot),
    publish: (tx) => publishListed(tx, snapshot),
  };
}

async function publishLastPeriod(tx: Db, { installed, ledger, group }: GroupSnapshot): Promise<void> {
  const newest = findNewest(group.partitions);
  const record = ledger.records.find(({ name }) => name === newest?.name);
  if (newest && record) await noteLastPeriod(tx, installed.key, newest.tag.label, record.rows);
}

function publishListed(tx: Db, { ledger, group, names }: ListedSnapshot): Promise<void> {
  return noteListed(tx, names, {
    loaded: justLoaded(ledger).map((each) => each.name),
    failed: ledger.changeSets.flatMap((changeSet) => changeSet.puts.map((put) => put.tag.name)),
    present: group.partitions.map((partition) => partition.name),
  });
}
