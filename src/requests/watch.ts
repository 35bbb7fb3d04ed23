// SQL cannot signal a workflow, so every worker watches the request table.
import { setTimeout as sleep } from 'node:timers/promises';
import { Runtime } from '@temporalio/worker';
import { interruptible, withCancellation } from '../common/cancellation.ts';
import { classify } from '../common/classify.ts';
import { groupBy, unique } from '../common/collections.ts';
import { EXIT_CODES } from '../common/failure.ts';
import { findNamed, fold, sameName, suggest } from '../common/text.ts';
import { signalKeeper, startKeeper, wakeKeeper } from '../contracts/keeper-client.ts';
import { readGroups } from '../ledger/groups.ts';
import { ensureInstalled } from '../ledger/migrations.ts';
import { answerRequests, openRequests, readdressRequests } from '../ledger/requests.ts';
import { resolveDatabaseName } from '../services/owner.ts';
import type { Services } from '../services/services.ts';
import type { Temporal } from '../services/turns.ts';

/** In polls. A request that is still open by then is announced again, in case its keeper was terminated. */
const REMIND_EVERY = 120;

export async function watchRequests(
  services: Services,
  { client, taskQueue }: Temporal,
  everyMs: number,
  stop: AbortSignal,
): Promise<void> {
  const { warehouse, config } = services;
  let announced = new Set<string>();
  let complaint: string | undefined;
  let [greeted, checked] = [false, false];

  async function poll(remind: boolean): Promise<void> {
    if (remind || !checked) {
      // The first signal makes a keeper that an earlier release left idle put its pause on record.
      for (const { name } of config.databases) {
        await (greeted ? startKeeper(client, taskQueue, name) : signalKeeper(client, taskQueue, name, 'greet'));
      }
      greeted = true;
      await ensureInstalled(warehouse);
      checked = true;
    }
    const open = await openRequests(warehouse);
    const news = open.filter(({ id, scope, signal }) => remind || (!scope && !signal && !announced.has(id)));
    for (const [typed, requests] of groupBy(news, (request) => fold(request.database))) {
      const name = await resolveDatabaseName(services, typed);
      const database = findNamed(config.databases, name);
      const ids = requests.map(({ id }) => id);
      if (name !== typed) await warehouse.transaction((tx) => readdressRequests(tx, ids, name));
      if (database) await wakeKeeper(client, taskQueue, database.name);
      else if (name === typed) await refuseUnlessInstalled(requests);
    }
    announced = new Set(open.map((request) => request.id));
  }

  /** A database in the control tables but not in this config has workers of its own. */
  async function refuseUnlessInstalled(requests: { id: string; database: string }[]): Promise<void> {
    const { database } = requests[0]!;
    const known = unique((await readGroups(warehouse)).map((group) => group.database));
    if (known.some((each) => sameName(each, database))) return;
    const message = `No database "${database}" is configured. ${suggest(database, known)}`;
    await warehouse.transaction((tx) =>
      answerRequests(
        tx,
        requests.map(({ id }) => ({ id, returnCode: EXIT_CODES.BadInput, message })),
      ),
    );
  }

  for (let polls = 0; !stop.aborted; polls++) {
    try {
      // Temporal's client never removes its listeners from a signal, so each poll gives it a new one.
      const own = new AbortController();
      const once = (): Promise<void> => client.withAbortSignal(own.signal, () => poll(polls % REMIND_EVERY === 0));
      await withCancellation(stop, () => interruptible(once, () => own.abort()));
      complaint = undefined;
    } catch (error) {
      const { message } = classify(error);
      if (!stop.aborted && message !== complaint) Runtime.instance().logger.warn(`Requests cannot be read: ${message}`);
      complaint = message;
    }
    await sleep(everyMs, undefined, { signal: stop }).catch(() => undefined);
  }
}
