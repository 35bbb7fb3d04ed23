// From the names that people type to databases and measure groups.
import { unique } from '../common/collections.ts';
import { badInput } from '../common/failure.ts';
import { findNamed, groupLabel, sameName, suggest } from '../common/text.ts';
import type { Config, GroupRef } from '../config/settings.ts';
import type { PassInput } from '../contracts/passes.ts';
import { type InstalledGroup, readGroups } from '../ledger/groups.ts';
import type { GroupNames } from '../ledger/listed.ts';
import { ensureInstalled } from '../ledger/migrations.ts';
import type { Group, Model } from '../olap/olap.ts';
import { ensureOwner } from './owner.ts';
import { databaseIn, type Services } from './services.ts';

export function groupIn(model: Model, { cube, name }: Omit<GroupRef, 'database'>): Group | undefined {
  const cubes = model.groups.map((group) => ({ name: group.cube, id: group.cubeId }));
  const cubeId = findNamed(cubes, cube)?.id;
  const groups = model.groups.filter((group) => group.cubeId === cubeId);
  return findNamed(groups, name);
}

/** The config's spelling, and each name and ID on the server that leads to this group and no other. */
export function listGroupNames(typed: GroupRef, model: Model): GroupNames {
  const group = groupIn(model, typed);
  const leadHere = (part: 'cube' | 'name', spellings: (string | undefined)[]): string[] =>
    spellings.filter(
      (each): each is string => each !== undefined && groupIn(model, { ...typed, [part]: each }) === group,
    );
  return {
    database: [typed.database, model.name, model.id],
    cube: leadHere('cube', [typed.cube, group?.cube, group?.cubeId]),
    name: leadHere('name', [typed.name, group?.name, group?.id]),
  };
}

/** Tells the server's measure groups apart, and survives a rename. */
export function groupPath(group: Group): string {
  return `${group.cubeId}/${group.id}`;
}

/** Of several databases, those that have the named cube and groups. If none has, all do, and each says so. */
export function databasesFor(config: Config, input: PassInput): string[] {
  if (input.database) return [databaseIn(config, input.database).name];
  const holds = (group: GroupRef): boolean =>
    (!input.cube || sameName(group.cube, input.cube)) &&
    (input.measureGroups?.some((name) => sameName(name, group.name) || sameName(name, groupLabel(group))) ?? true);
  const holding = config.databases.filter((database) => database.measureGroups.some(holds));
  return (holding.length > 0 ? holding : config.databases).map((database) => database.name);
}

export async function installedGroups(services: Services, database: string): Promise<InstalledGroup[]> {
  const { warehouse } = services;
  await ensureInstalled(warehouse);
  await ensureOwner(services, database);
  const groups = await readGroups(warehouse, database);
  if (groups.length > 0) return groups;
  throw badInput(`The control tables have no measure group of database "${database}". Run "cubekeeper apply".`);
}

/** A group answers to the config's spelling, and to the server's name and ID. Names win over IDs. */
function matching(
  groups: InstalledGroup[],
  wanted: string,
  spellings: ((group: InstalledGroup) => string | undefined)[],
): InstalledGroup[] {
  for (const spell of spellings) {
    const found = groups.filter((group) => sameName(spell(group) ?? '', wanted));
    if (found.length > 0) return found;
  }
  return [];
}

export function groupsOfCube(groups: InstalledGroup[], model: Model, cube: string | undefined): InstalledGroup[] {
  if (!cube) return groups;
  const found = matching(groups, cube, [
    (group) => groupIn(model, group)?.cube ?? group.cube,
    (group) => groupIn(model, group)?.cubeId,
  ]);
  if (found.length > 0) return found;
  throw badInput(`No configured cube is called "${cube}". ${suggest(cube, unique(groups.map((each) => each.cube)))}`);
}

/** `name` may be `Cube/Measure group`. Several cubes may have a group of one name. */
export function groupsNamed(groups: InstalledGroup[], model: Model, name: string): InstalledGroup[] {
  const found = matching(groups, name, [
    (group) => group.name,
    groupLabel,
    (group) => groupIn(model, group)?.name,
    (group) => groupIn(model, group)?.id,
  ]);
  if (found.length > 0) return found;
  throw badInput(
    `No configured measure group is called "${name}". ${suggest(
      name,
      groups.map((each) => each.name),
    )}`,
  );
}

export function selectGroups(
  groups: InstalledGroup[],
  model: Model,
  input: PassInput,
): { groups: InstalledGroup[]; warnings: string[] } {
  const inCube = groupsOfCube(groups, model, input.cube);
  const named = input.measureGroups && unique(input.measureGroups.flatMap((name) => groupsNamed(inCube, model, name)));
  return {
    groups: (named ?? inCube).filter((group) => group.active),
    warnings: (named ?? [])
      .filter((group) => !group.active)
      .map((group) => `${groupLabel(group)} is inactive, and was skipped.`),
  };
}
