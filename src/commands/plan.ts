// A dry run: the same planner and the same Batch builder as a pass, and no write.
import pLimit from 'p-limit';
import { failureIn } from '../common/classify.ts';
import { groupLabel } from '../common/text.ts';
import type { PassInput, Problem } from '../contracts/passes.ts';
import { readDatabaseLedger } from '../ledger/epoch.ts';
import type { InstalledGroup } from '../ledger/groups.ts';
import { type GroupLedger, newLedger } from '../planning/ledger.ts';
import { type Method, rowsToLoad } from '../planning/plan.ts';
import { asOfFor } from '../refresh/begin.ts';
import { assemble } from '../refresh/commit/assemble.ts';
import { nextWork } from '../refresh/commit/commit.ts';
import { matchManagedGroups } from '../refresh/commit/database-snapshot.ts';
import { readGroupSnapshot } from '../refresh/group-snapshot.ts';
import { planGroup } from '../refresh/plan/group-plan.ts';
import { databasesFor, installedGroups, selectGroups } from '../services/selection.ts';
import type { Services } from '../services/services.ts';

export interface Change {
  action: Method | 'drop';
  partition: string;
  reason: string;
  rows: number;
}

export interface GroupPreview {
  group: string;
  stagedRows: number;
  changes: Change[];
  problem?: Problem;
}

export interface DatabasePreview {
  database: string;
  asOf: string;
  dimensions: string[];
  groups: GroupPreview[];
  warnings: string[];
  scripts?: string[];
}

export interface Preview {
  databases: DatabasePreview[];
}

const AT_ONCE = 8;

export async function previewPass(
  services: Services,
  input: PassInput,
  options: { script?: boolean } = {},
): Promise<Preview> {
  const previews = databasesFor(services.config, input).map((database) =>
    previewDatabase(services, database, input, options.script),
  );
  return { databases: await Promise.all(previews) };
}

async function previewDatabase(
  services: Services,
  database: string,
  input: PassInput,
  script?: boolean,
): Promise<DatabasePreview> {
  const olap = services.olap(database);
  const asOf = asOfFor(services, database, input, Date.now());
  const installed = await installedGroups(services, database);
  const stored = await readDatabaseLedger(services.warehouse, database);
  const model = await olap.readModel();
  const { groups: selected, warnings } = selectGroups(installed, model, input);
  const { behaviours } = stored.state;
  const ledgers = new Map<string, GroupLedger>();
  const previewGroup = async (each: InstalledGroup): Promise<GroupPreview> => {
    const group = groupLabel(each);
    try {
      const snapshot = await readGroupSnapshot(services, each);
      const draft = await planGroup(services, snapshot, { ...input, asOf, now: Date.now(), behaviours, dry: true });
      ledgers.set(each.key, draft.ledger);
      warnings.push(...draft.warnings.map((warning) => `${group}: ${warning}`));
      return {
        group,
        stagedRows: snapshot.source?.staging ? await snapshot.source.stagedRows() : 0,
        changes: changesIn(draft.ledger),
      };
    } catch (error) {
      const { kind, message } = failureIn(group, error);
      return { group, stagedRows: 0, changes: [], problem: { kind, message } };
    }
  };
  const limit = pLimit(AT_ONCE);
  const groups = await Promise.all(selected.map((each) => limit(previewGroup, each)));

  const managed = matchManagedGroups(
    model,
    installed,
    new Map(installed.map(({ key }) => [key, ledgers.get(key) ?? newLedger(key)])),
  );
  const snapshot = { model, managed, database: { ...stored, state: { ...stored.state, dimensionsFailed: {} } } };
  const keys = [...ledgers.keys()].filter((key) => managed.has(key));
  const work = await nextWork({ warehouse: services.warehouse, olap }, snapshot, { ready: keys, arrived: keys }, input);
  warnings.push(...work.dimensions.flatMap(({ name, heldBack }) => (heldBack ? `Dimension ${name}: ${heldBack}` : [])));
  work.dimensions = work.dimensions.filter((each) => !each.heldBack);
  // A large load is sent in several Batches. They are shown as one, since each is built on the commit before it.
  const changeSets = [...managed].flatMap(([key, { ledger }]) => ledger.changeSets.map(({ id }) => ({ key, id })));
  const batch = script ? assemble(snapshot, { ...work, changeSets }, behaviours) : undefined;
  return {
    database,
    asOf: new Date(asOf).toISOString(),
    dimensions: work.dimensions.map((dimension) => dimension.name),
    groups,
    warnings,
    scripts: batch && (batch.empty ? [] : [olap.script(model, batch.changes)]),
  };
}

function changesIn({ changeSets, records }: GroupLedger): Change[] {
  const held = new Map(records.map((record) => [record.name, record.rows]));
  const drops = new Map(changeSets.flatMap((changeSet) => changeSet.drops).map((drop) => [drop.name, drop]));
  return [
    ...changeSets
      .flatMap((changeSet) => changeSet.puts)
      .map((put) => ({ action: put.method, partition: put.tag.name, reason: put.reason, rows: rowsToLoad(put) })),
    ...[...drops.values()].map(({ name, reason }) => ({
      action: 'drop' as const,
      partition: name,
      reason,
      rows: held.get(name) ?? 0,
    })),
  ];
}
