import { unique } from '../../common/collections.ts';
import { child, childElements, readText, type XmlElement } from '../../common/xml.ts';
import { DATE_KEY } from '../names.ts';
import type { DateColumn, SourceHints } from '../olap.ts';
import { bindingType, findBoundColumn, findViewTable, type View } from './views.ts';

export function readSourceHints(group: XmlElement, view: View | undefined, timeDimensions: string[]): SourceHints {
  const tables = childElements(group, 'Measures').map((measure) =>
    findViewTable(child(measure, 'Source', 'Source'), view),
  );
  const table = tables.find((each) => each !== undefined);
  const keys = childElements(group, 'Dimensions').flatMap((dimension): DateColumn[] => {
    const grain = childElements(dimension, 'Attributes').find((each) => readText(each, 'Type') === 'Granularity');
    const [key, ...more] = childElements(grain, 'KeyColumns');
    const name = findBoundColumn(child(key, 'Source'), view);
    if (!name || more.length > 0 || findViewTable(child(key, 'Source'), view) !== table) return [];
    const type = readText(key, 'DataType') ?? '';
    const dated = timeDimensions.includes(readText(dimension, 'CubeDimensionID') ?? '') || DATE_KEY.test(name);
    const integer = dated && /^(Integer|BigInt)$/.test(type);
    return integer || type === 'Date' ? [{ name, integer }] : [];
  });
  const others = (table?.dates ?? [])
    .flatMap((id) => table!.columns.get(id) ?? [])
    .filter((name) => keys.every((key) => key.name !== name));
  return {
    ...table?.source,
    dateColumns: [...keys, ...others.map((name) => ({ name, integer: false }))],
    calculations: table?.calculations ?? [],
    obstacle: findObstacle(group),
  };
}

function findObstacle(group: XmlElement): string | undefined {
  if (bindingType(child(group, 'Source')) === 'MeasureGroupBinding') {
    return 'it is linked to a measure group of another cube, which holds its partitions';
  }
  const partitions = childElements(group, 'Partitions');
  const writeback = partitions.find((each) => readText(each, 'Type') === 'Writeback');
  if (writeback) return `partition "${readText(writeback, 'Name')}" holds writeback, which has to go under ignores`;
  const sources = unique(partitions.flatMap((each) => readText(each, 'Source', 'DataSourceID') || []));
  return sources.length > 1 ? 'its partitions read several data sources, and a config has one warehouse' : undefined;
}
