// A request's second step: the pass that begins resolves it, and notes in the ledger what must be processed.
import { classify } from '../common/classify.ts';
import { unique } from '../common/collections.ts';
import { EXIT_CODES } from '../common/failure.ts';
import type { Pass } from '../contracts/passes.ts';
import { inEpoch, saveDatabaseLedger } from '../ledger/epoch.ts';
import type { Scope } from '../ledger/formats/scope.ts';
import type { InstalledGroup } from '../ledger/groups.ts';
import { readListed } from '../ledger/listed.ts';
import { type Answer, answerRequests, claimRequests, openRequests } from '../ledger/requests.ts';
import { markStale } from '../ledger/stale.ts';
import type { Model } from '../olap/olap.ts';
import type { DatabaseState } from '../planning/database-state.ts';
import { listGroupNames } from '../services/selection.ts';
import type { Services } from '../services/services.ts';
import { openSource } from '../warehouse/source.ts';
import { type Catalogue, type ResolvedRequest, resolveRequest } from './resolve.ts';

/** Turns queued requests into stale ranges and resolutions, once. Gives the groups that open requests wait for. */
export async function takeUpRequests(
  { warehouse }: Services,
  pass: Pass,
  { installed, model }: { installed: InstalledGroup[]; model: Model },
  serving: boolean,
): Promise<{ keys: Set<string>; refusals: string[]; state: DatabaseState }> {
  const open = serving ? await openRequests(warehouse, pass.database) : [];
  const catalogue: Catalogue = {
    model,
    groups: installed,
    listedRows: (group) => readListed(warehouse, listGroupNames(group, model)),
    readCalendar: async ({ settings }) =>
      settings.table ? (await openSource(warehouse, settings)).calendar : undefined,
  };
  // Equal requests are worked out once.
  const resolutions = new Map<string, ResolvedRequest | Answer>();
  const claims: { id: string; scope: Scope }[] = [];
  const refused: (Answer & { id: string })[] = [];
  for (const { id, ...request } of open.filter((each) => !each.scope)) {
    const text = JSON.stringify(request);
    if (!resolutions.has(text))
      resolutions.set(text, await resolveRequest({ id, ...request }, catalogue).catch(answerRefusal));
    const resolved = resolutions.get(text)!;
    if ('returnCode' in resolved) refused.push({ id, ...resolved });
    else claims.push({ id, scope: buildScope(resolved) });
  }
  const accepted = [...resolutions.values()].filter((resolved) => 'groups' in resolved);
  const state = await inEpoch(warehouse, pass, async (tx, ledger) => {
    for (const { id, type } of accepted.flatMap((resolved) => resolved.dimensions)) {
      const standing = ledger.state.requestedTypes[id];
      if (!standing || standing === 'Indexes' || type === 'Full') ledger.state.requestedTypes[id] = type;
    }
    for (const id of Object.keys(ledger.state.requestedTypes)) {
      if (!model.dimensions.some((each) => each.id === id)) delete ledger.state.requestedTypes[id];
    }
    ledger.state.reindex = unique([...ledger.state.reindex, ...accepted.flatMap((resolved) => resolved.reindex)]);
    ledger.state.reload = unique([...ledger.state.reload, ...accepted.flatMap((resolved) => resolved.reload ?? [])]);
    await saveDatabaseLedger(tx, pass.database, ledger);
    await markStale(
      tx,
      accepted.flatMap((resolved) => resolved.staleRanges),
    );
    await claimRequests(tx, claims);
    await answerRequests(tx, refused);
    return ledger.state;
  });
  const keys = new Set([...claims, ...open].flatMap(({ scope }) => scope?.groups ?? []));
  return { keys, refusals: unique(refused.map((each) => each.message)).slice(0, 10), state };
}

/** What is stored with a request, so that the pass that ends can tell whether it has succeeded. */
function buildScope({ groups, dimensions, reload, note }: ResolvedRequest): Scope {
  return {
    groups: groups.map((each) => each.key),
    dimensions: dimensions.map((each) => each.id),
    others: reload,
    note,
  };
}

function answerRefusal(error: unknown): Answer {
  const { kind, message, transient } = classify(error);
  if (transient) throw error;
  return { returnCode: EXIT_CODES[kind], message };
}
