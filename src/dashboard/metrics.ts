// Prometheus's text format.
import { type DatabaseStatus, type GroupStatus, PARTITION_STATES, type Status } from './status.ts';

type Sample = [labels: Record<string, string>, value: number | boolean | undefined];

const seconds = (time: string | undefined): number | undefined => (time ? Date.parse(time) / 1000 : undefined);

function gauge(name: string, help: string, samples: Sample[]): string {
  const lines = samples.flatMap(([labels, value]) => {
    const pairs = Object.entries(labels).map(([key, text]) => `${key}="${text.replace(/["\\]/g, '\\$&')}"`);
    return value === undefined ? [] : [`cubekeeper_${name}${pairs.length > 0 ? `{${pairs.join()}}` : ''} ${+value}\n`];
  });
  return `# HELP cubekeeper_${name} ${help}\n# TYPE cubekeeper_${name} gauge\n${lines.join('')}`;
}

/** Without a status, the warehouse could not be read. */
export function writeMetrics(status: Status | undefined): string {
  const up = gauge('warehouse_up', 'Whether the control tables could be read.', [[{}, status !== undefined]]);
  if (!status) return up;
  const labelsOf = ({ database, cube, name }: GroupStatus): Sample[0] => ({ database, cube, measure_group: name });
  const ofDatabases = (name: string, help: string, read: (database: DatabaseStatus) => Sample[1]): string =>
    gauge(
      name,
      help,
      status.databases.map((database) => [{ database: database.name }, read(database)]),
    );
  const ofGroups = (name: string, help: string, read: (group: GroupStatus) => Sample[1]): string =>
    gauge(
      `group_${name}`,
      help,
      status.groups.map((group) => [labelsOf(group), read(group)]),
    );
  const partitions = status.groups.flatMap((group) =>
    PARTITION_STATES.map((state): Sample => [
      { ...labelsOf(group), state },
      group.partitions.filter((partition) => partition.state === state).length,
    ]),
  );
  return [
    up,
    ofDatabases('keeper_up', 'Whether the keeper answered through Temporal.', (each) => !each.keeperError),
    ofDatabases('paused', 'Whether the database is paused.', (each) => each.paused),
    ofDatabases('open_requests', 'Requests without an answer.', (each) => each.openRequests),
    ofDatabases('last_pass_failed', 'Whether the last pass failed.', (each) => each.lastPass?.status === 'failed'),
    ofDatabases('last_pass_timestamp_seconds', 'When the last pass ended.', (each) =>
      seconds(each.lastPass?.finishedAt),
    ),
    ofGroups('active', 'Whether passes refresh the group.', (each) => each.state !== 'inactive'),
    ofGroups('failing', 'Whether the group is active and has an error.', (each) => each.state === 'failing'),
    ofGroups('last_success_timestamp_seconds', 'When it was last refreshed.', (each) => seconds(each.lastSuccess) ?? 0),
    ofGroups(
      'totals_proven_timestamp_seconds',
      "When the cube's totals were last proven.",
      (each) => seconds(each.proven.totalsAt) ?? 0,
    ),
    ofGroups(
      'compared_timestamp_seconds',
      'When every period was last compared.',
      (each) => seconds(each.proven.everyPeriodAt) ?? 0,
    ),
    ofGroups('rows', 'Rows loaded into the cube.', (each) => each.rows),
    ofGroups('backlog_rows', 'Rows in staging.', (each) => each.backlog),
    ofGroups('warnings', 'Warnings about the group.', (each) => each.warnings.length),
    gauge('group_partitions', 'Partitions in each state.', partitions),
  ].join('');
}
