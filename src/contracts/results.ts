import { unique } from '../common/collections.ts';
import { count } from '../common/text.ts';
import type { DatabaseResult, GroupResult, Release } from './passes.ts';

const COUNTS = ['rowsMoved', 'rowsLoaded', 'rebuilt', 'appended', 'merged', 'dropped'] as const;

export function emptyResult(database: string): DatabaseResult {
  return { database, commits: 0, dimensions: [], groups: [], warnings: [] };
}

/** The outcome of several runs of one pass. */
export function addResults(earlier: DatabaseResult | undefined, later: DatabaseResult): DatabaseResult {
  const groups = new Map(earlier?.groups.map((group) => [group.group, group]));
  for (const group of later.groups) {
    const sum: GroupResult = { ...group, warnings: undefined };
    for (const key of COUNTS) sum[key] += groups.get(group.group)?.[key] ?? 0;
    groups.set(group.group, sum);
  }
  const ofGroups = later.groups.flatMap(({ group, warnings = [] }) =>
    warnings.map((warning) => `${group}: ${warning}`),
  );
  return {
    ...later,
    commits: (earlier?.commits ?? 0) + later.commits,
    dimensions: unique([...(earlier?.dimensions ?? []), ...later.dimensions]),
    groups: [...groups.values()],
    warnings: unique([...(earlier?.warnings ?? []), ...later.warnings, ...ofGroups]).slice(0, 50),
    problem: earlier?.problem ?? later.problem,
  };
}

/** When the database as a whole fails, that says nothing of its groups. A pass without groups says nothing at all. */
export function judgeHealth({ problem, groups }: DatabaseResult): Pick<Release, 'failed' | 'succeeded'> {
  if (problem) return { failed: [''] };
  const labels = (failed: boolean): string[] =>
    groups.filter((each) => Boolean(each.problem) === failed).map((each) => each.group);
  return { failed: labels(true), succeeded: groups.length > 0 ? ['', ...labels(false)] : [] };
}

export function describeResult({ database, commits, dimensions, groups, warnings, problem }: DatabaseResult): string[] {
  const describe = (group: GroupResult): string => {
    const changes = (['appended', 'rebuilt', 'merged', 'dropped'] as const).filter((key) => group[key] > 0);
    const done = [`${count(group.rowsLoaded, 'row')} loaded`, ...changes.map((key) => `${group[key]} ${key}`)];
    return group.problem?.message ?? `${group.group}: ${changes.length > 0 ? done.join(', ') : 'up to date'}.`;
  };
  const heading = `${database}: ${count(commits, 'commit')}, ${count(dimensions.length, 'dimension')} processed.`;
  return [heading, ...(problem ? [problem.message] : []), ...warnings, ...groups.map(describe)];
}
