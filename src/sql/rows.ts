// What is known of the rows of a table, a join or a query, and how that combines.

/** How rows get past {{filter}}. `absent` means that it is not on their way at all. */
export type Escape = 'absent' | 'or' | 'wrapped' | 'subquery' | 'union' | 'except' | 'join' | 'groupByAll' | 'shared';

/** Which rows can come out: none, only those that {{filter}} lets through, or others too, and why. */
export type Reach = 'none' | 'filtered' | Escape;

export interface Rows {
  reach: Reach;
  /** They are made from rows of the fact table. */
  facts: boolean;
  /** `merged` rows may each stand for several that were read. A `total` is one row, whatever was read. */
  grain: 'row' | 'merged' | 'total';
}

export const escapes = (reach: Reach): reach is Escape => reach !== 'none' && reach !== 'filtered';

/** For rows that must pass both. Where neither holds them, a misplaced filter is the better explanation. */
export function narrower(a: Reach, b: Reach): Reach {
  const rank = (reach: Reach): number => (reach === 'none' ? 0 : reach === 'filtered' ? 1 : reach === 'absent' ? 3 : 2);
  return rank(b) < rank(a) ? b : a;
}

/** For rows that may pass either. `cause` is the explanation when only one of them has the filter. */
export function wider(a: Reach, b: Reach, cause: Escape): Reach {
  if (a === b || b === 'none') return a;
  if (a === 'none') return b;
  if (a === 'filtered' || b === 'filtered') {
    const other = a === 'filtered' ? b : a;
    return other === 'absent' ? cause : other;
  }
  return narrower(a, b);
}

/** For rows that `ignored` has no hold on, even if it has the filter. */
export function despite(reach: Reach, ignored: Reach, cause: Escape): Reach {
  return narrower(reach, ignored === 'none' || ignored === 'absent' ? 'absent' : cause);
}
