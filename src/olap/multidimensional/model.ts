import { badInput } from '../../common/failure.ts';
import { fold } from '../../common/text.ts';
import { child, childElements, descendants, readText, type XmlElement } from '../../common/xml.ts';
import { findPartitionLimit, levelRefusal } from '../limits.ts';
import { nativeKind } from '../native.ts';
import type { Dimension, Group, Model } from '../olap.ts';
import { identify, type Named } from '../xmla/catalog.ts';
import { type CubeContext, listCubeDimensions, readMeasureGroup } from './group.ts';
import { findScriptedMeasures } from './script.ts';
import { listDimensionSources, listLinkSources, readView, type View } from './views.ts';

interface Cube extends CubeContext {
  /** By folded name and ID. */
  groups: Map<string, Group>;
}

export interface Database {
  model: Model;
  cubes: Cube[];
}

export interface DataSources {
  all: Named[];
  /** The data source of each view, by ID. */
  ofView: Map<string, string | undefined>;
}

const nativeModel = nativeKind<DataSources>('Multidimensional model');

export const readDataSources = nativeModel.read;

export function readDatabase(definition: XmlElement, edition: string): Database {
  const model: Model = { ...identify(definition), groups: [], dimensions: [] };
  const engine = readText(definition, 'StorageEngineUsed');
  if (engine === 'InMemory') throw levelRefusal(model.name, Number(readText(definition, 'CompatibilityLevel') ?? 1100));
  if (engine === 'TabularMetadata') throw badInput(`Database "${model.name}" is Tabular. Take its .bim file.`);

  const viewNodes = childElements(definition, 'DataSourceViews');
  const views = new Map(viewNodes.map((node) => [identify(node).id, readView(node)]));
  const viewBehind = (node: XmlElement): View | undefined =>
    views.get(readText(node, 'Source', 'DataSourceViewID') ?? '');
  const all = childElements(definition, 'DataSources').map(identify);
  const ofView = new Map(viewNodes.map((node) => [identify(node).id, readText(node, 'DataSourceID')]));
  model.native = nativeModel.wrap({ all, ofView });

  const dimensionNodes = childElements(definition, 'Dimensions');
  // With several data sources, a table of the same name in the warehouse may not be the one that is read.
  const readableView = (node: XmlElement): View | undefined => (all.length > 1 ? undefined : viewBehind(node));
  model.dimensions = dimensionNodes.map((node) => readDimension(node, readableView(node)));
  const dimensions = new Map(model.dimensions.map((each) => [each.id, each]));
  const skewing = new Set(dimensionNodes.filter(skewsTotals).map((node) => identify(node).id));
  const calendars = dimensionNodes.filter((node) => readText(node, 'Type') === 'Time').map((node) => identify(node).id);

  const cubes = childElements(definition, 'Cubes').map((node): Cube => {
    const roles = new Map(
      childElements(node, 'Dimensions').map((role) => [identify(role).id, readText(role, 'DimensionID') ?? '']),
    );
    const cube: Cube = {
      ...identify(node),
      view: viewBehind(node),
      isScripted: findScriptedMeasures(node),
      linkSources(role, attributeId) {
        const dimension = dimensionNodes.find((each) => identify(each).id === roles.get(role));
        return dimension && listLinkSources(dimension, attributeId, readableView(dimension));
      },
      skewingDimensions: [...roles].filter(([, id]) => skewing.has(id)).map(([role]) => role),
      timeDimensions: [...roles].filter(([, id]) => calendars.includes(id)).map(([role]) => role),
      partitionLimit: findPartitionLimit(edition, 'multidimensional'),
      groups: new Map(),
    };
    const groups = childElements(node, 'MeasureGroups').map((groupNode) => {
      const group = readMeasureGroup(groupNode, cube);
      const used = new Set(listCubeDimensions(groupNode).map((role) => dimensions.get(roles.get(role) ?? '')));
      for (const dimension of used) dimension?.usedBy.push(group);
      return group;
    });
    // Names go in last, to win over IDs.
    for (const key of ['id', 'name'] as const) for (const group of groups) cube.groups.set(fold(group[key]), group);
    model.groups.push(...groups);
    return cube;
  });
  return { model, cubes };
}

function readDimension(node: XmlElement, view: View | undefined): Dimension {
  return {
    ...identify(node),
    processed: readText(node, 'State') === 'Processed',
    stamp: readText(node, 'LastProcessed') ?? '',
    sources: listDimensionSources(node, view),
    usedBy: [],
  };
}

/** Whether a query that does not mention this dimension may show something other than the sum of all its members. */
function skewsTotals(dimension: XmlElement): boolean {
  const all = (name: string): XmlElement[] => descendants(child(dimension, 'Attributes'), name);
  return (
    all('DefaultMember').some(({ text }) => text.trim() !== '') ||
    all('IsAggregatable').some(({ text }) => text === 'false') ||
    [...all('UnaryOperatorColumn'), ...all('CustomRollupColumn')].length > 0
  );
}
