import { sameName } from '../../common/text.ts';
import { childElements, type XmlElement } from '../../common/xml.ts';
import { writeKey } from '../source.ts';
import { metadataError } from '../xmla/errors.ts';
import { NAME, namesIn } from './mdx.ts';
import { attributeId } from './members.ts';
import { lookUp, type Node, setting } from './objects.ts';

/** For each cube dimension by name, the keys that its attributes may have. */
export type Slice = Map<string, Map<string, Set<string>>>;

const MEMBER = new RegExp(String.raw`(${NAME}(?:\.${NAME})*)((?:\.?&${NAME})*)`, 'gu');

const named = (nodes: XmlElement[], name = ''): XmlElement | undefined =>
  nodes.find((each) => sameName(setting(each, 'Name') ?? '', name));

/** Only members given by key restrict anything here, since the simulator keeps no member names. */
export function readSlice(database: Node, cube: Node, partition: Node): Slice {
  const text = setting(partition.xml, 'Slice') ?? '';
  const invalid = (why: string): Error => metadataError(`The slice of the '${partition.name}' partition ${why}.`);
  const shape = text
    .replace(MEMBER, 'm')
    .replace(/\s/g, '')
    .replace(/\(m(,m)*\)/g, 'm');
  if (!/^(m|\{m(,m)*\})?$/.test(shape)) throw invalid('must be a member, a tuple or a listed set');

  const slice: Slice = new Map();
  for (const [member, path, keys] of text.matchAll(MEMBER)) {
    const [roleName, hierarchyName, levelName] = namesIn(path!);
    const role = named(childElements(cube.xml, 'Dimensions'), roleName);
    const dimension = role && lookUp(database, 'Dimension', setting(role, 'DimensionID')).xml;
    const attributes = childElements(dimension, 'Attributes');
    const hierarchy = named(childElements(dimension, 'Hierarchies'), hierarchyName);
    const level = setting(named(childElements(hierarchy, 'Levels'), levelName), 'SourceAttributeID');
    const attribute = level
      ? attributes.find((each) => sameName(attributeId(each), level))
      : named(attributes, hierarchyName);
    if (!role || (hierarchyName && !hierarchy && !attribute))
      throw invalid(`names ${member}, which is not in the cube`);
    if (!attribute || !keys) continue;
    const name = setting(role, 'Name')!;
    const restricted = slice.get(name) ?? new Map<string, Set<string>>();
    const allowed = restricted.get(attributeId(attribute)) ?? new Set<string>();
    slice.set(name, restricted.set(attributeId(attribute), allowed.add(writeKey(namesIn(keys)))));
  }
  return slice;
}
