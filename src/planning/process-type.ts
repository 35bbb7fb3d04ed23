import { badInput } from '../common/failure.ts';
import { fold, suggest } from '../common/text.ts';

export const DIMENSION_PROCESS_TYPES = ['Update', 'Full', 'Add', 'Default', 'Indexes'] as const;
export type DimensionProcessType = (typeof DIMENSION_PROCESS_TYPES)[number];

/** Takes XMLA's spelling and the Process dialog's, in any letter case: `ProcessIndexes`, `Process Index`, `indexes`. */
export function parseProcessType<Type extends string>(typed: string, accepted: readonly Type[]): Type {
  const word = fold(typed)
    .replace(/^process[\s_-]*/, '')
    .replace(/^index$/, 'indexes')
    .replace(/^unprocess$/, 'clear');
  const type = accepted.find((each) => fold(each) === word);
  if (type) return type;
  throw badInput(`"${typed}" is not a process type for this object. ${suggest(word, accepted)}`);
}
