import { closest } from 'fastest-levenshtein';

/** Analysis Services and SQL Server compare names without case. */
export function fold(name: string): string {
  return name.trim().toLowerCase();
}

export function sameName(a: string, b: string): boolean {
  return fold(a) === fold(b);
}

/** Names win over IDs, because a renamed object may carry another's old name as its ID. */
export function findNamed<T extends { name: string; id?: string }>(items: T[], wanted: string): T | undefined {
  return items.find((item) => sameName(item.name, wanted)) ?? items.find((item) => sameName(item.id ?? '', wanted));
}

/** The sentence that follows "not found". */
export function suggest(wanted: string, known: readonly string[]): string {
  if (known.length === 0) return 'There are none.';
  const folded = known.map(fold);
  return `Did you mean "${known[folded.indexOf(closest(fold(wanted), folded))]}"? Known: ${list(known)}.`;
}

export function list(items: readonly string[], most = 12): string {
  return items.slice(0, most).join(', ') + (items.length > most ? ` and ${items.length - most} more` : '');
}

const thousands = (n: number): string => String(n).replace(/\B(?=(\d{3})+$)/g, ',');

export function count(n: number, noun: string): string {
  return `${thousands(n)} ${noun}${n === 1 ? '' : 's'}`;
}

export function clip(text: string, most: number): string {
  return text.length <= most ? text : `${text.slice(0, most - 1)}…`;
}

export function groupLabel(group: { cube: string; name: string }): string {
  return group.cube ? `${group.cube}/${group.name}` : group.name;
}
