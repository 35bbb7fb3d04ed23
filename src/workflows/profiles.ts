// Every time-out and retry policy. The activities choose each delay, and which failures are permanent.
import { ActivityCancellationType, proxyActivities, proxyLocalActivities } from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';
import type { Pace } from './messages.ts';

/** These touch only the worker's config and Temporal itself, so they skip the task queue. */
export const local = proxyLocalActivities<Pick<Activities, 'lookUpDatabases' | 'askForTurn'>>({
  startToCloseTimeout: '10s',
});

function profile(pace: Pace, maximumAttempts: number, summary?: string): Activities {
  return proxyActivities<Activities>({
    // The heartbeat is what notices a dead worker. A first load may really take days.
    startToCloseTimeout: '7 days',
    heartbeatTimeout: pace.heartbeatMs,
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    retry: { maximumAttempts, initialInterval: pace.retryMs, maximumInterval: pace.retryMs * 60 },
    summary,
  });
}

/** For a caller that has other things to do, and tries again by itself. */
export const once = (pace: Pace): Activities => profile(pace, 1);

/** For before anything is at stake: a server that is down is reported within half a minute. */
export const brief = (pace: Pace, summary?: string): Activities => profile(pace, 5, summary);

/** For work under way: it outlasts an hour's outage. */
export const durable = (pace: Pace, summary?: string): Activities => profile(pace, 75, summary);
