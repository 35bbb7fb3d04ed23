import { child, childrenOf, textOf, type XmlElement } from '../../common/xml.ts';
import type { Group, Link, Measure, SourceTable } from '../olap.ts';
import { identify, type Named } from '../xmla/catalog.ts';
import { factsOf } from './facts.ts';
import { observePartition } from './partition.ts';
import { bindingType, columnOf, type View } from './views.ts';

/** What a measure group's own definition does not say. */
export interface CubeFacts extends Named {
  view: View | undefined;
  /** Whether its script may assign to cells of a measure. */
  isScripted(measure: string): boolean;
  /** What ties the members of a cube dimension to one of its attributes. */
  linkSources(cubeDimensionId: string, attributeId: string): SourceTable[] | undefined;
  /** The cube dimensions whose default member is not the sum of all members. */
  skewingDimensions: string[];
  /** The cube dimensions that are calendars. */
  timeDimensions: string[];
  partitionLimit: number | undefined;
}

/** The others are semi-additive, or do not aggregate. */
const PLAIN_AGGREGATES = new Set(['Sum', 'Count', 'Min', 'Max', 'DistinctCount']);

export function cubeDimensionsOf(group: XmlElement): string[] {
  return childrenOf(group, 'Dimensions').map((each) => textOf(each, 'CubeDimensionID') ?? '');
}

export function groupOf(node: XmlElement, cube: CubeFacts): Group {
  const related = cubeDimensionsOf(node);
  const heedsUnrelated = textOf(node, 'IgnoreUnrelatedDimensions') === 'false';
  const plain = !cube.skewingDimensions.some((id) => heedsUnrelated || related.includes(id));
  const designs = childrenOf(node, 'AggregationDesigns').map(identify);
  return {
    ...identify(node),
    cubeId: cube.id,
    cube: cube.name,
    partitions: childrenOf(node, 'Partitions').map((each) => observePartition(each, designs, cube.view)),
    measures: childrenOf(node, 'Measures').map((each) => measureOf(each, cube, plain)),
    capabilities: {
      partitionLimit: cube.partitionLimit,
      append: true,
      merge: true,
      boundToDimensions: true,
      loads: bindingType(child(node, 'Source')) !== 'MeasureGroupBinding',
    },
    links: readLinks(node, cube),
    facts: factsOf(node, cube.view, cube.timeDimensions),
  };
}

function readLinks(group: XmlElement, cube: CubeFacts): Link[] {
  return childrenOf(group, 'Dimensions')
    .filter((usage) => bindingType(usage) === 'ReferenceMeasureGroupDimension')
    .filter((usage) => textOf(usage, 'Materialization') === 'Regular')
    .map((usage) => ({
      dimension: textOf(usage, 'CubeDimensionID') ?? '',
      sources: cube.linkSources(
        textOf(usage, 'IntermediateCubeDimensionID') ?? '',
        textOf(usage, 'IntermediateGranularityAttributeID') ?? '',
      ),
    }));
}

function measureOf(node: XmlElement, cube: CubeFacts, plain: boolean): Measure {
  const { name } = identify(node);
  const declared = textOf(node, 'DataType') ?? 'Inherited';
  const computed = cube.isScripted(name) || Boolean(textOf(node, 'MeasureExpression')?.trim());
  const binding = child(node, 'Source', 'Source');
  const aggregate = textOf(node, 'AggregateFunction') ?? 'Sum';
  return {
    name,
    aggregate: aggregate === 'Count' && bindingType(binding) === 'RowBinding' ? 'Rows' : aggregate,
    column: columnOf(binding, cube.view),
    comparable: plain && PLAIN_AGGREGATES.has(aggregate) && !computed,
    dataType: declared === 'Inherited' ? textOf(node, 'Source', 'DataType') : declared,
  };
}
