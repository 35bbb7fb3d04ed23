// Decides when to alert: once when something starts to fail, and once when nothing fails any more.
// The keeper holds this state, because the warehouse may be the very thing that is down.
import { unique } from '../common/collections.ts';
import { clip } from '../common/text.ts';
import type { Alert, Health, Release } from '../contracts/keeper.ts';

export interface Incidents {
  /** The database as a whole, apart from its measure groups. */
  databaseFailing: boolean;
  /** Labels of measure groups. */
  failing: string[];
  /** Alerts that the webhook has not yet taken, oldest first. */
  outbox: Alert[];
}

const MOST_UNSENT = 20;

export function trackIncidents(state: Incidents, database: string, release: Release): void {
  const wasFailing = isFailing(state);
  const opened = hasNewFailure(state, release);
  recordHealth(state, release);
  const recovered = wasFailing && !isFailing(state);
  if (!opened && !recovered) return;
  const alert: Alert = {
    event: opened ? 'failure' : 'recovery',
    database,
    workflowId: release.workflowId,
    at: new Date().toISOString(),
    message: opened ? clip(release.problem?.message ?? '', 2000) : 'Passes succeed again.',
  };
  state.outbox = [...state.outbox, alert].slice(-MOST_UNSENT);
}

function isFailing({ databaseFailing, failing }: Incidents): boolean {
  return databaseFailing || failing.length > 0;
}

function hasNewFailure({ databaseFailing, failing }: Incidents, { databaseHealth, failed = [] }: Health): boolean {
  return (databaseHealth === 'failed' && !databaseFailing) || failed.some((group) => !failing.includes(group));
}

function recordHealth(state: Incidents, { complete, databaseHealth, failed = [], succeeded = [] }: Release): void {
  // A complete pass speaks for every group, also for one that has since been removed or switched off.
  if (complete && databaseHealth !== 'failed') Object.assign(state, { databaseFailing: false, failing: [] });
  if (databaseHealth) state.databaseFailing = databaseHealth === 'failed';
  state.failing = unique([...state.failing.filter((group) => !succeeded.includes(group)), ...failed]);
}
