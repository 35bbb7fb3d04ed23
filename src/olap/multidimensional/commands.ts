import { element, fields, type XmlElement } from '../../common/xml.ts';

interface GroupPath {
  DatabaseID: string;
  CubeID: string;
  MeasureGroupID: string;
}

export interface PartitionPath extends GroupPath {
  PartitionID: string;
}

type Path = GroupPath | PartitionPath | { DatabaseID: string; DimensionID: string };

/** To the server every ID is optional: a Delete that lacks its PartitionID deletes the measure group. */
function reference(tag: string, path: Path): XmlElement {
  for (const [key, id] of Object.entries(path)) if (!id?.trim()) throw new Error(`A command lacks its ${key}.`);
  return element(tag, fields({ ...path }));
}

/** Without AllowOverwrite, so that it fails rather than replace a partition made meanwhile. */
export function createCommand(group: GroupPath, definition: XmlElement): XmlElement {
  return element('Create', [reference('ParentObject', group), element('ObjectDefinition', [definition])]);
}

export function alterCommand(partition: PartitionPath, definition: XmlElement): XmlElement {
  const content = [reference('Object', partition), element('ObjectDefinition', [definition])];
  return element('Alter', content, { ObjectExpansion: 'ObjectProperties' });
}

export function deleteCommand(partition: PartitionPath): XmlElement {
  return element('Delete', [reference('Object', partition)]);
}

export function mergeCommand(sources: PartitionPath[], target: PartitionPath): XmlElement {
  const from = sources.map((each) => reference('Source', each));
  return element('MergePartitions', [element('Sources', from), reference('Target', target)]);
}

export function processCommand(object: Path, type: string): XmlElement {
  return element('Process', [reference('Object', object), element('Type', `Process${type}`)]);
}

/** Replaces the partition's source for every command in the same Batch. */
export function outOfLineBinding(partition: PartitionPath, source: XmlElement): XmlElement {
  return element('Binding', [...reference('Binding', partition).children, source]);
}
