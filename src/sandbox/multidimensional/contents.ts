// What processing leaves in a partition or a dimension.
import type { ColumnKind } from '../../warehouse/db.ts';

/** A measure's value over some rows. A distinct count needs the values themselves to add up. */
export type Total = number | Set<string> | undefined;

/** What a partition holds. Never changed, only replaced. */
export interface Facts {
  rows: number;
  /** By measure ID. */
  totals: Map<string, Total>;
  indexed: boolean;
  /** Its binding has changed since it was loaded. */
  rebound: boolean;
}

export interface Attribute {
  /** The IDs of the attributes that share its table, folded. */
  siblings: string[];
  /** By key: the member's own key and those of its siblings, in their order. */
  members: Map<string, string[]>;
  /** Set if its key is one column. */
  kind?: ColumnKind;
  /** Worked out from `members` when first needed. */
  literals?: KeyLiterals;
}

/** The keys of an attribute's members, for use in SQL: runs of integers, and single values. */
export interface KeyLiterals {
  ranges: [number, number][];
  listed: string[];
}

/** A dimension as it was last processed. */
export interface Members {
  /** By folded ID. */
  attributes: Map<string, Attribute>;
  keyAttribute: string;
}
