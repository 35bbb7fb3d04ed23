// Gives every activity its services, heartbeats, cancellation and one way of failing.
import { ApplicationFailure, Context } from '@temporalio/activity';
import { withCancellation } from '../common/cancellation.ts';
import { classify } from '../common/classify.ts';
import type { PassInput, ProcessRequest, Timeouts } from '../contracts/passes.ts';
import { sendAlert } from '../refresh/alerts.ts';
import { beginPass } from '../refresh/begin.ts';
import { commitChanges } from '../refresh/commit/commit.ts';
import { finishPass } from '../refresh/finish.ts';
import { syncPause } from '../refresh/pause.ts';
import { planChanges } from '../refresh/plan.ts';
import { moveToHistory } from '../refresh/seal.ts';
import { verifyGroup } from '../refresh/verify.ts';
import { readAnswer } from '../requests/answer.ts';
import { fileRequest, fileRequests } from '../requests/file.ts';
import { databasesFor } from '../services/selection.ts';
import type { Services } from '../services/services.ts';
import { announce, askForTurn, hasClosed, type Temporal } from '../services/turns.ts';

const ON_SERVICES = {
  beginPass,
  moveToHistory,
  planChanges,
  commitChanges,
  verifyGroup,
  finishPass,
  fileRequests,
  readAnswer,
  sendAlert,
  syncPause,
};
const ON_TEMPORAL = { askForTurn, hasClosed };
const LONGEST_BACKOFF = 60;

type Bound<Steps> = {
  [Name in keyof Steps]: Steps[Name] extends (first: never, ...rest: infer Rest) => infer Result
    ? (...rest: Rest) => Result
    : never;
};

export type Activities = Bound<typeof ON_SERVICES & typeof ON_TEMPORAL> & {
  lookUpDatabases(input: PassInput): Promise<{ databases: string[]; pace: Timeouts }>;
  submitRequest(request: ProcessRequest): ReturnType<typeof fileRequest>;
};

export function createActivities(services: Services, temporal: Temporal, timeouts: Timeouts): Activities {
  const bind = <First, Steps extends Record<string, (first: First, ...rest: never[]) => Promise<unknown>>>(
    first: First,
    steps: Steps,
  ): Bound<Steps> =>
    Object.fromEntries(
      Object.entries(steps).map(([name, step]) => [
        name,
        (...rest: never[]) => supervised(timeouts, () => step(first, ...rest)),
      ]),
    ) as Bound<Steps>;
  return {
    ...bind(services, ON_SERVICES),
    ...bind(temporal, ON_TEMPORAL),
    submitRequest: (request) =>
      supervised(timeouts, async () => {
        const filed = await fileRequest(services, request);
        await announce(temporal, filed.database);
        return filed;
      }),
    lookUpDatabases: (input) =>
      supervised(timeouts, async () => ({ databases: databasesFor(services.config, input), pace: timeouts })),
  };
}

async function supervised<T>(timeouts: Timeouts, work: () => Promise<T>): Promise<T> {
  const context = Context.current();
  const { heartbeatTimeoutMs, attempt } = context.info;
  const beating = heartbeatTimeoutMs ? setInterval(() => context.heartbeat(), heartbeatTimeoutMs / 6) : undefined;
  try {
    return await withCancellation(context.cancellationSignal, work);
  } catch (error) {
    context.cancellationSignal.throwIfAborted();
    // The original error is left behind: a driver's may hold a connection string.
    const { kind, message, transient, retryAfterMs = 0 } = classify(error);
    const backoff = timeouts.retryMs * Math.min(2 ** (attempt - 1), LONGEST_BACKOFF);
    throw ApplicationFailure.create({
      type: kind,
      message,
      nonRetryable: !transient,
      nextRetryDelay: Math.max(backoff, retryAfterMs),
    });
  } finally {
    clearInterval(beating);
  }
}
