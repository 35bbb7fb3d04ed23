import { setTimeout as sleep } from 'node:timers/promises';
import type { LimitFunction } from 'p-limit';
import { child, type XmlElement } from '../../common/xml.ts';
import { timestamp } from '../server.ts';
import { sideBySide } from '../side-by-side.ts';
import { CODES, errorMessage, metadataError, ServerError, storageError } from '../xmla/errors.ts';
import { required } from '../xmla/soap.ts';
import { dependants, dimensionsOfCube, partitionsIn, unprocess } from './dependencies.ts';
import { readFacts } from './facts.ts';
import { oneOf } from './grammar.ts';
import { together } from './measures.ts';
import { disturbs, readMembers, withAdded } from './members.ts';
import { type Job, ownAll, pathKey, pathTo, type Place } from './objects.ts';

/** What a Process command, or the Batch around it, lays down. */
export interface Processing extends Job {
  /** Out-of-line sources, by the partition's path. */
  bindings: Map<string, XmlElement>;
  errorConfiguration: XmlElement | undefined;
  affectedObjects: boolean;
  /** Bounds the sources being read at once. */
  limit: LimitFunction;
}

const ANY = ['Database', 'Dimension', 'Cube', 'MeasureGroup', 'Partition'];
const APPLIES_TO = {
  ProcessFull: ANY,
  ProcessDefault: ANY,
  ProcessClear: ANY,
  ProcessData: ANY.slice(1),
  ProcessIndexes: ANY.slice(1),
  ProcessClearIndexes: ANY.slice(2),
  ProcessAdd: ['Dimension', 'Partition'],
  ProcessUpdate: ['Dimension'],
  ProcessStructure: ['Cube'],
};
type ProcessType = keyof typeof APPLIES_TO;

export function readProcessType(command: XmlElement): ProcessType {
  return oneOf('Type', required(command, 'Type').text.trim(), Object.keys(APPLIES_TO) as ProcessType[]);
}

export async function processObject(job: Processing, place: Place, type: ProcessType): Promise<void> {
  const { kind, name } = place.node;
  if (!APPLIES_TO[type].includes(kind)) throw metadataError(`${type} does not apply to the ${kind} '${name}'.`);
  if (type === 'ProcessClear') return unprocess(job, place);
  if (kind === 'Dimension' || kind === 'Partition') {
    return (kind === 'Dimension' ? processDimension : processPartition)(job, place, type).catch((error: unknown) => {
      job.signal.throwIfAborted();
      if (!(error instanceof ServerError)) throw error;
      const text = `Errors in the OLAP storage engine: An error occurred while processing ${describe(place)}.`;
      throw new ServerError([...error.messages, errorMessage(CODES.processing, text)]);
    });
  }
  if (kind === 'Database') await processEach({ ...job, affectedObjects: false }, ownAll(job, place, 'Dimension'), type);
  // A cube takes in only those dimensions that are unprocessed.
  if (kind === 'Cube' && !type.endsWith('Indexes'))
    await processEach(job, dimensionsOfCube(job, place), 'ProcessDefault');
  if (type === 'ProcessStructure') unprocess(job, place);
  else await processEach(job, partitionsIn(job, place), type);
  if (kind === 'Cube' && !type.endsWith('Indexes')) place.node.online = true;
}

function processEach(job: Processing, places: Place[], type: ProcessType): Promise<void> {
  return sideBySide(job.signal, places, (place, signal) => processObject({ ...job, signal }, place, type));
}

function describe({ node, parent }: Place): string {
  if (node.kind === 'Dimension') return `the '${node.name}' dimension`;
  const [group, cube] = [parent!.node.name, parent!.parent!.node.name];
  return `the '${node.name}' partition of the '${group}' measure group for the '${cube}' cube`;
}

function needsData({ node }: Place, type: ProcessType): Error {
  return metadataError(`${type} cannot run on the ${node.kind} '${node.name}', because it is not processed.`);
}

async function processDimension(job: Processing, place: Place, type: ProcessType): Promise<void> {
  const { node } = place;
  const old = node.members;
  const keeps = type === 'ProcessUpdate' || type === 'ProcessAdd';
  if (!old && (keeps || type === 'ProcessIndexes')) throw needsData(place, type);
  if (old && (type === 'ProcessDefault' || type === 'ProcessIndexes')) return;
  const fresh = await job.limit(() => readMembers(job, place, job.errorConfiguration));
  const disturbed = old && (!keeps || (type === 'ProcessUpdate' && disturbs(old, fresh)));
  const affected = (disturbed ? dependants(job, place) : [])
    .flatMap((group) => partitionsIn(job, group))
    .filter((partition) => partition.node.facts);
  if (old && !keeps) unprocess(job, place);
  node.members = old && type === 'ProcessAdd' ? withAdded(old, fresh) : fresh;
  node.stamp = timestamp();
  if (type === 'ProcessUpdate') node.updates = (node.updates ?? 0) + 1;
  if (keeps) for (const partition of affected) setIndexed(job, partition, false);
  if (job.affectedObjects) await processEach(job, affected, keeps ? 'ProcessIndexes' : 'ProcessFull');
}

function setIndexed({ switches }: Job, { node }: Place, indexed: boolean): void {
  node.facts &&= { ...node.facts, indexed };
  if (indexed && switches.indexingMovesStamp) node.stamp = timestamp();
}

async function processPartition(job: Processing, place: Place, type: ProcessType): Promise<void> {
  const { node } = place;
  const { switches, hooks, signal } = job;
  const adding = type === 'ProcessAdd';
  if (!node.facts && (type === 'ProcessIndexes' || (adding && !switches.addToUnprocessedLoadsIncrement))) {
    throw needsData(place, type);
  }
  if (type.endsWith('Indexes')) return setIndexed(job, place, type === 'ProcessIndexes');
  // ProcessDefault looks for no new rows, but does reload after a change of binding.
  if (type === 'ProcessDefault' && node.facts && !node.facts.rebound) {
    return node.facts.indexed ? undefined : setIndexed(job, place, true);
  }
  const source = job.bindings.get(pathKey(pathTo(place))) ?? child(node.xml, 'Source');
  const { facts, read } = await job.limit(async () => {
    signal.throwIfAborted();
    const loaded = await readFacts(job, place, source, job.errorConfiguration);
    if (hooks.loadDelayMs) await sleep(hooks.loadDelayMs, undefined, { signal });
    return loaded;
  });
  if (adding && read === 0 && switches.emptyAddFails) throw storageError('ProcessAdd found no rows to add.');
  const group = place.parent!;
  node.facts =
    adding && node.facts ? together(group.node, [node.facts, facts]) : { ...facts, indexed: type !== 'ProcessData' };
  node.stamp = timestamp();
  group.parent!.node.online = true;
  job.transaction.rowsLoaded += read;
}
