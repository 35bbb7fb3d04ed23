import { addTotals, sameTotals, type Totals } from './totals.ts';

/** A row count and a sum of row hashes. Both add up, so appends and merges need no second look at the table. */
export interface Fingerprint {
  rows: number;
  /** A decimal integer too large for a number. */
  checksum: string;
  /** Of the query's output, where that has been read. */
  totals?: Totals;
}

/** The rows of one day, quarter-hour or hash bucket, which no partition boundary ever cuts. */
export interface PeriodFingerprint extends Fingerprint {
  tick: number;
}

export function combine(parts: Fingerprint[]): Fingerprint {
  const totals = parts.map((part) => part.totals);
  return {
    rows: parts.reduce((total, part) => total + part.rows, 0),
    checksum: String(parts.reduce((total, part) => total + BigInt(part.checksum), 0n)),
    ...(totals.every((each) => each !== undefined) && { totals: addTotals(totals) }),
  };
}

/** The totals show an edit that a change column or a user's own checksum has missed. */
export function sameFingerprint(a: Fingerprint, b: Fingerprint): boolean {
  return a.rows === b.rows && a.checksum === b.checksum && (!a.totals || !b.totals || sameTotals(a.totals, b.totals));
}
