/**
 * A half-open stretch of a partitioning column, in ticks. For dates a tick is the column's own value in milliseconds,
 * read as if it were UTC; for hashes it is a bucket number.
 */
export interface Range {
  from: number;
  to: number;
}

export const END = 2 ** 52;
export const EVERYTHING: Range = { from: -END, to: END };
/** Earlier dates are placeholders, such as SQL Server's zero date or a key of -1. */
export const FIRST_DATE = Date.UTC(1900, 1, 1);
/** Null and placeholder dates sort after every real one, which puts them in the catch-all. */
export const UNDATED = END - 1;

export const MINUTE = 60_000;
export const QUARTER_HOUR = 15 * MINUTE;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export function floorTo(tick: number, step: number): number {
  return Math.floor(tick / step) * step;
}

export function point(tick: number): Range {
  return { from: tick, to: tick + 1 };
}

export function overlaps(a: Range, b: Range): boolean {
  return a.from < b.to && b.from < a.to;
}

export function contains(outer: Range, inner: Range): boolean {
  return outer.from <= inner.from && inner.to <= outer.to;
}

/** Sorted, disjoint ranges that answer questions in logarithmic time. */
export class RangeSet {
  readonly ranges: Range[] = [];

  constructor(ranges: Range[]) {
    for (const { from, to } of ranges.filter((each) => each.from < each.to).sort((a, b) => a.from - b.from)) {
      const last = this.ranges.at(-1);
      if (last && from <= last.to) last.to = Math.max(last.to, to);
      else this.ranges.push({ from, to });
    }
  }

  touches(range: Range): boolean {
    const next = this.ranges[firstEndingAfter(this.ranges, range.from)];
    return next !== undefined && next.from < range.to;
  }

  /** The parts of `whole` that no range covers. */
  gapsIn(whole: Range): Range[] {
    const ends = [whole.from, ...this.ranges.map(({ to }) => to)];
    return ends
      .map((end, i) => ({ from: Math.max(end, whole.from), to: Math.min(this.ranges[i]?.from ?? END, whole.to) }))
      .filter(({ from, to }) => from < to);
  }
}

export function firstEndingAfter(sorted: Range[], tick: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle]!.to <= tick) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Groups the items whose ranges overlap, directly or through others. */
export function clusters<T>(items: T[], rangeOf: (item: T) => Range): T[][] {
  const found: T[][] = [];
  let reach = -Infinity;
  for (const item of items.toSorted((a, b) => rangeOf(a).from - rangeOf(b).from)) {
    const { from, to } = rangeOf(item);
    if (from < reach) found.at(-1)!.push(item);
    else found.push([item]);
    reach = Math.max(reach, to);
  }
  return found;
}
