// From the names and the process type in a request to the partitions and dimensions that a pass must process.
import { badInput } from '../common/failure.ts';
import { findNamed, fold, groupLabel, list, sameName, suggest } from '../common/text.ts';
import { parseWall } from '../config/dates.ts';
import { parseObjectType, type Request } from '../contracts/requests.ts';
import type { InstalledGroup } from '../ledger/groups.ts';
import type { ListedRow } from '../ledger/listed.ts';
import type { GroupStaleRange } from '../ledger/stale.ts';
import { type Dimension, type Group, isLoadedAsGroup, type Model } from '../olap/olap.ts';
import type { Calendar } from '../planning/calendar.ts';
import { isOurs } from '../planning/ownership.ts';
import type { PartitionProcessType } from '../planning/plan.ts';
import { DIMENSION_PROCESS_TYPES, type DimensionProcessType, parseProcessType } from '../planning/process-type.ts';
import { END, EVERYTHING, type Range } from '../planning/ranges.ts';
import { toTicks } from '../planning/resolution.ts';
import type { NotedRange } from '../planning/stale.ts';
import { groupIn, groupPath, groupsNamed, groupsOfCube } from '../services/selection.ts';

/** Clear is missing: the next pass would load the partition again. */
const FACT_PROCESS_TYPES = ['Default', 'Full', 'Data', 'Add', 'Indexes'] as const;
const REQUESTED = 'requested';

export interface ResolvedRequest {
  /** The groups that the pass must include. */
  groups: InstalledGroup[];
  staleRanges: GroupStaleRange[];
  dimensions: { id: string; type: DimensionProcessType }[];
  /** Paths of the server's measure groups. */
  reindex: string[];
  /** Those outside the config that are processed in full, as they stand. */
  reload?: string[];
  /** What the request covers and nothing refreshes, as a sentence. */
  note?: string;
}

/** Everything that a request may name. */
export interface Catalogue {
  model: Model;
  groups: InstalledGroup[];
  listedRows(group: InstalledGroup): Promise<ListedRow[]>;
  readCalendar(group: InstalledGroup): Promise<Calendar | undefined>;
}

interface Candidate {
  id: string;
  name: string;
  group: InstalledGroup;
  stale: NotedRange;
}

export async function resolveRequest(request: Request, catalogue: Catalogue): Promise<ResolvedRequest> {
  const { model } = catalogue;
  const { objectName: name } = request;
  const objectType = parseObjectType(request.objectType);
  if ((request.from || request.to) && (objectType === 'dimension' || objectType === 'partition')) {
    throw badInput(`A date range does not apply to a ${objectType}. Give one or the other.`);
  }
  if (objectType === 'dimension') return resolveDimension(request, catalogue);
  const type = parseProcessType(
    request.processType ?? (request.from || request.to ? 'Full' : 'Default'),
    FACT_PROCESS_TYPES,
  );
  const inCube = groupsOfCube(catalogue.groups, model, objectType === 'cube' ? name : request.cube);
  if (objectType === 'partition') {
    const within = request.measureGroup ? groupsNamed(inCube, model, request.measureGroup) : inCube;
    return resolvePartition(name, request.processType ? type : 'Full', within, catalogue);
  }
  if (objectType === 'database' && !findNamed([model], name)) {
    throw badInput(`The request is for database "${model.name}", but names "${name}". Give the same name twice.`);
  }
  const groups = active(objectType === 'measure group' ? [onlyOne(groupsNamed(inCube, model, name), name)] : inCube);
  const ranges = await Promise.all(groups.map((group) => parseRange(request, group, catalogue)));
  const resolved = resolveFacts(groups, type, model, ranges);
  if (objectType === 'measure group') return resolved;
  return withRestOfCube(resolved, { ...request, objectType, type }, inCube, catalogue);
}

function resolveDimension({ objectName: name, processType }: Request, catalogue: Catalogue): ResolvedRequest {
  const { model, groups } = catalogue;
  const dimension = findNamed(model.dimensions, name);
  const known = model.dimensions.map((each) => each.name);
  if (!dimension) throw badInput(`Database "${model.name}" has no dimension "${name}". ${suggest(name, known)}`);
  const configured = groups.find((each) => isLoadedAsGroup(dimension, [groupIn(model, each)]));
  if (configured) return resolveFacts(active([configured]), 'Full', model);
  return resolveDimensions([dimension], parseProcessType(processType ?? 'Update', DIMENSION_PROCESS_TYPES), catalogue);
}

/** A request for a cube or a database also covers dimensions, and measure groups that the config leaves out. */
function withRestOfCube(
  resolved: ResolvedRequest,
  { objectType, type, from, to }: Request & { type: PartitionProcessType },
  inCube: InstalledGroup[],
  catalogue: Catalogue,
): ResolvedRequest {
  const { model, groups } = catalogue;
  const configured = groups.map((each) => groupIn(model, each));
  const inFull = (type === 'Full' || type === 'Data') && !from && !to;
  const dimensions =
    inFull && type === 'Full' && objectType === 'database'
      ? model.dimensions.filter((each) => !isLoadedAsGroup(each, configured))
      : [];
  const others = outsideConfig(catalogue, objectType === 'cube' ? inCube : undefined);
  const skipped = [
    ...inCube.filter((group) => !group.active).map((group) => `${groupLabel(group)} (inactive)`),
    ...(inFull || type === 'Indexes' ? [] : others).map((group) => `${groupLabel(group)} (not in the config)`),
  ];
  return {
    ...resolved,
    dimensions: resolveDimensions(dimensions, 'Full', catalogue).dimensions,
    reindex: [...resolved.reindex, ...(type === 'Indexes' ? others.map(groupPath) : [])],
    reload: inFull ? others.map(groupPath) : [],
    note: skipped.length > 0 ? `Not refreshed: ${list(skipped)}.` : undefined,
  };
}

