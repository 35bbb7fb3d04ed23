import { Failure } from '../../common/failure.ts';
import { attribute, child, childElements, readText, type XmlElement } from '../../common/xml.ts';
import { bracket } from '../names.ts';
import type { Group, Measure } from '../olap.ts';
import { parseTotal } from '../xmla/totals.ts';

export function totalsQuery(group: Group, measures: Measure[]): string {
  const members = measures.map((each) => `[Measures].${bracket(each.name)}`);
  return `SELECT {${members.join(', ')}} ON 0 FROM ${bracket(group.cube)}`;
}

/** The server leaves empty cells out, so each is found by its ordinal. */
export function readTotals(result: XmlElement, measures: Measure[]): number[] {
  if (!child(result, 'CellData') && !child(result, 'Axes')) {
    throw new Failure('Failed', 'The server answered a query for totals without any cells.');
  }
  const cells = new Map(
    childElements(result, 'CellData').map((cell) => [Number(attribute(cell, 'CellOrdinal')), cell]),
  );
  return measures.map((measure, ordinal) => parseTotal(measure.name, readText(cells.get(ordinal), 'Value')));
}
