// Before a takeover touches a loaded partition: does the table still have the rows that the cube holds?
import { ifPossible } from '../../common/classify.ts';
import { fold } from '../../common/text.ts';
import type { BoundPartition } from '../../planning/listed.ts';
import { describeLoss, describeSurplus, HeldBack, isUnusualLoss } from '../../planning/loss.ts';
import type { Ownership } from '../../planning/ownership.ts';
import type { ChangeSet } from '../../planning/plan.ts';
import { END, EVERYTHING, type Range } from '../../planning/ranges.ts';
import { readMeasure } from '../../planning/readings.ts';
import { addTotals, amountIn, hasColumns, type Totals } from '../../planning/totals.ts';
import type { Services } from '../../services/services.ts';
import { findCheckedMeasures, listColumns, readCubeTotals, totalBinding } from '../check/measures.ts';
import type { RangedSnapshot } from '../group-snapshot.ts';
import { findShrunk, isLoaded } from './shrunk.ts';

/** The ledger knows what its own partitions hold. Of the others, the cube's totals and the server's statistics tell. */
export async function ensureTableHasRows(
  services: Services,
  snapshot: RangedSnapshot,
  { managed, replaced, ignored, frozen }: Ownership,
  changeSets: ChangeSet[],
): Promise<void> {
  const { group, ledger, source } = snapshot;
  const records = new Map(ledger.records.map((record) => [fold(record.name), record]));
  const unknown = <T extends BoundPartition>(some: T[]): T[] =>
    some.filter((each) => !records.has(fold(each.name)) && isLoaded(each));
  const recorded = group.partitions.flatMap(({ name, processed }) => (processed && records.get(fold(name))) || []);
  const [kept, leaving] = [unknown(managed), recorded.length > 0 ? [] : unknown(replaced)];
  if (kept.length + leaving.length === 0) return;

  const inTable = async (partition: BoundPartition, range: Range): Promise<Totals> =>
    (await totalBinding(services.warehouse, group, partition.binding)) ?? source.total([range]);
  const totals = new Map<BoundPartition, Totals>();
  for (const partition of kept) totals.set(partition, await inTable(partition, partition.tag));
  for (const partition of [...unknown(replaced), ...unknown(ignored)])
    totals.set(partition, await inTable(partition, EVERYTHING));
  const known = addTotals([...totals.values(), ...recorded.map(({ rows, totals: own }) => own ?? { rows, sums: {} })]);
  const surplus = frozen.length > 0 ? undefined : await readSurplus(services, snapshot, known);
  if (surplus === 0) return;
  const shrunk = await findShrunk(services, snapshot.installed.database, group, [...kept, ...leaving]);
  if (shrunk) throw new HeldBack(shrunk);

  // An empty partition that lies after every row was made ahead of time.
  const newest = Math.max(
    ...changeSets
      .flatMap((changeSet) => changeSet.puts)
      .map(({ tag, contents }) => (contents.rows > 0 ? tag.from : -END)),
  );
  const adopted = kept.filter((partition) => partition.tag.adopted);
  const rowsOf = (partition: BoundPartition): number => totals.get(partition)!.rows;
  const emptied = adopted.filter(
    (partition) => rowsOf(partition) === 0 && (partition.tag.from < newest || known.rows === 0),
  );
  if (emptied.length > 0)
    throw new HeldBack(
      describeSurplus(
        emptied.map(({ name }) => name),
        Math.max(surplus ?? 0, 0),
      ),
    );
  if (surplus === undefined || surplus < 0) return;
  const filled = adopted.filter((partition) => rowsOf(partition) > 0);
  const smallest = Math.min(...filled.map(rowsOf));
  if (isUnusualLoss(smallest + surplus, smallest))
    throw new HeldBack(
      describeSurplus(
        adopted.map(({ name }) => name),
        surplus,
      ),
    );
  if (isUnusualLoss(known.rows + surplus, known.rows))
    throw new HeldBack(describeLoss(Math.ceil(known.rows + surplus), known.rows));
}

/** How many more rows the cube holds than `known`. Without a row count it is judged from a sum. */
async function readSurplus(
  services: Services,
  { group, installed, source }: RangedSnapshot,
  known: Totals,
): Promise<number | undefined> {
  const measure = findCheckedMeasures(group, source.outputColumns).find((each) =>
    hasColumns(known, listColumns([each])),
  );
  const [cube] =
    (measure && (await ifPossible(readCubeTotals(services.olap(installed.database), group, [measure])))) ?? [];
  if (!measure || cube === undefined) return undefined;
  if (readMeasure(measure, cube, known).equal) return 0;
  const { value, magnitude } = amountIn(known, measure.column);
  if (measure.column === undefined) return cube - value;
  return magnitude > 0 ? (known.rows * (Math.abs(cube) - Math.abs(value))) / magnitude : 1;
}
