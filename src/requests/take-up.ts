// A request's life: filed, taken up by a pass, answered.
import { randomUUID } from 'node:crypto';
import { classify } from '../common/classify.ts';
import { sum, unique } from '../common/collections.ts';
import { badInput, EXIT_CODES, isTransient } from '../common/failure.ts';
import { count, list } from '../common/text.ts';
import {
  type DatabaseResult,
  type GroupResult,
  parseObjectType,
  type Pass,
  type Problem,
  type ProcessRequest,
} from '../contracts/passes.ts';
import { inEpoch, saveDatabaseLedger } from '../ledger/epoch.ts';
import type { InstalledGroup } from '../ledger/groups.ts';
import { readListed } from '../ledger/listed.ts';
import { ensureInstalled } from '../ledger/migrations.ts';
import {
  type Answer,
  answerRequests,
  claimRequests,
  findAnswer,
  insertRequests,
  openRequests,
  type Request,
  type Scope,
} from '../ledger/requests.ts';
import { markStale } from '../ledger/stale.ts';
import type { Model } from '../olap/olap.ts';
import type { DatabaseState } from '../planning/database-state.ts';
import { ensureOwner, resolveDatabaseName } from '../services/owner.ts';
import { databasesFor, listGroupNames } from '../services/selection.ts';
import type { Services } from '../services/services.ts';
import type { Db } from '../warehouse/db.ts';
import { openSource } from '../warehouse/source.ts';
import { type Catalogue, type ResolvedRequest, resolveRequest } from './resolve.ts';

/** Names are checked by the pass that takes it up, which answers an unknown one with code 2. */
export async function fileRequest(
  services: Services,
  request: ProcessRequest,
): Promise<{ id: string; database: string }> {
  const objectType = parseObjectType(request.objectType);
  const group = objectType === 'measure group' ? request.objectName : request.measureGroup;
  const typed = objectType === 'database' ? (request.database ?? request.objectName) : request.database;
  if (typed) await ensureInstalled(services.warehouse);
  const databases = databasesFor(services.config, {
    database: typed && (await resolveDatabaseName(services, typed)),
    cube: objectType === 'cube' ? request.objectName : request.cube,
    measureGroups: group ? [group] : undefined,
  });
  if (databases.length > 1)
    throw badInput(`"${request.objectName}" could be in ${list(databases)}. Name the database.`);
  const filed = { id: request.id ?? randomUUID(), database: databases[0]! };
  await fileRequests(services, [{ ...request, ...filed, objectType }]);
  return filed;
}

export async function fileRequests(services: Services, requests: Request[]): Promise<void> {
  const { warehouse } = services;
  await ensureInstalled(warehouse);
  for (const database of unique(requests.map((each) => each.database))) await ensureOwner(services, database);
  await warehouse.transaction((tx) => insertRequests(tx, requests));
}

export function readAnswer({ warehouse }: Services, id: string): Promise<Answer | undefined> {
  return findAnswer(warehouse, id);
}

/** Turns queued requests into stale ranges and orders, once. Gives the groups that open requests wait for. */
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
    calendarOf: async ({ settings }) => (settings.table ? (await openSource(warehouse, settings)).calendar : undefined),
  };
  // Equal requests are worked out once.
  const orders = new Map<string, ResolvedRequest | Answer>();
  const claims: { id: string; scope: Scope }[] = [];
  const refused: (Answer & { id: string })[] = [];
  for (const { id, ...request } of open.filter((each) => !each.scope)) {
    const text = JSON.stringify(request);
    if (!orders.has(text)) orders.set(text, await resolveRequest({ id, ...request }, catalogue).catch(answerRefusal));
    const order = orders.get(text)!;
    if ('returnCode' in order) refused.push({ id, ...order });
    else claims.push({ id, scope: buildScope(order) });
  }
  const accepted = [...orders.values()].filter((order) => 'groups' in order);
  const state = await inEpoch(warehouse, pass, async (tx, ledger) => {
    for (const { id, type } of accepted.flatMap((order) => order.dimensions)) {
      const standing = ledger.state.requestedTypes[id];
      if (!standing || standing === 'Indexes' || type === 'Full') ledger.state.requestedTypes[id] = type;
    }
    for (const id of Object.keys(ledger.state.requestedTypes)) {
      if (!model.dimensions.some((each) => each.id === id)) delete ledger.state.requestedTypes[id];
    }
    ledger.state.reindex = unique([...ledger.state.reindex, ...accepted.flatMap((order) => order.reindex)]);
    ledger.state.reload = unique([...ledger.state.reload, ...accepted.flatMap((order) => order.reload ?? [])]);
    await saveDatabaseLedger(tx, pass.database, ledger);
    await markStale(
      tx,
      accepted.flatMap((order) => order.staleRanges),
    );
    await claimRequests(tx, claims);
    await answerRequests(tx, refused);
    return ledger.state;
  });
  const keys = new Set([...claims, ...open].flatMap(({ scope }) => scope?.groups ?? []));
  return { keys, refusals: unique(refused.map((each) => each.message)).slice(0, 10), state };
}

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

/** Each request gets the outcome of its own objects. One whose rows are not all loaded waits for the next pass. */
export async function answerClaimed(
  tx: Db,
  result: DatabaseResult,
  groups: Map<string, GroupResult>,
  state: DatabaseState,
): Promise<void> {
  const neverBegan = result.asOf === undefined;
  const answers = (await openRequests(tx, result.database)).flatMap(({ id, scope, signal }) => {
    if (!scope && (!neverBegan || (signal && result.problem?.kind !== 'BadInput'))) return [];
    const own = (scope?.groups ?? []).flatMap((key) => groups.get(key) ?? []);
    const problem = scope ? problemIn(scope, own, result, state) : result.problem;
    if (signal && isTransient(problem?.kind)) return [];
    if (problem) return [{ id, returnCode: EXIT_CODES[problem.kind], message: problem.message }];
    if (own.some((each) => each.unfinished === 'backlog')) return [];
    return [{ id, returnCode: 0, message: describeDone(scope!, own) }];
  });
  await answerRequests(tx, answers);
}

/** Only what befell the request's own objects, or stopped the whole pass. */
function problemIn(
  scope: Scope,
  own: GroupResult[],
  { problem }: DatabaseResult,
  state: DatabaseState,
): Problem | undefined {
  const failures = [
    ...scope.dimensions.map((id) => state.dimensionsFailed[id]),
    ...[...scope.groups, ...(scope.others ?? [])].map((group) => state.groupsFailed[group]),
  ];
  const message = failures.find(Boolean);
  const found =
    own.find((each) => each.problem)?.problem ?? (message ? { kind: 'Failed' as const, message } : undefined);
  if (found || (problem && !problem.partial)) return found ?? problem;
  const missing = scope.groups.length - own.length;
  if (missing === 0) return undefined;
  const what = `${count(missing, 'measure group')} of the request ${missing === 1 ? 'was' : 'were'}`;
  return {
    kind: 'BadInput',
    message: `${what} made inactive or removed before a pass had refreshed it. Set is_active, and ask again.`,
  };
}

function describeDone({ dimensions, others = [], note }: Scope, own: GroupResult[]): string {
  const done = [
    dimensions.length > 0 && `${count(dimensions.length, 'dimension')} processed`,
    own.length > 0 &&
      `${count(
        sum(own, (each) => each.rowsLoaded),
        'row',
      )} loaded`,
    others.length > 0 && `${count(others.length, 'measure group')} outside the config processed`,
  ];
  return `Done: ${done.filter(Boolean).join(', ')}.${note ? ` ${note}` : ''}`;
}
