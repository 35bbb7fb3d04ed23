import { classify } from '../../common/classify.ts';
import { Failure } from '../../common/failure.ts';
import type { GroupConfig } from '../../config/settings.ts';
import type { Olap } from '../../olap/olap.ts';
import type { Put } from '../../planning/plan.ts';
import { EVERYTHING } from '../../planning/ranges.ts';
import type { Db } from '../../warehouse/db.ts';
import { DEFAULT_DIALECT } from '../../warehouse/open.ts';
import { openSource } from '../../warehouse/source.ts';
import { type Finding, notChecked, passed } from './report.ts';

const PROBE = 'cubekeeper probe';

export const grantFor = (db: Db | undefined): string =>
  `To append, the user of the cube's data source must read the cubekeeper schema: ${(db?.dialect ?? DEFAULT_DIALECT).doctor.grantHint}`;

/**
 * Only processing makes the server use its data source. So this processes a new partition whose query reads a control
 * table and then fails on the value: the Batch always rolls back, and the error shows whether the value was read.
 */
export async function checkBatchCopy(olap: Olap, db: Db, { cube, name, settings }: GroupConfig): Promise<Finding> {
  const model = await olap.readModel();
  const group = await olap.readGroup(cube, name);
  if (!group.capabilities.append) return passed('Its partitions are rebuilt from the table, so no batch copy is read.');
  const { table } = await openSource(db, settings);
  const failing = `SELECT CAST(CONCAT('probe-', COUNT(*), '-read') AS int) AS probe FROM cubekeeper.schema_version`;
  const put: Put = {
    method: 'rebuild',
    reason: PROBE,
    tag: { ...EVERYTHING, name: PROBE, label: PROBE, keyId: PROBE, layout: PROBE },
    query: `SELECT f.* FROM (${failing}) AS p LEFT JOIN ${table.sql} AS f ON 1=0 WHERE p.probe = 1`,
    contents: { rows: 0, checksum: '0', appends: 0, appendedRows: 0 },
  };
  const session = await olap.openSession();
  const changes = { dimensions: [], groups: [{ group, template: undefined, puts: [put], drops: [], process: [] }] };
  const answer = await session.send(model, changes).then(
    () => 'It was accepted.',
    (error: unknown) => classify(error).message,
  );
  await session.close();
  if (/probe-\d+-read/.test(answer)) return passed('The server can read the cubekeeper schema.');
  if (/permission|denied/i.test(answer)) throw new Failure('Failed', `${answer} ${grantFor(db)}`);
  return notChecked(`The trial load did not get as far as the table: ${answer} ${grantFor(db)}`);
}
