// Adding up the results of a pass, and putting them into words for the CLI, the Temporal UI and the log.
import { sum, unique } from '../common/collections.ts';
import { count } from '../common/text.ts';
import type { Health } from './keeper.ts';
import type { DatabaseResult, GroupResult } from './passes.ts';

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
export function judgeHealth({ problem, groups }: DatabaseResult): Health {
  if (problem) return { databaseHealth: 'failed' };
  if (groups.length === 0) return {};
  const labels = (failed: boolean): string[] =>
    groups.filter((each) => Boolean(each.problem) === failed).map((each) => each.group);
  return { databaseHealth: 'succeeded', failed: labels(true), succeeded: labels(false) };
}

/** A heading, a line for each group, and the warnings. `layOut` turns pairs of a name and its work into lines. */
export function describeResult(
  result: DatabaseResult,
  layOut = (rows: string[][]): string[] => rows.map((row) => row.join(': ')),
): string[] {
  const { dimensions, groups, warnings } = result;
  return [
    describeCommits(result),
    ...layOut([
      ...(dimensions.length > 0 ? [['Dimensions', dimensions.join(', ')]] : []),
      ...groups.map((each) => [each.group, describeWork([each])]),
    ]),
    ...warnings.map((warning) => `  Warning: ${warning}`),
  ];
}

export function describeCommits({ database, asOf, commits }: DatabaseResult): string {
  return `${database}${asOf ? ` as of ${asOf}` : ''}: ${count(commits, 'commit')}`;
}

export function describeWork(groups: GroupResult[]): string {
  const rows = (['rowsMoved', 'rowsLoaded'] as const).map(
    (key) => [sum(groups, (group) => group[key]), 'row', key === 'rowsMoved' ? 'moved' : 'loaded'] as const,
  );
  const partitions = (['appended', 'rebuilt', 'merged', 'dropped'] as const).map(
    (key) => [sum(groups, (group) => group[key]), 'partition', key] as const,
  );
  const done = [...rows, ...partitions].filter(([n]) => n > 0).map(([n, noun, verb]) => `${count(n, noun)} ${verb}`);
  if (groups.some((group) => group.problem)) done.push('failed');
  return done.join(', ') || 'up to date';
}
