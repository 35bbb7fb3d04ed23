import { fold } from '../../common/text.ts';
import type { XmlElement } from '../../common/xml.ts';
import type { PartitionProcessType, Put } from '../../planning/plan.ts';
import { resolveChanges, unsafe } from '../changes.ts';
import type { GroupChanges, Model } from '../olap.ts';
import {
  alterCommand,
  createCommand,
  deleteCommand,
  mergeCommand,
  outOfLineBinding,
  type PartitionPath,
  processCommand,
} from './commands.ts';
import { chooseDataSource, cloned, queryBinding, redefined, sameDefinition } from './definition.ts';
import { readDataSources } from './model.ts';
import { type Definition, definitionOf } from './partition.ts';

/** One measure group's commands, sorted by where they go in the Batch. */
export type GroupCommands = Record<
  'bindings' | 'deletes' | 'alters' | 'merges' | 'creates' | 'probes' | 'loads' | 'indexes',
  XmlElement[]
> & {
  /** The Delete of the group's last partition, which must wait for a Create. */
  lastDelete?: XmlElement;
};

/** How one partition is processed. */
interface Processing {
  load?: PartitionProcessType;
  /** What a ProcessAdd reads. */
  source?: XmlElement;
  index?: boolean;
}

const ID_LIMIT = 100;

export function groupCommands(model: Model, changes: GroupChanges, schemaOrder = false): GroupCommands {
  const { group, template, puts, process } = changes;
  const { find, existing, leaving } = resolveChanges(changes);
  const parent = { DatabaseID: model.id, CubeID: group.cubeId, MeasureGroupID: group.id };
  const path = (id: string): PartitionPath => ({ ...parent, PartitionID: id });
  const sources = readDataSources(model);
  const takenIds = new Set(group.partitions.map((each) => fold(each.id)));
  const commands: GroupCommands = {
    bindings: [],
    deletes: [],
    alters: [],
    merges: [],
    creates: [],
    probes: [],
    loads: [],
    indexes: [],
  };
  const processing = new Map<string, Processing>();

  const templateDefinition = (): Definition | undefined => {
    const chosen = template ? existing(template.name) : group.partitions.at(-1);
    return chosen && definitionOf(chosen);
  };
  const unwanted = [...leaving].flatMap(([{ id }, heir]) => (heir ? [] : [id]));
  // The schema puts Create before Delete, so at the edition's limit a new partition takes over an unwanted one's ID.
  const room = (schemaOrder ? (group.capabilities.partitionLimit ?? Infinity) : Infinity) - group.partitions.length;

  for (const put of puts) {
    const { name } = put.tag;
    if (put.method === 'rebuild' && !find(name)) {
      const reused = commands.creates.length < room ? undefined : unwanted.pop();
      const id = reused ?? freeId(name, takenIds);
      const clone = cloned(templateDefinition(), id, put, sources);
      if (reused) commands.alters.push(alterCommand(path(id), clone));
      else commands.creates.push(createCommand(parent, clone));
      processing.set(id, rebuilding(put));
      continue;
    }
    const partition = existing(name);
    const definition = definitionOf(partition);
    if (put.method !== 'append') {
      const wanted = redefined(definition, put, sources);
      if (!sameDefinition(definition.xml, wanted)) commands.alters.push(alterCommand(path(partition.id), wanted));
    }
    if (put.method === 'rebuild') {
      processing.set(partition.id, rebuilding(put));
      continue;
    }
    if (put.method === 'merge') {
      const merged = [...leaving].filter(([, heir]) => heir === put).map(([{ id }]) => path(id));
      if (merged.length > 0) commands.merges.push(mergeCommand(merged, path(partition.id)));
    }
    const source = put.added && queryBinding(chooseDataSource(definition.xml, put, sources), put.added.query);
    if (source && put.method !== 'append') commands.probes.push(processCommand(path(partition.id), 'Indexes'));
    // ProcessIndexes fails on an unprocessed partition, so an Alter that dropped the data cannot commit.
    processing.set(partition.id, { load: source && 'Add', source, index: put.method !== 'append' });
  }

  for (const { partition, type } of process) {
    const current = existing(partition.name);
    if (leaving.has(current)) continue;
    const planned = processing.get(current.id);
    if (planned && type === 'Clear') unsafe(group, `partition "${current.name}" would be both loaded and cleared`);
    if (type === 'Indexes' || (planned && type === 'Default')) processing.set(current.id, { ...planned, index: true });
    // A reload takes the place of an append, whose binding it would otherwise read instead of the partition's query.
    else if (planned?.load !== 'Full') processing.set(current.id, { load: type, index: planned?.index });
  }

  for (const [id, { load, source, index }] of processing) {
    if (source) commands.bindings.push(outOfLineBinding(path(id), source));
    if (load) commands.loads.push(processCommand(path(id), load));
    if (index && load !== 'Full' && load !== 'Clear') commands.indexes.push(processCommand(path(id), 'Indexes'));
  }

  commands.deletes = unwanted.map((id) => deleteCommand(path(id)));
  if (commands.deletes.length > 0 && commands.deletes.length === group.partitions.length) {
    if (commands.creates.length === 0) unsafe(group, 'it would be left without a partition');
    commands.lastDelete = commands.deletes.pop();
  }
  return commands;
}

function rebuilding({ process }: Put): Processing {
  if (process === 'Indexes') return { index: true };
  return process === 'DataThenIndexes' ? { load: 'Data', index: true } : { load: process ?? 'Full' };
}

/** A renamed partition keeps its ID, which may be the name that a new one wants. */
function freeId(name: string, taken: Set<string>): string {
  let id = name;
  for (let n = 2; taken.has(fold(id)); n++) id = `${name.slice(0, ID_LIMIT - `_${n}`.length)}_${n}`;
  taken.add(fold(id));
  return id;
}
