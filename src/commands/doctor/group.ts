// The checks of one measure group. They read definitions, catalogs and the ledger, and write nothing.
import { count, groupLabel, list } from '../../common/text.ts';
import type { GroupConfig, GroupSettings } from '../../config/settings.ts';
import type { Group, Olap } from '../../olap/olap.ts';
import { ensureBucketsFit, ensureWithinLimit } from '../../planning/guards.ts';
import { listGrains } from '../../planning/layout.ts';
import { findCheckedMeasures } from '../../refresh/check/measures.ts';
import { findUncorrectable } from '../../refresh/group-snapshot.ts';
import { findOwnership } from '../../refresh/plan/ownership.ts';
import type { Db } from '../../warehouse/db.ts';
import { ensureMovable } from '../../warehouse/movable.ts';
import { openSource, type Source } from '../../warehouse/source.ts';
import { resolveColumn, resolveTable, tableLabel } from '../../warehouse/tables.ts';
import { checkIndex } from './indexes.ts';
import { type Check, type Finding, notChecked, passed, Report, warning } from './report.ts';
import { checkSizes } from './sizes.ts';

/** `olap` and `db` are unset where they could not be reached. */
export async function checkGroup(config: GroupConfig, olap: Olap | undefined, db: Db | undefined): Promise<Check[]> {
  const { settings } = config;
  const { partitions, staging, table } = settings;
  const report = new Report(`${config.database}/${groupLabel(config)}`);
  if (!olap) report.skip(['definition'], 'the database');
  const group =
    olap &&
    (await report.attempt(
      'definition',
      () => olap.readGroup(config.cube, config.name),
      (found) => passed(`It has ${count(found.partitions.length, 'partition')}.`),
    ));
  if (db)
    await report.attempt(
      'sizes',
      () => checkSizes(db, config),
      (finding) => finding,
    );
  else report.skip(['sizes'], 'the warehouse');
  if (partitions.kind === 'listed' || !table) {
    report.add('partitions', notChecked('They are listed in the warehouse. Run "cubekeeper plan" to check them.'));
    return report.checks;
  }

  if (!db) report.skip(['table', ...(staging ? ['staging'] : [])], 'the warehouse');
  const netting = group && findUncorrectable(settings, group).length > 0;
  // Staging has a check of its own, so that a fault in it hides none here.
  const source =
    db &&
    (await report.attempt(
      'table',
      () => openSource(db, { ...settings, staging: undefined }, { netting }),
      (found) => passed(`The query of ${tableLabel(found.table)} runs.`),
    ));
  if (db && staging) {
    await report.attempt(
      'staging',
      async () => ensureMovable(db, await resolveTable(db, staging), await resolveTable(db, table)),
      (carried) => passed(`${count(carried.length, 'column')} of ${staging} match those of ${table}.`),
    );
  }
  if (partitions.kind === 'rolling' && db && source) {
    const { name } = resolveColumn(source.table.columns, partitions.by, table);
    await report.attempt(
      'index',
      () => checkIndex(db, source.table, name),
      (finding) => finding,
      'Let the login view the definition of the table.',
    );
  } else if (partitions.kind === 'rolling') report.skip(['index'], 'the table');

  if (!group) {
    report.skip(['edition', 'partitions', 'totals'], "the group's definition");
    return report.checks;
  }
  await report.attempt(
    'edition',
    () => checkEdition(settings, group),
    (finding) => finding,
  );
  report.add('totals', checkTotals(settings, group, source));
  if (!source) report.skip(['partitions'], 'the table');
  else {
    await report.attempt(
      'partitions',
      () => findOwnership(settings, group, source, Date.now()),
      ({ managed, replaced, ignored }) =>
        passed(`${managed.length} kept, ${replaced.length} to replace, ${ignored.length} ignored.`),
    );
  }
  return report.checks;
}

function checkEdition({ partitions }: GroupSettings, { capabilities: { partitionLimit } }: Group): Finding {
  if (partitionLimit === undefined) return passed('The server reports no edition with a limit on partitions.');
  const allowed = `The edition allows ${count(partitionLimit, 'partition')}`;
  if (partitions.kind === 'hash') {
    ensureBucketsFit(partitions.count, partitionLimit);
    return passed(`${allowed}, which this layout fits.`);
  }
  if (partitions.kind !== 'rolling') return passed(`${allowed}, and the group needs one.`);
  if (partitionLimit === 1 || (partitions.grain !== 'all' && !partitions.retention))
    ensureWithinLimit(Infinity, partitionLimit);
  // Beside the recent periods come the settled partition and the catch-all.
  const recent = listGrains(partitions).reduce((total, grain) => total + (partitions.recent?.[grain] ?? 0), 0);
  if (partitions.grain === 'all' && recent + 2 <= partitionLimit) return passed(`${allowed}, which this layout fits.`);
  return warning(
    `${allowed}, and this layout may need more. Run "cubekeeper plan", or use "grain: all, recent: { month: 1 }".`,
  );
}

function checkTotals({ verify }: GroupSettings, group: Group, source: Source | undefined): Finding {
  const checked = findCheckedMeasures(group, source?.outputColumns).map(({ name }) => `"${name}"`);
  const risk = "so no commit is checked against the cube's totals";
  if (!verify) return warning(`verify is false, ${risk}. Remove it.`);
  if (checked.length > 0) return passed(`Each commit is checked by ${list(checked, 3)}.`);
  const obstacles = group.measures.filter(({ aggregate }) => aggregate === 'Rows' || aggregate === 'Sum');
  if (obstacles.length === 0)
    return warning(`No measure counts rows or sums, ${risk}. Add one with the usage "Count of rows".`);
  const names = list(
    obstacles.map(({ name }) => `"${name}"`),
    3,
  );
  return warning(
    `A script, an expression or a default member may change ${names}, ${risk}. Keep a schedule under audit.`,
  );
}
