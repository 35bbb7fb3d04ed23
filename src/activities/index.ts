// Gives every activity its services, heartbeats, cancellation and one way of failing.
import { ApplicationFailure, Context } from '@temporalio/activity';
import { withCancellation } from '../common/cancellation.ts';
import { classify } from '../common/classify.ts';
import type { Pace, PassInput, ProcessRequest } from '../workflows/messages.ts';
import { sendAlert } from './alerts.ts';
import { commitChanges } from './commit/commit.ts';
import { moveToHistory, planChanges } from './groups.ts';
import { beginPass, finishPass } from './passes.ts';
import { syncPause } from './pause.ts';
import { fileRequest, fileRequests, readAnswer } from './requests.ts';
import { databasesFor } from './selection.ts';
import type { Services } from './services.ts';
import { announce, askForTurn, hasClosed, type Temporal } from './turns.ts';
import { verifyGroup } from './verify.ts';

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
  lookUpDatabases(input: PassInput): Promise<{ databases: string[]; pace: Pace }>;
  submitRequest(request: ProcessRequest): ReturnType<typeof fileRequest>;
};

export function createActivities(services: Services, temporal: Temporal, pace: Pace): Activities {
  const bind = <First, Steps extends Record<string, (first: First, ...rest: never[]) => Promise<unknown>>>(
    first: First,
    steps: Steps,
  ): Bound<Steps> =>
    Object.fromEntries(
      Object.entries(steps).map(([name, step]) => [
        name,
        (...rest: never[]) => supervised(pace, () => step(first, ...rest)),
      ]),
    ) as Bound<Steps>;
  return {
    ...bind(services, ON_SERVICES),
    ...bind(temporal, ON_TEMPORAL),
    submitRequest: (request) =>
      supervised(pace, async () => {
        const filed = await fileRequest(services, request);
        await announce(temporal, filed.database);
        return filed;
      }),
    lookUpDatabases: (input) =>
      supervised(pace, async () => ({ databases: databasesFor(services.config, input), pace })),
  };
}

async function supervised<T>(pace: Pace, work: () => Promise<T>): Promise<T> {
  const context = Context.current();
  const { heartbeatTimeoutMs, attempt } = context.info;
  const beating = heartbeatTimeoutMs ? setInterval(() => context.heartbeat(), heartbeatTimeoutMs / 6) : undefined;
  try {
    return await withCancellation(context.cancellationSignal, work);
  } catch (error) {
    context.cancellationSignal.throwIfAborted();
    // The original error is left behind: a driver's may hold a connection string.
    const { kind, message, transient, retryAfterMs = 0 } = classify(error);
    const backoff = pace.retryMs * Math.min(2 ** (attempt - 1), LONGEST_BACKOFF);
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
