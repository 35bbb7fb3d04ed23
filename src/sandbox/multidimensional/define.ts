import { fold } from '../../common/text.ts';
import { child, childElements, type XmlElement } from '../../common/xml.ts';
import { timestamp } from '../server.ts';
import { metadataError, syntaxError } from '../xmla/errors.ts';
import { misplaced, required } from '../xmla/soap.ts';
import { dependants, unprocess } from './dependencies.ts';
import { checkGrammar, checkName, flag, oneOf, readType, SET_BY_SERVER } from './grammar.ts';
import {
  CHILD_KINDS,
  find,
  findLineage,
  type Job,
  lookUp,
  missing,
  type Node,
  open,
  own,
  type Place,
  reach,
  readReference,
  setting,
  slot,
  under,
} from './objects.ts';
import { buildQuery } from './views.ts';

const STANDARD_PARTITION_LIMIT = 3;

interface Manner {
  /** Objects under it that the definition omits are deleted. */
  expandFull: boolean;
  /** The model that the simulator starts with may hold names that only an older server would take. */
  anyName?: boolean;
}

export async function create(job: Job, command: XmlElement): Promise<void> {
  const parent = await reach(job, readReference(child(command, 'ParentObject')));
  const definition = definitionIn(command, parent);
  const { kind, id } = identify(definition);
  if ((await find(job, parent, { kind, id })) && !flag(command, 'AllowOverwrite')) {
    throw metadataError(`The ${kind} with the ID of '${id}' already exists.`);
  }
  await replace(job, parent, definition, { expandFull: true });
}

/** Puts a new, unprocessed object in the place of any with its ID. */
export async function replace(job: Job, parent: Place | undefined, xml: XmlElement, manner: Manner): Promise<void> {
  const old = await find(job, parent, identify(xml));
  if (old?.kind === 'Dimension') unprocess(job, own(job, parent, old));
  checkReferences(define(job, parent, xml, undefined, manner));
}

export async function alter(job: Job, command: XmlElement): Promise<void> {
  const path = readReference(child(command, 'Object'));
  const parent = await reach(job, path.slice(0, -1));
  const definition = definitionIn(command, parent);
  const identity = identify(definition);
  const target = path.at(-1) ?? identity;
  const old = await find(job, parent, target);
  if (!old && !flag(command, 'AllowCreate')) throw missing(target, parent?.node);
  if (slot(target) !== slot(identity)) {
    throw metadataError(`The ID of the ${target.kind} '${target.id}' cannot be changed to '${identity.id}'.`);
  }
  const expansion = command.attributes.ObjectExpansion ?? 'ObjectProperties';
  const expandFull = oneOf('ObjectExpansion', expansion, ['ObjectProperties', 'ExpandFull']) === 'ExpandFull';
  checkReferences(define(job, parent, definition, old, { expandFull: expandFull || !old }));
}

export async function remove(job: Job, command: XmlElement): Promise<void> {
  const place = await open(job, required(command, 'Object'));
  const { node, parent } = place;
  if (!parent) return void job.transaction.drafts.set(slot(node), undefined);
  if (node.kind === 'Dimension' && dependants(job, place).length > 0) {
    throw metadataError(`The '${node.name}' dimension cannot be deleted, because a measure group uses it.`);
  }
  parent.node.children.delete(slot(node));
  if (/^(DataSource|DataSourceView|AggregationDesign)$/.test(node.kind)) checkReferences(parent);
  if (node.kind === 'Partition') checkPartitionCount(job, parent.node);
}

function definitionIn(command: XmlElement, parent: Place | undefined): XmlElement {
  const [definition, second] = required(command, 'ObjectDefinition').children;
  if (!definition || second) throw syntaxError('The ObjectDefinition element must hold exactly one object.');
  const kind = parent?.node.kind ?? 'Server';
  if (!CHILD_KINDS[kind]?.includes(definition.name)) throw misplaced(definition, `a ${kind}`);
  return definition;
}

function identify(definition: XmlElement): Pick<Node, 'kind' | 'id' | 'name'> {
  const name = setting(definition, 'Name');
  if (!name) throw syntaxError(`The Name element is required under ${definition.name}.`);
  return { kind: definition.name, id: setting(definition, 'ID')?.replace(/\p{Cc}/gu, '') ?? name, name };
}

