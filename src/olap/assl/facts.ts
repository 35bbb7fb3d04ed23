import { unique } from '../../common/collections.ts';
import { child, childrenOf, textOf, type XmlElement } from '../../common/xml.ts';
import type { DateColumn, Facts } from '../olap.ts';
import { bindingType, columnOf, tableOf, type View } from './views.ts';

export const DATE_KEY = /(date|Date|DATE)[ _]?(key|Key|KEY|id|Id|ID|SK)?$/;

export function factsOf(group: XmlElement, view: View | undefined, timeDimensions: string[]): Facts {
  const tables = childrenOf(group, 'Measures').map((measure) => tableOf(child(measure, 'Source', 'Source'), view));
  const table = tables.find((each) => each !== undefined);
  const keys = childrenOf(group, 'Dimensions').flatMap((dimension): DateColumn[] => {
    const grain = childrenOf(dimension, 'Attributes').find((each) => textOf(each, 'Type') === 'Granularity');
    const [key, ...more] = childrenOf(grain, 'KeyColumns');
    const name = columnOf(child(key, 'Source'), view);
    if (!name || more.length > 0 || tableOf(child(key, 'Source'), view) !== table) return [];
    const type = textOf(key, 'DataType') ?? '';
    const dated = timeDimensions.includes(textOf(dimension, 'CubeDimensionID') ?? '') || DATE_KEY.test(name);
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
    obstacle: obstacleOf(group),
  };
}

function obstacleOf(group: XmlElement): string | undefined {
  if (bindingType(child(group, 'Source')) === 'MeasureGroupBinding') {
    return 'it is linked to a measure group of another cube, which holds its partitions';
  }
  const partitions = childrenOf(group, 'Partitions');
  const writeback = partitions.find((each) => textOf(each, 'Type') === 'Writeback');
  if (writeback) return `partition "${textOf(writeback, 'Name')}" holds writeback, which has to go under ignores`;
  const sources = unique(partitions.flatMap((each) => textOf(each, 'Source', 'DataSourceID') || []));
  return sources.length > 1 ? 'its partitions read several data sources, and a config has one warehouse' : undefined;
}
