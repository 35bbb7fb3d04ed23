import { groupBy } from '../common/collections.ts';
import { digest } from '../common/digest.ts';
import type { Cell } from '../planning/fingerprint.ts';
import { point, type Range, UNDATED } from '../planning/ranges.ts';
import type { Axis } from './axis.ts';
import type { Db } from './db.ts';
import { explained, filterOf, NO_ROWS } from './partition-query.ts';
import { ensureFingerprintFiltered } from './query-shape.ts';
import { raw } from './sql.ts';
import { type Table, tableLabel } from './tables.ts';
import { Template } from './template.ts';

/**
 * Gives cells their checksums from the user's `fingerprint` query, which runs once for each day or bucket with rows.
 * Every row of a day counts the day's value once, so the checksums add up however finely the day is cut.
 */
export async function openOwnFingerprint(
  db: Db,
  axis: Axis,
  table: Table,
  query: string,
): Promise<(cells: Cell[]) => Promise<Cell[]>> {
  const template = new Template(db.dialect, table, query);
  if (axis.column) ensureFingerprintFiltered(template);
  const valueOf = async (range: Range): Promise<bigint> => {
    const text = template.fill({ filter: (qualifier) => filterOf(db, axis, [range], qualifier) });
    const rows = await db.query<object>(raw(text));
    return BigInt(`0x${digest(rows.map((row) => JSON.stringify(row)).sort()).slice(0, 15)}`);
  };
  const dayAt = (tick: number): Range =>
    axis.calendar && tick !== UNDATED ? axis.calendar.periodAt('day', tick) : point(tick);
  await explained(`The fingerprint query of ${tableLabel(table)}`, valueOf(NO_ROWS));

  return async (cells) => {
    const signed: Cell[] = [];
    for (const day of groupBy(cells, (cell) => dayAt(cell.tick).from).values()) {
      const value = await valueOf(dayAt(day[0]!.tick));
      signed.push(...day.map((cell) => ({ ...cell, checksum: String(value * BigInt(cell.rows)) })));
    }
    return signed;
  };
}
