import { sameName } from '../../common/text.ts';
import { element, fields, type XmlElement } from '../../common/xml.ts';
import { unquote } from '../../sql/tokens.ts';
import { CODES, serverError, unsupported } from '../xmla/errors.ts';
import { dataResult } from '../xmla/soap.ts';
import { combine, computeValue, listMeasures } from './measures.ts';
import { type Node, under } from './objects.ts';

export const NAME = String.raw`(?:\[(?:[^\]]|\]\])*\]|[\p{L}\d_]+)`;
const MEASURE = String.raw`(?:\[Measures\]|Measures)\.(${NAME})`;
const TOTALS = new RegExp(
  String.raw`^\s*SELECT\s*(?<axis>\{\s*${MEASURE}(?:\s*,\s*${MEASURE})*\s*\}|${MEASURE})\s*` +
    String.raw`ON\s+(?:0|COLUMNS)\s+FROM\s*(?<cube>${NAME})\s*;?\s*$`,
  'iu',
);

export function namesIn(text: string): string[] {
  return [...text.matchAll(new RegExp(NAME, 'gu'))].map(([name]) => unquote(name));
}

/** Answers the one form of MDX that the simulator can: measures' grand totals. MDX goes by names, never by IDs. */
export function runQuery(statement: string, database: Node | undefined): XmlElement {
  const query = TOTALS.exec(statement)?.groups;
  if (!query) throw unsupported('any statement but SELECT {[Measures].[Name], ...} ON 0 FROM [Cube]');
  const cubeName = unquote(query.cube!);
  const cube = database && under(database, 'Cube').find(({ name }) => sameName(name, cubeName));
  if (!cube?.online)
    throw serverError(CODES.query, `The ${cubeName} cube either does not exist or has not been processed.`);
  const known = under(cube, 'MeasureGroup').flatMap((group) =>
    listMeasures(group).map((measure) => ({ group, measure })),
  );
  const names = [...query.axis!.matchAll(new RegExp(MEASURE, 'giu'))].map(([, name]) => unquote(name!));

  const cells = names.flatMap((name, ordinal) => {
    const found = known.find(({ measure }) => sameName(measure.name, name));
    if (!found) throw serverError(CODES.query, `The member '[${name}]' was not found in the cube.`);
    const { group, measure } = found;
    if (!['Sum', 'Count', 'Min', 'Max', 'DistinctCount'].includes(measure.aggregate)) {
      throw unsupported(`queries of ${measure.aggregate} measures`);
    }
    const totals = under(group, 'Partition').map(({ facts }) => facts?.totals.get(measure.id));
    const value = computeValue(measure, combine(measure, totals));
    // An empty cell is left out.
    if (value === undefined) return [];
    const content = [element('Value', value, { 'xsi:type': 'xsd:double' }), element('FmtValue', value)];
    return [element('Cell', content, { CellOrdinal: String(ordinal) })];
  });
  const tuples = names.map((name) => {
    const member = fields({ UName: `[Measures].[${name.replaceAll(']', ']]')}]`, Caption: name });
    return element('Tuple', [element('Member', member, { Hierarchy: '[Measures]' })]);
  });
  return dataResult('mddataset', [
    element('OlapInfo', [element('CubeInfo', [element('Cube', fields({ CubeName: cube.name }))])]),
    element('Axes', [element('Axis', [element('Tuples', tuples)], { name: 'Axis0' })]),
    element('CellData', cells),
  ]);
}