/** A definition replaces the old one whole. Only data, and without ExpandFull the objects under it, carry over. */
function define(
  job: Job,
  parent: Place | undefined,
  definition: XmlElement,
  old: Node | undefined,
  manner: Manner,
): Place {
  const identity = identify(definition);
  const { kind, id, name } = identity;
  if (kind === 'Partition') checkGrammar(definition);
  if (!manner.anyName && !old) checkName(kind, id);
  if (name !== old?.name) {
    if (!manner.anyName) checkName(kind, name);
    checkUnique(identity, parent ? parent.node.children.values() : job.transaction.view());
  }
  const kinds = CHILD_KINDS[kind] ?? [];
  const apart = ['ID', 'Name', ...SET_BY_SERVER, ...kinds.map((each) => `${each}s`)];
  const xml = { ...definition, children: definition.children.filter((each) => !apart.includes(each.name)) };
  const now = timestamp();
  const children = new Map(manner.expandFull ? undefined : old?.children);
  const node = {
    created: now,
    ...old,
    ...identity,
    xml,
    view: undefined,
    children,
    altered: now,
    owner: job.transaction.owner,
  };
  const place = own(job, parent, node);

  for (const childKind of manner.expandFull ? kinds : []) {
    for (const each of childElements(definition, `${childKind}s`)) {
      if (each.name !== childKind) throw misplaced(each, `${childKind}s`);
      const key = slot(identify(each));
      if (children.has(key))
        throw metadataError(`The ${childKind} with the ID of '${identify(each).id}' already exists.`);
      define(job, place, each, old?.children.get(key), manner);
    }
  }
  if (old) applyChange(job, place, old);
  if (kind === 'MeasureGroup') checkPartitionCount(job, node);
  if (kind === 'Partition' && job.edition === 'Standard') checkPartitionCount(job, parent!.node);
  return place;
}

function checkUnique({ kind, id, name }: Pick<Node, 'kind' | 'id' | 'name'>, siblings: Iterable<Node>): void {
  const wanted = fold(name);
  for (const each of siblings) {
    if (
      each.name.length === name.length &&
      each.kind === kind &&
      fold(each.name) === wanted &&
      fold(each.id) !== fold(id)
    ) {
      throw metadataError(`Another ${kind} with the name of '${name}' already exists.`);
    }
  }
}

function checkPartitionCount({ edition, switches }: Job, group: Node): void {
  const { length } = under(group, 'Partition');
  if (edition === 'Standard' && length > STANDARD_PARTITION_LIMIT) {
    const limit = `more than ${STANDARD_PARTITION_LIMIT} partitions`;
    throw metadataError(`The '${group.name}' measure group cannot have ${limit} in Standard edition.`);
  }
  if (length === 0 && switches.refuseDeletingLastPartition) {
    throw metadataError(`The '${group.name}' measure group must have at least one partition.`);
  }
}

function checkReferences(place: Place): void {
  const { node, parent } = place;
  if (node.kind === 'DataSourceView') {
    for (const cube of under(parent!.node, 'Cube')) checkReferences({ node: cube, parent });
  }
  for (const each of node.children.values()) checkReferences({ node: each, parent: place });
  if (node.kind !== 'Partition') return;
  const [database, cube, group] = findLineage(place);
  const design = setting(node.xml, 'AggregationDesignID');
  if (design) lookUp(group, 'AggregationDesign', design);
  const dataSource = setting(node.xml, 'Source', 'DataSourceID');
  if (dataSource) lookUp(database, 'DataSource', dataSource);
  buildQuery(database, cube, group, child(node.xml, 'Source'));
}

/** What an element says, whatever its layout, prefixes and annotations. */
function meaning(node: XmlElement | undefined): string {
  if (!node || node.name === 'Annotations') return '';
  const content = node.children.length > 0 ? node.children.map(meaning).sort().join('') : node.text.trim();
  return content && `<${node.name} ${readType(node) ?? ''}>${content}</>`;
}

/** Drops what a changed definition makes invalid. */
function applyChange(job: Job, place: Place, old: Node): void {
  const { node } = place;
  const changed = (name: string): boolean => meaning(child(old.xml, name)) !== meaning(child(node.xml, name));
  if (node.kind === 'Dimension' && changed('Attributes')) unprocess(job, place);
  if (node.kind === 'MeasureGroup' && ['Measures', 'Dimensions'].some(changed)) unprocess(job, place);
  if (!node.facts) return;
  const { alterQueryUnprocesses, alterSliceUnprocesses } = job.switches;
  const rebound = changed('Source');
  const moved = readStorageMode(old) !== readStorageMode(node);
  if (moved || (rebound && alterQueryUnprocesses) || (changed('Slice') && alterSliceUnprocesses)) {
    return unprocess(job, place);
  }
  const { facts } = node;
  node.facts = {
    ...facts,
    rebound: facts.rebound || rebound,
    indexed: facts.indexed && !changed('AggregationDesignID'),
  };
}

export const readStorageMode = (partition: Node): string => setting(partition.xml, 'StorageMode') ?? 'Molap';
