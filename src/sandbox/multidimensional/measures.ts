import { fold } from '../../common/text.ts';
import { child, childElements } from '../../common/xml.ts';
import type { Facts, Total } from './contents.ts';
import { type Node, setting } from './objects.ts';

export interface Measure {
  id: string;
  name: string;
  /** Semi-additive measures are stored as sums. */
  aggregate: string;
  dataType: string | undefined;
}

export function listMeasures(group: Node): Measure[] {
  return childElements(group.xml, 'Measures').map((xml) => {
    const name = setting(xml, 'Name') ?? '';
    const own = setting(xml, 'DataType');
    return {
      id: fold(setting(xml, 'ID') ?? name),
      name,
      aggregate: setting(xml, 'AggregateFunction') ?? 'Sum',
      dataType: own && own !== 'Inherited' ? own : setting(child(xml, 'Source'), 'DataType'),
    };
  });
}

export function combine({ aggregate }: Measure, totals: Total[]): Total {
  const present = totals.filter((total) => total !== undefined);
  if (present.length === 0) return undefined;
  if (aggregate === 'DistinctCount') return new Set(present.flatMap((values) => [...(values as Set<string>)]));
  const add = { Min: Math.min, Max: Math.max }[aggregate] ?? ((a: number, b: number) => a + b);
  return (present as number[]).reduce((a, b) => add(a, b));
}

/** Nothing looks for rows that two of them share. */
export function together(group: Node, all: Facts[]): Facts {
  const totals = listMeasures(group).map((measure): [string, Total] => [
    measure.id,
    combine(
      measure,
      all.map((facts) => facts.totals.get(measure.id)),
    ),
  ]);
  return {
    rows: all.reduce((rows, facts) => rows + facts.rows, 0),
    totals: new Map(totals),
    indexed: all.every((facts) => facts.indexed),
    rebound: all[0]?.rebound ?? false,
  };
}

/** A 32-bit integer wraps without a word, as on the server, and a Single keeps about seven digits. */
export function computeValue({ dataType }: Measure, total: Total): number | undefined {
  const value = total instanceof Set ? total.size : total;
  if (dataType === 'Single' && value !== undefined) return Math.fround(value);
  return dataType === 'Integer' && value !== undefined && Math.abs(value) >= 2 ** 31 ? value | 0 : value;
}
