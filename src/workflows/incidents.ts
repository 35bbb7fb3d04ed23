// When a failure is news. The keeper holds this, because the warehouse may be the very thing that is down.
import { clip } from '../common/text.ts';
import type { Alert, Release } from '../contracts/passes.ts';

export interface Incidents {
  /** Measure groups by label, and the empty string for the database as a whole. */
  failing: string[];
  /** Alerts that the webhook has not yet taken, oldest first. */
  outbox: Alert[];
}

const MOST_UNSENT = 20;

export function trackIncidents(
  state: Incidents,
  database: string,
  { workflowId, problem, complete, failed = [], succeeded = [] }: Release,
): void {
  const before = new Set(state.failing);
  // A complete pass speaks for every group, also for one that has since been removed or switched off.
  const standing = complete && !failed.includes('') ? [] : state.failing.filter((each) => !succeeded.includes(each));
  state.failing = [...new Set([...standing, ...failed])];
  const opened = failed.some((each) => !before.has(each));
  if (!opened && (before.size === 0 || state.failing.length > 0)) return;
  const alert: Alert = {
    event: opened ? 'failure' : 'recovery',
    database,
    workflowId,
    at: new Date().toISOString(),
    message: opened ? clip(problem?.message ?? '', 2000) : 'Passes succeed again.',
  };
  state.outbox = [...state.outbox, alert].slice(-MOST_UNSENT);
}
