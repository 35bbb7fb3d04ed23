import { badInput } from '../common/failure.ts';
import { type Grain, GRAINS, nests, type Period, utc } from './calendar.ts';

/** Member patterns by the grain of the member, such as `{ month: '[Date].[Month].&[{yyyyMM}]' }`. */
export type SlicePatterns = Partial<Record<Grain, string>>;

/**
 * The slice of a partition's whole period, so that it never changes while the partition grows: the finest member that
 * contains the period, or else the set of the coarsest members that fill it.
 */
export function buildSlice(period: Period | undefined, patterns: SlicePatterns): string | undefined {
  const grains = GRAINS.filter((grain) => patterns[grain]);
  if (!period || grains.length === 0) return undefined;
  const member = (grain: Grain, wall: number): string =>
    patterns[grain]!.replace(/\{([^{}]+)\}/g, (_, format: string) => utc(wall).toFormat(format));

  const outer = grains.find((grain) => grain === period.grain || nests(period.grain, grain));
  if (outer) return member(outer, findStart(outer, period.wall));
  const inner = grains.findLast((grain) => nests(grain, period.grain));
  if (!inner) throw badInput(`no slice pattern fits a ${period.grain}. Add one for day or ${period.grain}.`);
  const members: string[] = [];
  for (let wall = period.wall; wall < next(period.grain, period.wall); wall = next(inner, wall)) {
    members.push(member(inner, wall));
  }
  return `{${members.join(', ')}}`;
}

function findStart(grain: Grain, wall: number): number {
  return grain === 'quarter-hour' ? wall : utc(wall).startOf(grain).toMillis();
}

function next(grain: Grain, wall: number): number {
  return utc(wall)
    .plus(grain === 'quarter-hour' ? { minutes: 15 } : { [grain]: 1 })
    .toMillis();
}
