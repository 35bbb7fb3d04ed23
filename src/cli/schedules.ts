import { ScheduleAlreadyRunning, ScheduleNotFoundError, type ScheduleOptions } from '@temporalio/client';
import { unique } from '../common/collections.ts';
import type { Config, DatabaseConfig } from '../config/settings.ts';
import type { PassInput } from '../contracts/passes.ts';
import { PASS_WORKFLOW } from './passes.ts';
import type { Temporal } from './temporal.ts';

interface ScheduleChange {
  id: string;
  change: 'added' | 'changed' | 'unchanged' | 'removed';
  cron?: string;
  paused?: boolean;
}

const KINDS = ['refresh', 'audit'] as const;
type Kind = (typeof KINDS)[number];

/** Makes this task queue's schedules those of the config. */
export async function syncSchedules(temporal: Temporal, config: Config): Promise<ScheduleChange[]> {
  const idOf = (kind: Kind, database: string): string => `${temporal.taskQueue}-${kind}-${database}`;
  const changes: ScheduleChange[] = [];
  // Temporal's list lags, so the IDs that the config implies are tried as well.
  const candidates: string[] = [];
  for (const database of config.databases) {
    for (const kind of KINDS) {
      const id = idOf(kind, database.name);
      const cron = kind === 'audit' ? database.audit : database.schedule;
      if (cron) changes.push(await put(temporal, id, kind, cron, database));
      else candidates.push(id);
    }
  }
  for await (const { scheduleId } of temporal.client.schedule.list()) {
    if (KINDS.some((kind) => scheduleId.startsWith(idOf(kind, '')))) candidates.push(scheduleId);
  }
  for (const id of unique(candidates)) {
    if (changes.every((kept) => kept.id !== id) && (await remove(temporal, id)))
      changes.push({ id, change: 'removed' });
  }
  return changes;
}

async function put(
  { client, taskQueue }: Temporal,
  id: string,
  kind: Kind,
  cron: string,
  { name, timeZone }: DatabaseConfig,
): Promise<ScheduleChange> {
  const input: PassInput = { database: name, ...(kind === 'audit' && { audit: true }) };
  // Temporal keeps a cron expression only as a calendar, so the memo is what tells a change.
  const schedule = `${cron} ${timeZone}`;
  const wanted = {
    spec: { cronExpressions: [cron], timezone: timeZone },
    action: {
      type: 'startWorkflow',
      workflowType: PASS_WORKFLOW,
      workflowId: id,
      taskQueue,
      args: [input],
      memo: { schedule },
      staticSummary: `Scheduled ${kind}`,
    },
    // One pass plans everything that was missed, so starts never need to pile up.
    policies: { overlap: 'BUFFER_ONE', catchupWindow: '10 minutes' },
  } satisfies Omit<ScheduleOptions, 'scheduleId'>;
  try {
    await client.schedule.create({ scheduleId: id, ...wanted });
    return { id, change: 'added', cron, paused: false };
  } catch (error) {
    if (!(error instanceof ScheduleAlreadyRunning)) throw error;
  }
  const handle = client.schedule.getHandle(id);
  const { action, state } = await handle.describe();
  await handle.update((current) => ({ ...wanted, state: current.state }));
  return { id, change: action.memo?.schedule === schedule ? 'unchanged' : 'changed', cron, paused: state.paused };
}

/** Another task queue's name may start like this one's, and a schedule made by hand has no memo. */
async function remove({ client, taskQueue }: Temporal, id: string): Promise<boolean> {
  const handle = client.schedule.getHandle(id);
  try {
    const { action } = await handle.describe();
    if (action.taskQueue !== taskQueue || !action.memo?.schedule) return false;
    await handle.delete();
    return true;
  } catch (error) {
    if (error instanceof ScheduleNotFoundError) return false;
    throw error;
  }
}
