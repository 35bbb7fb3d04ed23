import { fold } from '../common/text.ts';
import type { Slot } from './layout.ts';

export const FORBIDDEN_IN_NAMES = /[.,;'`:/\\*|?"&%$!+=()[\]{}<>\p{Cc}\p{Surrogate}]/gu;
export const MAX_NAME_LENGTH = 100;
/** Leaves room for the longest label and a suffix. */
const MAX_PREFIX_LENGTH = 70;

/** Hands out names that are legal, and that no existing partition has as its name or ID. */
export function partitionNamer(prefix: string, existing: { id: string; name: string }[]): (slot: Slot) => string {
  const start = prefix.slice(0, MAX_PREFIX_LENGTH).replace(FORBIDDEN_IN_NAMES, '_').trim();
  const taken = new Set(existing.flatMap(({ id, name }) => [fold(id), fold(name)]));
  return ({ label }) => {
    let name = `${start} ${label}`;
    for (let n = 2; taken.has(fold(name)); n++) name = `${start} ${label} v${n}`;
    taken.add(fold(name));
    return name;
  };
}
