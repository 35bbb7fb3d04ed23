// Row counts of the table against those of the ledger. A count is far cheaper than a checksum, so it can cover all history.
import { groupBy, sum } from '../common/collections.ts';
import type { Cell } from './fingerprint.ts';
import type { Outline, Situation } from './outline.ts';
import { END, point, type Range, RangeSet } from './ranges.ts';

/** Rows that the ledger expects in the table, by the tick at which their partition or their sealed cell starts. */
export type Expected = Pick<Cell, 'tick' | 'rows'>[];

/** Within retention, the ranges whose checksums a plan does not read. Gaps between partitions are among them. */
export function unsurveyed({ frozen }: Situation, shape: Outline): Range[] {
  const passedOver = new RangeSet([...shape.survey.ranges, ...frozen.map((piece) => piece.mark)]);
  return passedOver.gapsIn({ from: shape.keepFrom, to: END });
}

/** `sealed` are the rows that have reached the table and no partition. */
export function expectedIn(ranges: Range[], shape: Outline, sealed: Cell[]): Expected {
  const within = new RangeSet(ranges);
  const loaded = [...shape.fitting, ...shape.misfits].map((piece) => ({
    tick: Math.max(piece.mark.from, shape.keepFrom),
    rows: shape.recordOf(piece)?.rows ?? 0,
  }));
  return [...loaded, ...sealed].filter(({ tick }) => within.touches(point(tick)));
}

export const rowsIn = (cells: Expected): number => sum(cells, ({ rows }) => rows);

/** The slots whose rows in the table are more or fewer than expected. */
export function miscounted(shape: Outline, expected: Expected, counted: Expected): Range[] {
  const balance = [...counted, ...expected.map(({ tick, rows }) => ({ tick, rows: -rows }))];
  return [...groupBy(balance, ({ tick }) => shape.slotAt(tick).from).values()]
    .filter((entries) => rowsIn(entries) !== 0)
    .map(([first]) => point(first!.tick));
}
