// Guards against loads that would take rows out of the cube unasked.
import { sum } from '../common/collections.ts';
import { Failure } from '../common/failure.ts';
import { count, fold, list } from '../common/text.ts';
import type { Fingerprint } from './fingerprint.ts';
import type { ChangeSet, LoadRecord } from './plan.ts';

const USUAL_SHARE = 0.1;
const FEW_ROWS = 10;

export const CONFIRM = 'run "cubekeeper refresh --confirm-drop", or start masterRefresh with {"confirmDrop": true}.';
const FREEZE =
  'To keep a partition as it is, list it under ignores, or in a group with dates under adopts with "frozen: true".';

/** Nothing was changed, and the next pass looks again. */
export class HeldBack extends Failure {
  constructor(message: string) {
    super('Failed', message);
  }
}

/** Every row goes, or more than a tenth of them and more than a handful. */
export function isUnusualLoss(before: number, after: number): boolean {
  const lost = before - after;
  return lost > 0 && (after === 0 || (lost > FEW_ROWS && lost > before * USUAL_SHARE));
}

export function describeLoss(before: number, after: number): string {
  return (
    `its source has ${count(after, 'row')}, and the cube ${count(before, 'row')}: far more would go than usual, so it ` +
    `is left as it is. If ETL is reloading the table, passes go on once the rows are back. If they are gone for good, ${CONFIRM}`
  );
}

export function describeSurplus(partitions: string[], rows?: number): string {
  const names = list(partitions.map((name) => `"${name}"`));
  const what = rows ? `holds about ${count(Math.round(rows), 'row')}` : 'may hold rows';
  return (
    `the cube ${what} that the table no longer has, in ${names}, so nothing is reloaded. ${FREEZE} ` +
    `To let those rows go, ${CONFIRM}`
  );
}

/** The rows that were read to fingerprint a partition. */
export const tableRows = ({ rows }: Fingerprint): number => rows;
/** The rows that its query returns, which differ where it joins, or removes duplicates. */
export const outputRows = ({ totals }: Fingerprint): number => totals?.rows ?? NaN;

/** The rows of these loaded partitions, and the group's rows once the change sets have committed. */
export function rowsBeforeAndAfter(
  loaded: LoadRecord[],
  changeSets: ChangeSet[],
  countRows = tableRows,
): { before: number; after: number } {
  const puts = changeSets.flatMap((changeSet) => changeSet.puts);
  const changed = [...puts.map((put) => put.tag), ...changeSets.flatMap((changeSet) => changeSet.drops)];
  const names = new Set(changed.map(({ name }) => fold(name)));
  const kept = loaded.filter(({ name }) => !names.has(fold(name)));
  return {
    before: sum(loaded, countRows),
    after: sum(kept, countRows) + sum(puts, (put) => countRows(put.contents)),
  };
}

/** An adopted partition is older than cubekeeper's say over the table, so it is judged by itself, however small. */
export function ensureAdoptedKeepRows(loaded: LoadRecord[], changeSets: ChangeSet[]): void {
  const held = new Map(loaded.map(({ name, rows }) => [fold(name), rows]));
  const losing = changeSets
    .flatMap((changeSet) => changeSet.puts)
    .map(({ tag, contents }) => ({ tag, before: held.get(fold(tag.name)) ?? 0, after: contents.rows }))
    .filter(({ tag, before, after }) => tag.adopted && isUnusualLoss(before, after));
  if (losing.length === 0) return;
  const names = losing.map(({ tag }) => tag.name);
  const rows = sum(losing, ({ before, after }) => before - after);
  throw new HeldBack(describeSurplus(names, rows));
}
