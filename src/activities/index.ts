// Binds each activity's name to the function that does its work. Running workflows use the names, so they stay.
import { log } from '@temporalio/activity';
import { redact } from '../common/secrets.ts';
import type { PassInput } from '../contracts/passes.ts';
import type { ProcessRequest } from '../contracts/requests.ts';
import type { Timeouts } from '../contracts/timeouts.ts';
import { sendAlert } from '../refresh/alerts.ts';
import { beginPass } from '../refresh/begin.ts';
import { commitChanges } from '../refresh/commit/commit.ts';
import { finishPass } from '../refresh/finish.ts';
import { syncPause } from '../refresh/pause.ts';
import { planChanges } from '../refresh/plan.ts';
import { moveToHistory } from '../refresh/seal.ts';
import { verifyGroup } from '../refresh/verify.ts';
import { readAnswer } from '../requests/answer.ts';
import { type fileRequest, fileRequests, submitRequest } from '../requests/file.ts';
import { databasesFor } from '../services/selection.ts';
import type { Services } from '../services/services.ts';
import { askForTurn, hasClosed, type Temporal } from '../services/turns.ts';
import { supervised } from './supervise.ts';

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

/** The same functions without their first parameter, which the worker supplies. */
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
  // A copy for each call, so that it has whatever was set on `services` since the worker started.
  const withReport = (): Services => ({ ...services, report: (line) => log.info(redact(line)) });
  const bind = <First, Steps extends Record<string, (first: First, ...rest: never[]) => Promise<unknown>>>(
    first: () => First,
    steps: Steps,
  ): Bound<Steps> =>
    Object.fromEntries(
      Object.entries(steps).map(([name, step]) => [
        name,
        (...rest: never[]) => supervised(timeouts, () => step(first(), ...rest)),
      ]),
    ) as Bound<Steps>;
  return {
    ...bind(withReport, ON_SERVICES),
    ...bind(() => temporal, ON_TEMPORAL),
    submitRequest: (request) => supervised(timeouts, () => submitRequest(withReport(), temporal, request)),
    lookUpDatabases: (input) =>
      supervised(timeouts, async () => ({ databases: databasesFor(services.config, input), pace: timeouts })),
  };
}
