import { fold } from '../../common/text.ts';
import { readText, type XmlElement } from '../../common/xml.ts';
import { type Server, timestamp } from '../server.ts';
import { type Message, metadataError, syntaxError } from '../xmla/errors.ts';
import type { Values } from '../xmla/soap.ts';
import type { Transaction } from '../xmla/transactions.ts';
import type { Facts, Members } from './contents.ts';

/** The objects that commands can address, by the kind that holds them. Each lives in a collection such as `Cubes`. */
export const CHILD_KINDS: Record<string, string[]> = {
  Server: ['Database'],
  Database: ['Dimension', 'Cube', 'DataSource', 'DataSourceView', 'Role'],
  Cube: ['MeasureGroup', 'Perspective', 'MdxScript'],
  MeasureGroup: ['Partition', 'AggregationDesign'],
};

/** A major object. Transactions share these, and copy one only to change it or something under it. */
export interface Node {
  kind: string;
  id: string;
  name: string;
  /** Its definition, without the major objects under it and without what the server sets. */
  xml: XmlElement;
  children: Map<string, Node>;
  owner: symbol;
  created: string;
  altered: string;
  /** LastProcessed. A database's moves with every commit. */
  stamp?: string;
  /** What a processed partition holds. */
  facts?: Facts;
  /** What a processed dimension holds. */
  members?: Members;
  updates?: number;
  /** Whether a cube answers queries. */
  online?: boolean;
  /** A data source view's tables, read from `xml` when first needed. */
  view?: View;
}

export interface ViewTable {
  /** In T-SQL, as the model's own queries are. */
  query: string;
  /** Each column's name in that query, by ID. */
  columns: Map<string, string>;
  calculations: string[];
}

/** The tables of a data source view, by ID. */
export type View = Map<string, ViewTable>;

/** An object that the transaction may change, and the way to it. */
export interface Place {
  node: Node;
  parent?: Place;
}

export type Path = { kind: string; id: string }[];

/** One transaction's commands while they run. */
export interface Job extends Server {
  transaction: Transaction<Node>;
  signal: AbortSignal;
  warnings: Message[];
}

export const slot = ({ kind, id }: Path[number]): string => `${kind}\0${fold(id)}`;
export const pathKey = (path: Path): string => path.map(slot).join('\0');

export function under(node: Node, kind: string): Node[] {
  return [...node.children.values()].filter((each) => each.kind === kind);
}

export function missing({ kind, id }: Path[number], parent: Node | undefined): Error {
  const where = parent ? `${parent.kind} with the ID of '${parent.id}'` : 'server';
  return metadataError(
    `Either the ${kind} with the ID of '${id}' does not exist in the ${where}, or the user may not access it.`,
  );
}

/** Objects are addressed by ID, never by name. */
export function lookUp(parent: Node, kind: string, id = ''): Node {
  const found = parent.children.get(slot({ kind, id }));
  if (!found) throw missing({ kind, id }, parent);
  return found;
}

/** Every ID is optional: the path ends at the last one given. */
export function readPath(ids: Values): Path {
  const path: Path = [];
  for (let kind: string | undefined = 'Server'; kind;) {
    kind = CHILD_KINDS[kind]?.find((each) => ids[`${each}ID`] !== undefined);
    if (kind) path.push({ kind, id: ids[`${kind}ID`]! });
  }
  const stray = Object.keys(ids).find((name) => !path.some(({ kind }) => name === `${kind}ID`));
  if (stray) throw syntaxError(`The ${stray} element cannot appear in this object reference.`);
  return path;
}

export function readReference(reference: XmlElement | undefined): Path {
  const ids = reference?.children.filter(({ name }) => name !== 'Source' && name !== 'ServerID') ?? [];
  return readPath(Object.fromEntries(ids.map(({ name, text }) => [name, text])));
}

export function pathTo({ node, parent }: Place): Node[] {
  return [...(parent ? pathTo(parent) : []), node];
}

export function findLineage(partition: Place): [database: Node, cube: Node, group: Node, partition: Node] {
  return pathTo(partition) as [Node, Node, Node, Node];
}

export function findDatabase(place: Place): Place {
  return place.parent ? findDatabase(place.parent) : place;
}

/** Makes `node` this transaction's own, in its parent or in the server. */
export function own({ transaction }: Job, parent: Place | undefined, node: Node): Place {
  const { owner } = transaction;
  const copy = node.owner === owner ? node : { ...node, owner, children: new Map(node.children) };
  if (parent) parent.node.children.set(slot(node), copy);
  else transaction.drafts.set(slot(node), Object.assign(copy, { stamp: timestamp() }));
  return { node: copy, parent };
}

export function ownAll(job: Job, parent: Place, kind: string): Place[] {
  return under(parent.node, kind).map((node) => own(job, parent, node));
}

/** Waits for the database's lock. */
export async function find(job: Job, parent: Place | undefined, step: Path[number]): Promise<Node | undefined> {
  return parent ? parent.node.children.get(slot(step)) : job.transaction.lock(slot(step), job.signal);
}

/** The empty path leads to the server, which has no place. */
export async function reach(job: Job, path: Path): Promise<Place | undefined> {
  let place: Place | undefined;
  for (const step of path) {
    const node = place ? place.node.children.get(slot(step)) : await find(job, undefined, step);
    if (!node) throw missing(step, place?.node);
    // Read again after the wait, so that commands side by side share one copy.
    place = own(job, place, place ? node : job.transaction.drafts.get(slot(step))!);
  }
  return place;
}

export async function open(job: Job, reference: XmlElement): Promise<Place> {
  const place = await reach(job, readReference(reference));
  if (!place) throw syntaxError(`The ${reference.name} element names no object.`);
  return place;
}

/** A setting's text, without the white space around it. */
export function setting(xml: XmlElement | undefined, ...path: string[]): string | undefined {
  return readText(xml, ...path)?.trim() || undefined;
}
