// An audit compares every period with the table, a stretch at a time.
import type { LoadRecord, StaleRange } from './plan.ts';
import { END } from './ranges.ts';

/** Many appends slow a partition, but a few late rows a day are no reason to read it all again. */
function fragmented(record: LoadRecord): boolean {
  return record.appends >= 20 && record.appendedRows >= record.rows / 10;
}

/** The next stretch of an audit: about `rows` rows from the cursor on, with the gaps between partitions. */
export function auditStep(records: LoadRecord[], cursor: number, rows: number): { stale: StaleRange[]; next: number } {
  const ahead = records.filter((record) => record.to > cursor).sort((a, b) => a.from - b.from);
  let total = 0;
  const last = ahead.findIndex((record) => (total += record.rows) >= rows);
  const next = last < 0 || last === ahead.length - 1 ? END : ahead[last]!.to;
  const rebuilds = ahead
    .filter((record) => record.from < next && fragmented(record))
    .map(({ from, to }) => ({ from, to, reason: 'fragmented by appends' }));
  return { stale: [{ from: cursor, to: next }, ...rebuilds], next };
}
