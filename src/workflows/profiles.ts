// Every time-out and retry policy. An activity that fails says whether to retry, and after how long.
import { ActivityCancellationType, proxyActivities, proxyLocalActivities } from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';
import type { Timeouts } from '../contracts/timeouts.ts';

/** These touch only the worker's config and Temporal itself, so they skip the task queue. */
export const local = proxyLocalActivities<Pick<Activities, 'lookUpDatabases' | 'askForTurn'>>({
  startToCloseTimeout: '10s',
});

function profile(timeouts: Timeouts, maximumAttempts: number, summary?: string): Activities {
  return proxyActivities<Activities>({
    // The heartbeat is what notices a dead worker. A first load may really take days.
    startToCloseTimeout: '7 days',
    heartbeatTimeout: timeouts.heartbeatMs,
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    retry: { maximumAttempts, initialInterval: timeouts.retryMs, maximumInterval: timeouts.retryMs * 60 },
    summary,
  });
}

/** For a caller that has other things to do, and tries again by itself. */
export const once = (timeouts: Timeouts): Activities => profile(timeouts, 1);

/** For work that has changed nothing yet: a server that is down is reported within half a minute. */
export const brief = (timeouts: Timeouts, summary?: string): Activities => profile(timeouts, 5, summary);

/** For work under way: it outlasts an hour's outage. */
export const durable = (timeouts: Timeouts, summary?: string): Activities => profile(timeouts, 75, summary);
