import { child, childElements, element, fields, readText, type XmlElement } from '../../common/xml.ts';
import type { BoundPartition } from '../../planning/listed.ts';
import type { PartitionTag } from '../../planning/plan.ts';
import { nativeKind } from '../native.ts';
import { parseTag, TAG_NAME, tagShape, toAnnotation } from '../tag.ts';
import { identify, type Named } from '../xmla/catalog.ts';
import { bindingType, followBinding, type View } from './views.ts';

/** A partition's XML as the server gave it. Alter must restate all of it, and Create clones it. */
export interface Definition {
  xml: XmlElement;
  /** The aggregation designs of its measure group. */
  designs: Named[];
}

/** Alter replaces a whole definition and Create clones one, so each is kept as the server gave it. */
const nativePartition = nativeKind<Definition>('Multidimensional partition');

export const definitionOf = nativePartition.read;

export function observePartition(xml: XmlElement, designs: Named[], view: View | undefined): BoundPartition {
  const source = child(xml, 'Source');
  return {
    ...identify(xml),
    processed: readText(xml, 'State') === 'Processed',
    stamp: readText(xml, 'LastProcessed') ?? '',
    query: bindingType(source) === 'QueryBinding' ? readText(source, 'QueryDefinition') : undefined,
    binding: followBinding(source, view),
    slice: readText(xml, 'Slice') || undefined,
    tag: readTag(xml),
    structure: [
      readText(xml, 'StorageMode') ?? 'Molap',
      readText(xml, 'AggregationDesignID') ?? '',
      readText(xml, 'StringStoresCompatibilityLevel') ?? '1050',
    ].join('/'),
    native: nativePartition.wrap({ xml, designs }),
  };
}

const isTag = (annotation: XmlElement): boolean => readText(annotation, 'Name') === TAG_NAME;

export function readTag(xml: XmlElement): PartitionTag | undefined {
  return parseTag(tagShape, readText(childElements(xml, 'Annotations').find(isTag), 'Value'));
}

/** The partition's annotations, with `tag` in place of any earlier tag. */
export function annotationsWith(xml: XmlElement, tag: PartitionTag): XmlElement {
  const own = child(xml, 'Annotations') ?? element('Annotations');
  const ours = element('Annotation', fields({ Name: TAG_NAME, Value: JSON.stringify(toAnnotation(tag)) }));
  return { ...own, children: [...own.children.filter((each) => !isTag(each)), ours] };
}