/** The server's measure groups that hold rows and have no entry: of the database, or of the cube of these groups. */
function outsideConfig({ model, groups }: Catalogue, ofCube: InstalledGroup[] | undefined): Group[] {
  const covered = new Set([
    ...groups.map((each) => groupIn(model, each)),
    ...model.dimensions.map((each) => each.group),
  ]);
  const cubes = ofCube?.map((each) => groupIn(model, each)?.cubeId);
  return model.groups.filter(
    (group) => group.capabilities.loads && !covered.has(group) && (cubes?.includes(group.cubeId) ?? true),
  );
}

function active(groups: InstalledGroup[]): InstalledGroup[] {
  const found = groups.filter((group) => group.active);
  if (found.length > 0) return found;
  throw badInput(`${list(groups.map(groupLabel))} is inactive. Set is_active in cubekeeper.measure_group.`);
}

function onlyOne(groups: InstalledGroup[], name: string): InstalledGroup {
  if (groups.length === 1) return groups[0]!;
  throw badInput(`"${name}" could be in ${list(groups.map(groupLabel))}. Name the cube or measure group too.`);
}

function resolveFacts(
  groups: InstalledGroup[],
  type: PartitionProcessType,
  model: Model,
  ranges: Range[] = [],
): ResolvedRequest {
  const staleRanges = groups.flatMap((group, i): GroupStaleRange[] => {
    const range = { ...(ranges[i] ?? EVERYTHING), key: group.key };
    if (type === 'Full' || type === 'Data') return [{ ...range, reason: REQUESTED }];
    // Whoever asks may have changed the table anywhere: beyond the lookback, or past the staging table.
    return type === 'Default' ? [range] : [];
  });
  const reindex = type === 'Indexes' ? groups.flatMap((group) => groupIn(model, group) ?? []).map(groupPath) : [];
  return { groups, staleRanges, dimensions: [], reindex };
}

function resolveDimensions(
  dimensions: Dimension[],
  type: DimensionProcessType,
  { model, groups }: Catalogue,
): ResolvedRequest {
  const unprocessed = new Set(type === 'Full' ? dimensions.flatMap((dimension) => dimension.usedBy) : []);
  const bound = groups.filter((group) => {
    const found = groupIn(model, group);
    return found && found.capabilities.boundToDimensions && unprocessed.has(found);
  });
  const frozen = bound.flatMap(({ settings }) =>
    settings.adopts.filter((each) => each.frozen).map(({ name }) => `"${name}"`),
  );
  if (frozen.length > 0) {
    throw badInput(
      `ProcessFull of a dimension would empty the frozen ${list(frozen)}. Process it without a type, which updates it.`,
    );
  }
  const reloaded = bound.filter((group) => group.active);
  return { ...resolveFacts(reloaded, 'Full', model), dimensions: dimensions.map(({ id }) => ({ id, type })) };
}

async function resolvePartition(
  name: string,
  type: PartitionProcessType,
  groups: InstalledGroup[],
  catalogue: Catalogue,
): Promise<ResolvedRequest> {
  const listCandidates = async (group: InstalledGroup): Promise<Candidate[]> => {
    const observed = groupIn(catalogue.model, group)?.partitions ?? [];
    if (group.settings.partitions.kind !== 'listed') {
      return observed
        .filter(isOurs)
        .map(({ id, name, tag: { from, to } }) => ({ id, name, group, stale: { from, to } }));
    }
    const ids = new Map(observed.map((partition) => [fold(partition.name), partition.id]));
    return (await catalogue.listedRows(group)).map((row) => {
      const stale = { ...EVERYTHING, partition: row.name, processType: type };
      return { id: ids.get(fold(row.name)) ?? row.name, name: row.name, group, stale };
    });
  };
  const candidates = (await Promise.all(groups.map(listCandidates))).flat();
  const first = findNamed(candidates, name);
  const isFrozen = ({ settings }: InstalledGroup): boolean =>
    settings.adopts.some((each) => each.frozen && sameName(each.name, name));
  if (groups.some(isFrozen)) {
    throw badInput(`Partition "${name}" is frozen, so it is never processed. Remove "frozen" from the config first.`);
  }
  if (!first) {
    const known = candidates.map((each) => each.name);
    throw badInput(`cubekeeper manages no partition "${name}". ${suggest(name, known)}`);
  }
  const owners = candidates.filter((each) => each.name === first.name).map((each) => each.group);
  const [group] = active([onlyOne(owners, name)]);
  if (!first.stale.partition) return resolveFacts([group!], type, catalogue.model, [first.stale]);
  return { groups: [group!], staleRanges: [{ ...first.stale, key: group!.key }], dimensions: [], reindex: [] };
}

async function parseRange({ from, to }: Request, group: InstalledGroup, catalogue: Catalogue): Promise<Range> {
  if (!from && !to) return EVERYTHING;
  const [start, end] = [from ? parseWall(from) : -END, to ? parseWall(to, true) : END];
  if (start >= end) throw badInput(`The range from ${from} to ${to} is empty. Put the earlier date first.`);
  return toTicks({ from: start, to: end }, await catalogue.readCalendar(group));
}
