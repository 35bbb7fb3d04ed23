import pLimit from 'p-limit';
import { child, childElements, element, type XmlElement } from '../../common/xml.ts';
import type { Server } from '../server.ts';
import { sideBySide } from '../side-by-side.ts';
import type { Switches } from '../switches.ts';
import type { Work } from '../xmla/engine.ts';
import { ServerError, syntaxError, unsupported } from '../xmla/errors.ts';
import { emptyResult, misplaced, required } from '../xmla/soap.ts';
import { alter, create, remove } from './define.ts';
import { checkBinding, checkGrammar, flag, OUT_OF_LINE } from './grammar.ts';
import { merge } from './merge.ts';
import { type Node, open, type Path, pathKey, readReference } from './objects.ts';
import { type Processing, processObject, readProcessType } from './process.ts';

const MULTIPLE_RESULTS = 'http://schemas.microsoft.com/analysisservices/2003/xmla-multipleresults';
const SEQUENCE = ['Parallel', ...OUT_OF_LINE, 'Create', 'Alter', 'Delete', 'Process', 'MergePartitions', 'ClearCache'];
export const DEFAULT_PARALLELISM = 8;

const COMMANDS: Record<string, (job: Processing, command: XmlElement) => Promise<unknown>> = {
  Create: create,
  Alter: alter,
  Delete: remove,
  MergePartitions: merge,
  Process: async (job, command) =>
    processObject(job, await open(job, required(command, 'Object')), readProcessType(command)),
  Parallel: parallel,
  // There is no cache.
  ClearCache: async () => undefined,
};

/** Runs a Batch, or a command by itself. */
export async function runCommand(server: Server, command: XmlElement, work: Work<Node>): Promise<XmlElement> {
  const batch = command.name === 'Batch';
  if (command.name === 'Parallel') throw misplaced(command, 'Command');
  if (!batch && !Object.hasOwn(COMMANDS, command.name)) throw unsupported(`the ${command.name} command`);
  checkGrammar(command);
  if (child(command, 'DataSource') ?? child(command, 'DataSourceView')) throw unsupported('out-of-line data sources');
  const shared = {
    ...server,
    signal: work.signal,
    bindings: readBindings(command),
    errorConfiguration: child(command, 'ErrorConfiguration'),
    affectedObjects: flag(command, 'ProcessAffectedObjects'),
    limit: pLimit(DEFAULT_PARALLELISM),
  };
  const transact = (steps: XmlElement[]): Promise<XmlElement[]> =>
    work.transact(async (transaction) => {
      const results: XmlElement[] = [];
      for (const step of steps) {
        work.signal.throwIfAborted();
        const job: Processing = { ...shared, transaction, warnings: [] };
        await COMMANDS[step.name]!(job, step);
        const commands = step.name === 'Parallel' ? step.children : [step];
        commands.forEach((_, i) => results.push(emptyResult(i === 0 ? job.warnings : [])));
      }
      return results;
    });
  if (!batch) return (await transact([command]))[0]!;

  checkBatch(command, server.switches);
  const steps = command.children.filter(({ name }) => !OUT_OF_LINE.includes(name));
  const results = flag(command, 'Transaction', true) ? await transact(steps) : await eachAlone(steps, transact);
  return element('results', results, { xmlns: MULTIPLE_RESULTS });
}

/** Without a transaction, later commands run although earlier ones failed. */
async function eachAlone(
  steps: XmlElement[],
  transact: (steps: XmlElement[]) => Promise<XmlElement[]>,
): Promise<XmlElement[]> {
  if (steps.some(({ name }) => name === 'Parallel')) throw syntaxError('Parallel needs a transactional Batch.');
  const results: XmlElement[] = [];
  for (const step of steps) {
    try {
      results.push(...(await transact([step])));
    } catch (error) {
      if (!(error instanceof ServerError)) throw error;
      results.push(emptyResult(error.messages));
    }
  }
  return results;
}

const readTarget = (command: XmlElement): Path => readReference(child(command, 'Object'));
const isDimension = (command: XmlElement): boolean => readTarget(command).at(-1)?.kind === 'Dimension';

/** The server orders what depends on what, so dimensions go first. */
async function parallel(job: Processing, { attributes, children }: XmlElement): Promise<void> {
  const { MaxParallel = '0', ...others } = attributes;
  if (!/^\d+$/.test(MaxParallel) || 'maxParallel' in others) throw syntaxError('MaxParallel must be a whole number.');
  const limit = pLimit(Number(MaxParallel) || DEFAULT_PARALLELISM);
  // Locks are taken in turn, before anything runs.
  for (const command of children) await open(job, required(command, 'Object'));
  for (const stage of [children.filter(isDimension), children.filter((each) => !isDimension(each))]) {
    await sideBySide(job.signal, stage, async (command, signal) => {
      await COMMANDS.Process!({ ...job, signal, limit }, command);
    });
  }
}

function readBindings(command: XmlElement): Map<string, XmlElement> {
  const bindings = new Map<string, XmlElement>();
  for (const binding of childElements(command, 'Bindings')) {
    const path = readReference(binding);
    if (path.at(-1)?.kind !== 'Partition') throw unsupported('out-of-line bindings of anything but partitions');
    if (bindings.has(pathKey(path))) throw syntaxError(`The partition '${path.at(-1)!.id}' has two bindings.`);
    checkBinding(required(binding, 'Source'));
    bindings.set(pathKey(path), required(binding, 'Source'));
  }
  return bindings;
}

function checkBatch(batch: XmlElement, switches: Switches): void {
  const commands = batch.children.flatMap((each) => (each.name === 'Parallel' ? each.children : [each]));
  const all = (name: string): XmlElement[] => commands.filter((each) => each.name === name);
  const processes = all('Process');
  if (processes.some((each) => OUT_OF_LINE.some((name) => child(each, name)))) {
    throw syntaxError(
      'A Process command in a Batch cannot have its own Bindings, DataSource, DataSourceView or ErrorConfiguration. ' +
        'Put them on the Batch.',
    );
  }
  const ranks = batch.children.map(({ name }) => SEQUENCE.indexOf(name));
  const late = batch.children.find((_, i) => i > 0 && ranks[i]! < ranks[i - 1]!);
  if (switches.strictBatchOrder && late) throw misplaced(late, 'Batch at this position');
  if (switches.refuseMergeInBatch && child(batch, 'MergePartitions')) {
    throw misplaced(child(batch, 'MergePartitions')!, 'Batch');
  }
  if (switches.refuseDimensionsWithFacts && processes.some(isDimension) && !processes.every(isDimension)) {
    throw syntaxError('One Batch cannot process both dimensions and facts.');
  }
  if (switches.refuseAlterWithAdd) {
    const altered = new Set(all('Alter').map((each) => pathKey(readTarget(each))));
    if (processes.some((each) => readProcessType(each) === 'ProcessAdd' && altered.has(pathKey(readTarget(each))))) {
      throw syntaxError('One Batch cannot both alter a partition and add rows to it.');
    }
  }
}
