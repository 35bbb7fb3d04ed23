/** A row count and a sum of row hashes. Both add up, so appends and merges need no second look at the table. */
export interface Fingerprint {
  rows: number;
  /** A decimal integer too large for a number. */
  checksum: string;
}

/** The rows of one day, quarter-hour or hash bucket, which no partition boundary ever cuts. */
export interface Cell extends Fingerprint {
  tick: number;
}

export function combine(parts: Fingerprint[]): Fingerprint {
  return {
    rows: parts.reduce((total, part) => total + part.rows, 0),
    checksum: String(parts.reduce((total, part) => total + BigInt(part.checksum), 0n)),
  };
}

export function sameFingerprint(a: Fingerprint, b: Fingerprint): boolean {
  return a.rows === b.rows && a.checksum === b.checksum;
}
