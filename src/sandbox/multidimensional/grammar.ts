import { attribute, child, type XmlElement } from '../../common/xml.ts';
import { ENGINE } from '../namespaces.ts';
import { metadataError, syntaxError } from '../xmla/errors.ts';
import { findNamespace, misplaced, required } from '../xmla/soap.ts';

export const SET_BY_SERVER = [
  'CreatedTimestamp',
  'LastSchemaUpdate',
  'LastProcessed',
  'LastUpdate',
  'State',
  'EstimatedSize',
  'CurrentStorageMode',
];
export const OUT_OF_LINE = ['Bindings', 'DataSource', 'DataSourceView', 'ErrorConfiguration'];

/** The children that an element may have, each at most once unless starred. */
const CHILDREN: Record<string, string[]> = {
  Batch: ['Parallel*', 'Create*', 'Alter*', 'Delete*', 'Process*', 'MergePartitions*', 'ClearCache*', ...OUT_OF_LINE],
  Parallel: ['Process*'],
  Create: ['ParentObject', 'ObjectDefinition'],
  Alter: ['Object', 'ObjectDefinition'],
  Delete: ['Object'],
  ClearCache: ['Object'],
  Process: ['Object', 'Type', 'WriteBackTableCreation', ...OUT_OF_LINE],
  MergePartitions: ['Sources', 'Target'],
  Sources: ['Source*'],
  Bindings: ['Binding*'],
  Partition: [
    'ID',
    'Name',
    'Description',
    'Annotations',
    'Source',
    'ProcessingPriority',
    'AggregationPrefix',
    'StorageMode',
    'ProcessingMode',
    'ErrorConfiguration',
    'StorageLocation',
    'RemoteDatasourceID',
    'Slice',
    'ProactiveCaching',
    'Type',
    'EstimatedRows',
    'AggregationDesignID',
    'AggregationInstances',
    'AggregationInstanceSource',
    ...SET_BY_SERVER,
  ],
};

const BINDINGS: Record<string, { needs: string[]; may: string[] }> = {
  QueryBinding: { needs: ['DataSourceID', 'QueryDefinition'], may: [] },
  TableBinding: { needs: ['DbTableName'], may: ['DataSourceID', 'DbSchemaName'] },
  DsvTableBinding: { needs: ['TableID'], may: ['DataSourceViewID', 'DataEmbeddingStyle'] },
};

export function readType(node: XmlElement | undefined): string | undefined {
  return attribute(node, 'type')?.replace(/^.*:/, '');
}

/** Checks a command or a partition. Names are case-sensitive. */
export function checkGrammar(node: XmlElement, allowed = CHILDREN[node.name]): void {
  if (!allowed) return;
  const seen = new Set<string>();
  for (const each of node.children) {
    const namespace = findNamespace(each);
    // Later versions add their settings in namespaces of their own.
    if (node.name === 'Partition' && namespace && namespace !== ENGINE) continue;
    const fits = allowed.includes(`${each.name}*`) || (allowed.includes(each.name) && !seen.has(each.name));
    if (!fits || namespace !== ENGINE) throw misplaced(each, node.name);
    seen.add(each.name);
    checkGrammar(each);
  }
  const source = child(node, 'Source');
  if (node.name === 'Partition' && source) checkBinding(source);
}

export function checkBinding(source: XmlElement): void {
  const binding = BINDINGS[readType(source) ?? ''];
  if (!binding) throw syntaxError(`A partition's Source needs an xsi:type of ${Object.keys(BINDINGS).join(', ')}.`);
  checkGrammar(source, [...binding.needs, ...binding.may]);
  for (const name of binding.needs) required(source, name);
}

export function oneOf<T extends string>(what: string, value: string, allowed: readonly T[]): T {
  if (allowed.includes(value as T)) return value as T;
  throw syntaxError(`The value '${value}' is not valid for ${what}. Valid values: ${allowed.join(', ')}.`);
}

export function flag(node: XmlElement, name: string, otherwise = false): boolean {
  const value = oneOf(name, node.attributes[name] ?? String(otherwise), ['true', 'false', '1', '0']);
  return value === 'true' || value === '1';
}

const NAME_LIMIT = 100;
const FORBIDDEN = /[.,;'`:/\\*|?"&%$!+=()[\]{}<>]/;
const FORBIDDEN_IN_DATA_SOURCE = /[:/\\*|?"()[\]{}<>]/;
const RESERVED = /^(AUX|CLOCK\$|COM[1-9]|CON|LPT[1-9]|NUL|PRN)$/i;

export function checkName(kind: string, name: string): void {
  const character = (kind === 'DataSource' ? FORBIDDEN_IN_DATA_SOURCE : FORBIDDEN).exec(name)?.[0];
  const why =
    (character && `it contains the character ${character}`) ||
    (name.length > NAME_LIMIT && `it is longer than ${NAME_LIMIT} characters`) ||
    (RESERVED.test(name) && 'it is a reserved word');
  if (why) throw metadataError(`'${name}' is not a valid name or ID for a ${kind}, because ${why}.`);
}
