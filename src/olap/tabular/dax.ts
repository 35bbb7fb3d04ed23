import { Failure } from '../../common/failure.ts';
import { sameName } from '../../common/text.ts';
import { readText, type XmlElement } from '../../common/xml.ts';
import { bracket } from '../names.ts';
import { parseTotal } from '../xmla/totals.ts';
import type { Column, DatabaseDefinition, TableDefinition } from './definition.ts';

export interface Sum {
  name: string;
  column: Column;
}

const PLAIN_SUM = /^\s*SUM\s*\(\s*(?:'((?:[^']|'')+)'|(\w+))?\s*\[((?:[^\]]|\]\])+)\]\s*\)\s*$/i;
const NUMERIC = ['int64', 'double', 'decimal'];

/** The table's source columns that a measure does nothing but sum. The measure may live in any table. */
export function findSums(table: TableDefinition, { tables }: DatabaseDefinition): Sum[] {
  const sums = new Map<Column, Sum>();
  for (const home of tables) {
    for (const { name, expression } of home.measures) {
      const [, quoted, bare, summed] = PLAIN_SUM.exec(expression) ?? [];
      if (!summed || !sameName(quoted?.replaceAll("''", "'") ?? bare ?? home.name, table.name)) continue;
      const column = table.columns.find((each) => sameName(each.name, summed.replaceAll(']]', ']')));
      if (column && NUMERIC.includes(column.dataType) && !sums.has(column)) sums.set(column, { name, column });
    }
  }
  return [...sums.values()];
}

export function sumsQuery(table: string, sums: Sum[]): string {
  const cells = sums.map(({ column }, i) => `"m${i}", SUM('${table.replaceAll("'", "''")}'${bracket(column.name)})`);
  return `EVALUATE ROW(${cells.join(', ')})`;
}

/** A blank sum has no cell. The server names the others [m0] and so on, encoded for XML. */
export function readSums([row]: XmlElement[], sums: Sum[]): number[] {
  const cells = sums.map((_, i) => `_x005B_m${i}_x005D_`);
  if (!row || row.children.some(({ name }) => !cells.includes(name))) {
    throw new Failure('Failed', 'The server answered a query for totals without the row that was asked for.');
  }
  return sums.map(({ name }, i) => parseTotal(name, readText(row, cells[i]!)));
}
