import { child, childrenOf, textOf, type XmlElement } from '../../common/xml.ts';
import type { Group, Measure } from '../olap.ts';
import { identify, type Named } from '../xmla/catalog.ts';
import { factsOf } from './facts.ts';
import { observePartition } from './partition.ts';
import { bindingType, columnOf, type View } from './views.ts';

/** What a measure group's own definition does not say. */
export interface CubeFacts extends Named {
  view: View | undefined;
  /** Its script assigns to cells. */
  scripted: boolean;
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
  const plain = !cube.scripted && !cube.skewingDimensions.some((id) => heedsUnrelated || related.includes(id));
  const designs = childrenOf(node, 'AggregationDesigns').map(identify);
  return {
    ...identify(node),
    cubeId: cube.id,
    cube: cube.name,
    partitions: childrenOf(node, 'Partitions').map((each) => observePartition(each, designs, cube.view)),
    measures: childrenOf(node, 'Measures').map((each) => measureOf(each, cube.view, plain)),
    capabilities: { partitionLimit: cube.partitionLimit, append: true, merge: true, boundToDimensions: true },
    facts: factsOf(node, cube.view, cube.timeDimensions),
  };
}

function measureOf(node: XmlElement, view: View | undefined, plain: boolean): Measure {
  const binding = child(node, 'Source', 'Source');
  const aggregate = textOf(node, 'AggregateFunction') ?? 'Sum';
  return {
    name: identify(node).name,
    aggregate: aggregate === 'Count' && bindingType(binding) === 'RowBinding' ? 'Rows' : aggregate,
    column: columnOf(binding, view),
    comparable: plain && PLAIN_AGGREGATES.has(aggregate) && !textOf(node, 'MeasureExpression')?.trim(),
  };
}
