import { child, childElements, readText, type XmlElement } from '../../common/xml.ts';
import type { SourceTable } from '../../planning/source-table.ts';
import type { Group, Link, Measure } from '../olap.ts';
import { identify, type Named } from '../xmla/catalog.ts';
import { observePartition } from './partition.ts';
import { readSourceHints } from './source-hints.ts';
import { bindingType, findBoundColumn, type View } from './views.ts';

/** What reading a measure group needs to know about its cube. */
export interface CubeContext extends Named {
  view: View | undefined;
  /** Whether its script may assign to cells of a measure. */
  isScripted(measure: string): boolean;
  /** The warehouse columns that link a cube dimension's members to one of its attributes. */
  linkSources(cubeDimensionId: string, attributeId: string): SourceTable[] | undefined;
  /** The cube dimensions whose default member is not the sum of all members. */
  skewingDimensions: string[];
  /** The cube dimensions that are calendars. */
  timeDimensions: string[];
  partitionLimit: number | undefined;
}

/** Any other aggregate is semi-additive or does not aggregate, so its total cannot be checked against SQL. */
const PLAIN_AGGREGATES = new Set(['Sum', 'Count', 'Min', 'Max', 'DistinctCount']);

export function listCubeDimensions(group: XmlElement): string[] {
  return childElements(group, 'Dimensions').map((each) => readText(each, 'CubeDimensionID') ?? '');
}

export function readMeasureGroup(node: XmlElement, cube: CubeContext): Group {
  const related = listCubeDimensions(node);
  const heedsUnrelated = readText(node, 'IgnoreUnrelatedDimensions') === 'false';
  const plain = !cube.skewingDimensions.some((id) => heedsUnrelated || related.includes(id));
  const designs = childElements(node, 'AggregationDesigns').map(identify);
  return {
    ...identify(node),
    cubeId: cube.id,
    cube: cube.name,
    partitions: childElements(node, 'Partitions').map((each) => observePartition(each, designs, cube.view)),
    measures: childElements(node, 'Measures').map((each) => readMeasureDefinition(each, cube, plain)),
    capabilities: {
      partitionLimit: cube.partitionLimit,
      append: true,
      merge: true,
      boundToDimensions: true,
      loads: bindingType(child(node, 'Source')) !== 'MeasureGroupBinding',
    },
    links: readLinks(node, cube),
    sourceHints: readSourceHints(node, cube.view, cube.timeDimensions),
  };
}

function readLinks(group: XmlElement, cube: CubeContext): Link[] {
  return childElements(group, 'Dimensions')
    .filter((usage) => bindingType(usage) === 'ReferenceMeasureGroupDimension')
    .filter((usage) => readText(usage, 'Materialization') === 'Regular')
    .map((usage) => ({
      dimension: readText(usage, 'CubeDimensionID') ?? '',
      sources: cube.linkSources(
        readText(usage, 'IntermediateCubeDimensionID') ?? '',
        readText(usage, 'IntermediateGranularityAttributeID') ?? '',
      ),
    }));
}

function readMeasureDefinition(node: XmlElement, cube: CubeContext, plain: boolean): Measure {
  const { name } = identify(node);
  const declared = readText(node, 'DataType') ?? 'Inherited';
  const computed = cube.isScripted(name) || Boolean(readText(node, 'MeasureExpression')?.trim());
  const binding = child(node, 'Source', 'Source');
  const aggregate = readText(node, 'AggregateFunction') ?? 'Sum';
  return {
    name,
    aggregate: aggregate === 'Count' && bindingType(binding) === 'RowBinding' ? 'Rows' : aggregate,
    column: findBoundColumn(binding, cube.view),
    comparable: plain && PLAIN_AGGREGATES.has(aggregate) && !computed,
    dataType: declared === 'Inherited' ? readText(node, 'Source', 'DataType') : declared,
  };
}
