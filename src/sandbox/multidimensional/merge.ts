import type { XmlElement } from '../../common/xml.ts';
import { timestamp } from '../server.ts';
import { metadataError, syntaxError } from '../xmla/errors.ts';
import { required } from '../xmla/soap.ts';
import { readStorageMode } from './define.ts';
import { together } from './measures.ts';
import { type Job, type Node, open, type Place, setting, slot } from './objects.ts';

const describeStructure = (partition: Node): string =>
  [
    readStorageMode(partition),
    setting(partition.xml, 'AggregationDesignID'),
    setting(partition.xml, 'StringStoresCompatibilityLevel') ?? '1050',
  ].join();

/** The target keeps its own query and slice, whatever it now holds. */
export async function merge(job: Job, command: XmlElement): Promise<void> {
  const target = await open(job, required(command, 'Target'));
  const sources: Place[] = [];
  for (const reference of required(command, 'Sources').children) sources.push(await open(job, reference));
  if (sources.length === 0) throw syntaxError('The Source element is required under Sources.');

  const seen = new Set<Node>();
  for (const { node, parent } of [target, ...sources]) {
    const why =
      (node.kind !== 'Partition' && 'it is not a partition') ||
      (seen.has(node) && 'it is named twice') ||
      (parent?.node !== target.parent?.node && 'it is in another measure group than the target') ||
      (!node.facts && 'it is not processed') ||
      (describeStructure(node) !== describeStructure(target.node) &&
        "its storage mode or aggregation design is not the target's");
    if (why) throw metadataError(`'${node.name}' cannot be merged, because ${why}.`);
    seen.add(node);
  }
  const group = target.parent!.node;
  target.node.facts = together(
    group,
    [...seen].map(({ facts }) => facts!),
  );
  target.node.stamp = timestamp();
  for (const { node } of sources) group.children.delete(slot(node));
}
