import { sameName } from '../../common/text.ts';
import { childElements, type XmlElement } from '../../common/xml.ts';
import { metadataError } from '../xmla/errors.ts';
import { findDatabase, type Job, lookUp, type Node, own, ownAll, type Place, setting, under } from './objects.ts';

/** A dimension as one measure group uses it. */
export interface Usage {
  /** The measure group's own element for it. */
  xml: XmlElement;
  /** The name that it has in the cube. */
  role: string;
  dimensionId: string;
}

export function listUsages(cube: Node, group: Node): Usage[] {
  const roles = childElements(cube.xml, 'Dimensions');
  return childElements(group.xml, 'Dimensions').map((xml) => {
    const id = setting(xml, 'CubeDimensionID') ?? '';
    const role = roles.find((each) => sameName(setting(each, 'ID') ?? setting(each, 'Name') ?? '', id));
    if (!role)
      throw metadataError(`The '${group.name}' measure group uses '${id}', which is no dimension of its cube.`);
    return { xml, role: setting(role, 'Name') ?? id, dimensionId: setting(role, 'DimensionID') ?? id };
  });
}

export function dimensionsOfCube(job: Job, cube: Place): Place[] {
  const database = findDatabase(cube);
  const ids = new Set(childElements(cube.node.xml, 'Dimensions').map((role) => setting(role, 'DimensionID')));
  return [...ids].map((id) => own(job, database, lookUp(database.node, 'Dimension', id)));
}

/** The measure groups that use a dimension, in every cube. */
export function dependants(job: Job, dimension: Place): Place[] {
  return ownAll(job, findDatabase(dimension), 'Cube').flatMap((cube) =>
    under(cube.node, 'MeasureGroup')
      .filter((group) =>
        listUsages(cube.node, group).some(({ dimensionId }) => sameName(dimensionId, dimension.node.id)),
      )
      .map((group) => own(job, cube, group)),
  );
}

export function partitionsIn(job: Job, place: Place): Place[] {
  const below = { Database: 'Cube', Cube: 'MeasureGroup', MeasureGroup: 'Partition' }[place.node.kind];
  if (below) return ownAll(job, place, below).flatMap((each) => partitionsIn(job, each));
  return place.node.kind === 'Partition' ? [place] : [];
}

/** A dimension takes every partition that depends on it along, and their cubes stop answering. */
export function unprocess(job: Job, place: Place): void {
  const { node } = place;
  const groups = node.members ? dependants(job, place) : [];
  for (const group of groups) group.parent!.node.online = false;
  const below = ['Dimension', 'Cube', 'MeasureGroup', 'Partition'].flatMap((kind) => ownAll(job, place, kind));
  for (const each of [...groups, ...below]) unprocess(job, each);
  Object.assign(node, { facts: undefined, members: undefined, online: false });
}
