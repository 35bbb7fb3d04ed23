import { groupBy } from '../common/collections.ts';
import { digest } from '../common/digest.ts';
import type { PeriodFingerprint } from '../planning/fingerprint.ts';
import { point, type Range, UNDATED } from '../planning/ranges.ts';
import type { Db } from './db.ts';
import type { PartitionKey } from './keys/partition-key.ts';
import { explained, NO_ROWS, writeFilter } from './partition-query.ts';
import { ensureFingerprintFiltered } from './query-shape.ts';
import { raw } from './sql.ts';
import { type Table, tableLabel } from './tables.ts';
import { Template } from './template.ts';

/**
 * Gives periods their checksums from the user's `fingerprint` query, which runs once for each day or bucket with rows.
 * A period's checksum is its day's value times its rows, so checksums add up the same however the day is divided.
 */
export async function openOwnFingerprint(
  db: Db,
  partitionKey: PartitionKey,
  table: Table,
  query: string,
): Promise<(periods: PeriodFingerprint[]) => Promise<PeriodFingerprint[]>> {
  const template = new Template(db.dialect, table, query);
  if (partitionKey.column) ensureFingerprintFiltered(template);
  const valueOf = async (range: Range): Promise<bigint> => {
    const text = template.fill({ filter: (qualifier) => writeFilter(db, partitionKey, [range], qualifier) });
    const rows = await db.query<object>(raw(text));
    return BigInt(`0x${digest(rows.map((row) => JSON.stringify(row)).sort()).slice(0, 15)}`);
  };
  const dayAt = (tick: number): Range =>
    partitionKey.calendar && tick !== UNDATED ? partitionKey.calendar.periodAt('day', tick) : point(tick);
  await explained(`The fingerprint query of ${tableLabel(table)}`, valueOf(NO_ROWS));

  return async (periods) => {
    const signed: PeriodFingerprint[] = [];
    for (const day of groupBy(periods, (period) => dayAt(period.tick).from).values()) {
      const value = await valueOf(dayAt(day[0]!.tick));
      signed.push(...day.map((period) => ({ ...period, checksum: String(value * BigInt(period.rows)) })));
    }
    return signed;
  };
}
