import { badInput } from '../common/failure.ts';
import type { GroupSettings } from '../config/settings.ts';
import type { Column } from './db.ts';
import type { Dialect } from './dialect.ts';
import { resolveColumn, type Table, tableLabel } from './tables.ts';

/** A subquery with the table's columns, over the rows of `from` that meet `filter`. */
export type Netting = (from: string, filter: string) => string;

/**
 * Drops each reversal together with one row that differs from it only in sign. A reversal without an original
 * stays, so the sums always equal the table's.
 */
export function buildNetting(
  dialect: Dialect,
  table: Table,
  corrections: NonNullable<GroupSettings['corrections']>,
  by: Column | undefined,
): Netting {
  const resolve = (name: string): Column => resolveColumn(table.columns, name, tableLabel(table));
  const [sign, negated, ignored] = [
    resolve(corrections.sign),
    corrections.negated.map(resolve),
    corrections.ignore.map(resolve),
  ];
  for (const { name, kind, type } of [sign, ...negated]) {
    if (kind === 'integer' || kind === 'decimal' || kind === 'float') continue;
    throw badInput(`Column "${name}" of ${tableLabel(table)} is of type ${type}. Corrections need a number there.`);
  }
  if (by && [sign, ...negated, ...ignored].includes(by)) {
    throw badInput(`Column "${by.name}" is partitioned by, so a reversal must repeat it. Remove it from corrections.`);
  }

  const direction = `CASE WHEN ${dialect.quote(sign.name)} < 0 THEN -1 ELSE 1 END`;
  const comparable = (column: Column): string => {
    const name = dialect.quote(column.name);
    if (negated.includes(column)) return `${name} * ${direction}`;
    return dialect.columnTypes.isComparable(column) ? name : dialect.hashing.asText(column, name);
  };
  const free = table.columns.filter((each) => each !== by && (each.generated || ignored.includes(each)));
  const key = table.columns.filter((each) => each !== sign && !free.includes(each)).map(comparable);
  const alike = key.length > 0 ? `PARTITION BY ${key.join(', ')}` : '';
  // A full order, so that every run keeps the same rows.
  const order = [...new Set([...free, sign])].map((column) => `${comparable(column)} DESC`).join(', ');
  const names = table.columns.map((column) => dialect.quote(column.name)).join(', ');
  return (from, filter) =>
    `(SELECT ${names} FROM (SELECT ${names}, SUM(${direction}) OVER (${alike}) * ${direction} AS cubekeeper_left, ` +
    `ROW_NUMBER() OVER (PARTITION BY ${[...key, direction].join(', ')} ORDER BY ${order}) AS cubekeeper_rank ` +
    `FROM ${from} WHERE ${filter}) AS ranked WHERE cubekeeper_rank <= cubekeeper_left)`;
}
