// Row counts of the table against those of the ledger. A count is far cheaper than a checksum, so it can cover all history.
import { groupBy, sum, unique } from '../common/collections.ts';
import { type Cell, combine, type Fingerprint, sameFingerprint } from './fingerprint.ts';
import type { Outline, Situation } from './outline.ts';
import { END, point, type Range, RangeSet } from './ranges.ts';

/** Rows that the ledger expects in the table, by the tick at which their partition or their sealed cell starts. */
export type Expected = Pick<Cell, 'tick' | 'rows' | 'totals'>[];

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
    totals: shape.recordOf(piece)?.totals,
  }));
  return [...loaded, ...sealed].filter(({ tick }) => within.touches(point(tick)));
}

export const rowsIn = (cells: Expected): number => sum(cells, ({ rows }) => rows);

/** The slots whose row count or sums in the table are not those expected. */
export function miscounted(shape: Outline, expected: Expected, counted: Expected): Range[] {
  const bySlot = (cells: Expected): Map<number, Expected> => groupBy(cells, ({ tick }) => shape.slotAt(tick).from);
  const [ledger, table] = [bySlot(expected), bySlot(counted)];
  const added = (cells: Expected = []): Fingerprint => combine(cells.map((cell) => ({ ...cell, checksum: '0' })));
  const slots = unique([...ledger.keys(), ...table.keys()]);
  return slots.filter((from) => !sameFingerprint(added(ledger.get(from)), added(table.get(from)))).map(point);
}
