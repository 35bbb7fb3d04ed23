import { child, childrenOf, element, fields, textOf, type XmlElement } from '../../common/xml.ts';
import type { BoundPartition } from '../../planning/listed.ts';
import type { Mark, ObservedPartition } from '../../planning/plan.ts';
import { MARK, markShape, readMark } from '../mark.ts';
import { identify, type Named } from '../xmla/catalog.ts';
import { bindingType, followBinding, type View } from './views.ts';

export interface Definition {
  xml: XmlElement;
  /** The aggregation designs of its measure group. */
  designs: Named[];
}

/** Alter replaces a whole definition and Create clones one, so each is kept as the server gave it. */
const definitions = new WeakMap<ObservedPartition, Definition>();

export function definitionOf(partition: ObservedPartition): Definition {
  const definition = definitions.get(partition);
  if (!definition) throw new Error(`Partition "${partition.name}" was not read from the server.`);
  return definition;
}

export function observePartition(xml: XmlElement, designs: Named[], view: View | undefined): BoundPartition {
  const source = child(xml, 'Source');
  const partition: BoundPartition = {
    ...identify(xml),
    processed: textOf(xml, 'State') === 'Processed',
    stamp: textOf(xml, 'LastProcessed') ?? '',
    query: bindingType(source) === 'QueryBinding' ? textOf(source, 'QueryDefinition') : undefined,
    binding: followBinding(source, view),
    slice: textOf(xml, 'Slice') || undefined,
    mark: markOf(xml),
    structure: [
      textOf(xml, 'StorageMode') ?? 'Molap',
      textOf(xml, 'AggregationDesignID') ?? '',
      textOf(xml, 'StringStoresCompatibilityLevel') ?? '1050',
    ].join('/'),
  };
  definitions.set(partition, { xml, designs });
  return partition;
}

const isMark = (annotation: XmlElement): boolean => textOf(annotation, 'Name') === MARK;

export function markOf(xml: XmlElement): Mark | undefined {
  return readMark(markShape, textOf(childrenOf(xml, 'Annotations').find(isMark), 'Value'));
}

/** The partition's own annotations, with this mark in place of any other. */
export function annotationsWith(xml: XmlElement, mark: Mark): XmlElement {
  const own = child(xml, 'Annotations') ?? element('Annotations');
  const ours = element('Annotation', fields({ Name: MARK, Value: JSON.stringify(mark) }));
  return { ...own, children: [...own.children.filter((each) => !isMark(each)), ours] };
}
