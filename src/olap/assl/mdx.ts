import { Failure } from '../../common/failure.ts';
import { attribute, child, childrenOf, descendants, textOf, type XmlElement } from '../../common/xml.ts';
import type { Group, Measure } from '../olap.ts';

const bracket = (name: string): string => `[${name.replaceAll(']', ']]')}]`;

export function totalsQuery(group: Group, measures: Measure[]): string {
  const members = measures.map((each) => `[Measures].${bracket(each.name)}`);
  return `SELECT {${members.join(', ')}} ON 0 FROM ${bracket(group.cube)}`;
}

/** The server leaves empty cells out, so each is found by its ordinal. */
export function readTotals(result: XmlElement, measures: Measure[]): number[] {
  if (!child(result, 'CellData') && !child(result, 'Axes')) {
    throw new Failure('Failed', 'The server answered a query for totals without any cells.');
  }
  const cells = new Map(childrenOf(result, 'CellData').map((cell) => [Number(attribute(cell, 'CellOrdinal')), cell]));
  return measures.map((measure, ordinal) => {
    const value = textOf(cells.get(ordinal), 'Value') ?? '';
    if (Number.isFinite(Number(value))) return Number(value);
    throw new Failure('Failed', `The total of measure "${measure.name}" is "${value}", which is not a number.`);
  });
}

const COMMENTS_NAMES_AND_STRINGS = /\/\*[^]*?\*\/|(?:\/\/|--).*|\[(?:[^\]]|\]\])*\]|"[^"]*"|'[^']*'/g;
const LEAVES_CELLS_ALONE = /^(CALCULATE$|DROP\b|CREATE\b(?!(\s+\w+)?\s+CELL\s+CALCULATION))/i;

/** Whether the cube's script does more than aggregate and define: SCOPE, THIS, an assignment, a new default member. */
export function scriptChangesCells(cube: XmlElement): boolean {
  return descendants(child(cube, 'MdxScripts'), 'Text')
    .flatMap(({ text }) => text.replace(COMMENTS_NAMES_AND_STRINGS, ' ').split(';'))
    .map((statement) => statement.trim())
    .some((statement) => statement !== '' && !LEAVES_CELLS_ALONE.test(statement));
}
